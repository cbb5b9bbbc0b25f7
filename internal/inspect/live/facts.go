package live

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// heldFromOutside reports whether a cluster-scoped owner waits for dependents or content that were not read.
func (r *reading) heldFromOutside() bool {
	if r.Namespace == "" {
		return false
	}
	for n := range r.inv.Graph.Nodes() {
		waits := n.Phase().Cascading() || n.Phase() != graph.Live && inventory.IsContainer(n.Kind())
		if own := n.Kind() == inventory.Namespace && n.Identity().Name == r.Namespace; waits && !own && n.Namespace() == "" {
			return true
		}
	}
	return false
}

// readWider reads the whole cluster for answers that are still about one namespace.
func (c *Cluster) readWider(ctx context.Context, options Options) (*inventory.Inventory, error) {
	namespace := options.Namespace
	options.Namespace, options.Fallback = "", []string{namespace}
	inv, err := c.Read(ctx, options)
	if err == nil {
		inv.Namespace = namespace
	}
	return inv, err
}

// readFacts reads in full the few objects whose spec and status can explain a stuck deletion.
func (r *reading) readFacts(ctx context.Context) {
	var terminating []graph.Identity
	for n := range r.inv.Graph.Nodes() {
		if n.Phase() != graph.Live && inventory.HasFacts(n.Kind(), true) {
			terminating = append(terminating, n.Identity())
		}
	}
	nodes := map[graph.Identity]bool{}
	inParallel(terminating, func(id graph.Identity) {
		if facts := r.getInFull(ctx, id); facts != nil && facts.NodeName != "" {
			r.locked(func() { nodes[graph.Identity{Kind: inventory.Node, Name: facts.NodeName}] = true })
		}
	})
	inParallel(slices.Collect(maps.Keys(nodes)), func(id graph.Identity) { r.getInFull(ctx, id) })
	r.inv.Link()
}

// getInFull returns nil if the object cannot be had, which leaves its explanation less exact.
func (r *reading) getInFull(ctx context.Context, id graph.Identity) *inventory.Facts {
	resource, err := r.Resource(id.Kind)
	if err != nil {
		return nil
	}
	found, err := r.Dynamic().Resource(resource).Namespace(id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
	if kube.Absent(err, kube.Resource{GroupVersionResource: resource, Kind: id.Kind.Kind}, id.Name) && id.Kind == inventory.Node {
		r.locked(func() { r.inv.MarkNoNode(id.Name) })
	}
	if err != nil {
		return nil
	}
	var o struct {
		Metadata     metav1.ObjectMeta
		Spec, Status json.RawMessage
	}
	if text, err := found.MarshalJSON(); err != nil || json.Unmarshal(text, &o) != nil {
		return nil
	}
	facts := inventory.ReadFacts(o.Spec, o.Status)
	r.locked(func() {
		r.inv.Add(inventory.Object{Kind: found.GroupVersionKind(), Meta: &o.Metadata, Facts: facts})
	})
	return facts
}
