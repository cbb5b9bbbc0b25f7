package helm

import (
	"context"
	"iter"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Marks is what Helm, and Flux's controller for it, write on the objects of a release.
// They show a release without its record, which is a Secret's data and is in no dump.
type Marks struct {
	Labels struct {
		FluxName      string `json:"helm.toolkit.fluxcd.io/name"`
		FluxNamespace string `json:"helm.toolkit.fluxcd.io/namespace"`
	} `json:"labels"`
	Annotations struct {
		Name      string  `json:"meta.helm.sh/release-name"`
		Namespace string  `json:"meta.helm.sh/release-namespace"`
		Policy    *string `json:"helm.sh/resource-policy"`
		Hook      string  `json:"helm.sh/hook"`
	} `json:"annotations"`
}

type marked struct {
	Metadata Marks `json:"metadata"`
}

// An object with an owner has only a copy of that owner's marks, as a ReplicaSet has.
var marks = inventory.NewDetail[marked](inventory.DetailSpec{
	Name: "helm", Only: func(meta *metav1.ObjectMeta) bool { return len(meta.OwnerReferences) == 0 },
})

// Release names the release that installed the object.
func (m Marks) Release() types.NamespacedName {
	return types.NamespacedName{Namespace: m.Annotations.Namespace, Name: m.Annotations.Name}
}

// HelmRelease names the object of Flux that installed the release.
func (m Marks) HelmRelease() types.NamespacedName {
	return types.NamespacedName{Namespace: m.Labels.FluxNamespace, Name: m.Labels.FluxName}
}

// Spared says why an uninstall leaves an object with these marks. It is empty if it does not.
func (m Marks) Spared(kind schema.GroupKind) string {
	switch {
	case m.Annotations.Policy != nil:
		return "it has the annotation " + resourcePolicy
	case m.Annotations.Hook != "":
		return "it is a hook"
	case kind == inventory.CRD && m.Annotations.Name == "":
		return "it is a CRD from the chart's crds folder"
	}
	return ""
}

// MarksOf is the zero value for an object that has none, or cannot be read.
func MarksOf(ctx context.Context, inv *inventory.Inventory, n graph.Node) Marks {
	if hasOwner(n) {
		return Marks{}
	}
	item, _ := marks.Get(ctx, inv, inventory.IDOf(n))
	return item.Value.Metadata
}

// Marked yields the objects of releases among those that are wanted. It reads only the kinds that have such objects.
func Marked(ctx context.Context, inv *inventory.Inventory, wanted func(graph.Node) bool) iter.Seq2[graph.Node, Marks] {
	candidate := func(n graph.Node) bool { return !hasOwner(n) && wanted(n) }
	return func(yield func(graph.Node, Marks) bool) {
		kinds := map[schema.GroupKind]bool{}
		for n := range inv.Graph.Nodes() {
			kinds[n.Kind()] = kinds[n.Kind()] || candidate(n)
		}
		for _, kind := range inv.Catalog.Kinds {
			if !kinds[kind.GroupKind()] {
				continue
			}
			items, _ := marks.List(ctx, inv, inventory.Scope{Kind: kind.GroupKind()}) // the inventory notes the gap
			for _, item := range items {
				n, read := inv.NodeOf(item.ID)
				if read && item.Value.Metadata != (Marks{}) && candidate(n) && !yield(n, item.Value.Metadata) {
					return
				}
			}
		}
	}
}

func hasOwner(n graph.Node) bool {
	for range n.Owners() {
		return true
	}
	return false
}

// RecordOf names the release of which the object is a record.
func RecordOf(n graph.Node) (release string, isRecord bool) {
	if n.Kind() != inventory.Secret && n.Kind() != inventory.ConfigMap {
		return "", false
	}
	rest, named := strings.CutPrefix(n.Identity().Name, "sh.helm.release.v1.")
	revision := strings.LastIndex(rest, ".v")
	if !named || revision <= 0 {
		return "", false
	}
	return rest[:revision], true
}
