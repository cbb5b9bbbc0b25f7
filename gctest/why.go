package gctest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/propagation"
)

// Why lets the cluster settle, and gives the chain of reasons that "gc why" begins with, for the
// message of an assertion of your own. It finds the object by its UID.
func (c *Cluster) Why(o metav1.Object) (chain string) {
	c.t.Helper()
	if c.view == nil {
		c.must(errors.New("a cluster from Connect cannot explain an object: run gc why"))
	}
	c.Settle()
	c.view(func(g *graph.Graph) { chain = c.explain(g, o.GetUID()) })
	return cmp.Or(chain, fmt.Sprintf("%s (UID %q) is gone, or out of the collector's scope\n", o.GetName(), o.GetUID()))
}

// explain leads from each object that the graph has to those that hold it. Package why would add its
// readers' modules to every importer's go.mod, so this follows the graph alone, and a test compares the two.
func (c *Cluster) explain(g *graph.Graph, uids ...types.UID) string {
	type visit struct {
		node  graph.Node
		depth int
	}
	var stack []visit
	for _, uid := range slices.Backward(uids) {
		if n, ok := g.Node(uid); ok {
			stack = append(stack, visit{n, 0})
		}
	}
	var text strings.Builder
	for seen := map[graph.Node]bool{}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		reason := "see above"
		switch {
		case !seen[v.node]:
			var holders []graph.Node
			reason, holders = examine(v.node)
			for _, n := range slices.Backward(holders) {
				stack = append(stack, visit{n, v.depth + 1})
			}
		case v.depth == 0:
			continue
		}
		seen[v.node] = true
		fmt.Fprintf(&text, "%s%s: %s\n", strings.Repeat("  ", min(v.depth, deepest)), v.node.Identity(), reason)
	}
	if text.Len() > 0 && c.paused.Load() {
		text.WriteString("The collector is paused.\n")
	}
	return text.String()
}

// examine gives an object's state in words, and the objects that hold it.
func examine(n graph.Node) (reason string, holders []graph.Node) {
	if n.Phase() != graph.Live {
		return examineTerminating(n)
	}
	for e := range n.Owners() {
		if owner, ok := e.Owner(); ok {
			holders = append(holders, owner)
		}
	}
	switch step := (propagation.Rules{}).AsDependent(n, time.Now()); {
	case step.Hold != propagation.NotHeld:
		return step.Reason(), nil
	case step.Action == propagation.Delete:
		return "due for deletion: " + step.Reason(), nil
	case len(n.Object().Owners) == 0:
		return "not deleted, and it has no owner", nil
	default:
		return "not deleted: " + step.Reason(), holders
	}
}

func examineTerminating(n graph.Node) (reason string, holders []graph.Node) {
	var reasons []string
	if n.Phase().Cascading() {
		reason, holders = examineCascade(n)
		reasons = append(reasons, reason)
	}
	o := n.Object()
	for _, finalizer := range o.Finalizers {
		if finalizer != graph.FinalizerOrphan && finalizer != graph.FinalizerForeground {
			reasons = append(reasons, "held by the finalizer "+finalizer)
		}
	}
	if o.Grace > 0 {
		reasons = append(reasons, "its grace period lasts until a kubelet ends it")
	}
	return "terminating: " + cmp.Or(strings.Join(reasons, "; "), "it waits for its contents"), holders
}

func examineCascade(n graph.Node) (reason string, awaited []graph.Node) {
	for e := range n.Dependents() {
		if n.Phase() == graph.Orphaning || e.Blocking() || !e.Tried() {
			awaited = append(awaited, e.Dependent())
		}
	}
	slices.SortFunc(awaited, func(a, b graph.Node) int { return cmp.Compare(a.Identity().String(), b.Identity().String()) })
	switch awaited = slices.Compact(awaited); {
	case len(awaited) == 0:
		return propagation.Rules{}.AsOwner(n, time.Now()).Reason(), nil
	case n.Phase() == graph.Orphaning:
		return "it has yet to free " + phrase.Count(len(awaited), "dependent"), awaited
	default:
		return "it waits in the foreground for " + phrase.Count(len(awaited), "dependent"), awaited
	}
}

// why explains those of the members that still exist.
func (l *Loaded) why(state snapshot, members []int) (chain string) {
	var uids []types.UID
	for _, i := range members {
		if state[i] != nil {
			uids = append(uids, state[i].UID)
		}
	}
	if l.cluster.view == nil || l.cluster.paused.Load() { // in a pause, nothing waits for the collector's graph to catch up
		return l.cluster.explain(l.graphOf(state), uids...)
	}
	l.cluster.view(func(g *graph.Graph) { chain = l.cluster.explain(g, uids...) })
	return chain
}

// graphOf knows no object outside the tree.
func (l *Loaded) graphOf(state snapshot) *graph.Graph {
	g := graph.New()
	for _, k := range treeKinds {
		g.SetKind(k.GroupKind(), graph.Kind{Served: true, Namespaced: !k.clusterScoped})
	}
	for _, o := range state {
		if o != nil {
			g.Put(*o)
		}
	}
	for i, o := range state {
		if o == nil {
			g.ProveAbsent(l.ids[i])
		}
	}
	return g
}
