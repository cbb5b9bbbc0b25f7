package deletion

import (
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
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
	tops := slices.Concat(roots, target.Doomed(inv, looseEnds))
	tops = slices.DeleteFunc(tops, func(n graph.Node) bool { return n.Phase() == graph.Orphaning })
	preview, err := plan.Make(inv, tops, plan.Background)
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
