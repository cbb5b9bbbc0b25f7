package deletion

import (
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/propagation"
)

// Planned is the tree of a deletion that is about to be sent.
func Planned(inv *inventory.Inventory, preview *plan.Plan) Tree {
	tree := Tree{Namespace: inv.Namespace}
	for _, id := range preview.Targets {
		n, _ := inv.Graph.Node(id.UID)
		tree.Roots = append(tree.Roots, n.Identity())
	}
	for _, item := range preview.Deleted {
		n, _ := inv.Graph.Node(item.UID)
		tree.Expected = append(tree.Expected, n.Object())
	}
	return tree
}

// Awaited is the tree of a deletion that somebody else has sent or will send.
// The loose ends are references to owners in it that are gone already.
func Awaited(inv *inventory.Inventory, roots []graph.Node, looseEnds []graph.Edge) (Tree, error) {
	tops := slices.Concat(roots, Doomed(inv, looseEnds))
	preview, err := plan.Make(inv, slices.DeleteFunc(tops, func(n graph.Node) bool { return n.Phase() == graph.Orphaning }), plan.Background)
	if err != nil {
		return Tree{}, err
	}
	tree := Planned(inv, preview)
	tree.Roots = nil
	for _, n := range roots {
		tree.Roots = append(tree.Roots, n.Identity())
	}
	seen := map[graph.Identity]bool{}
	for _, e := range looseEnds {
		if owner := e.Referent(); !seen[owner] {
			seen[owner], tree.Departed = true, append(tree.Departed, owner)
		}
	}
	return tree, nil
}

// LooseEnds lists the matching references to owners that are gone.
func LooseEnds(inv *inventory.Inventory, match func(graph.Edge) bool) (ends []graph.Edge) {
	for e := range inv.Unresolved() {
		if _, misnamed := e.Mismatch(); !misnamed && propagation.StateOf(e) == propagation.Absent && inv.Covers(e.Dependent()) && match(e) {
			ends = append(ends, e)
		}
	}
	return ends
}

// Doomed lists the objects at the loose ends that nothing but a suspension keeps.
func Doomed(inv *inventory.Inventory, looseEnds []graph.Edge) (doomed []graph.Node) {
	for _, e := range looseEnds {
		n := e.Dependent()
		step := inventory.Rules().AsDependent(n, inv.Now)
		if n.Phase() != graph.Live || step.Action == propagation.Delete || step.Dangling {
			doomed = append(doomed, n)
		}
	}
	slices.SortFunc(doomed, inventory.Compare)
	return slices.Compact(doomed)
}
