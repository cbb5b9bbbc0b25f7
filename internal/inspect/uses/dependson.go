package uses

import (
	"context"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// byDependsOn sees only the users that are in the graph, since they may be of any kind.
var byDependsOn = finder{
	of: func(_ context.Context, x *Index, user inventory.ID) []Use {
		if n, ok := x.inv.NodeOf(user); ok {
			return needsOf(n)
		}
		return nil
	},
	in: func(_ context.Context, x *Index, _ userScope) (found []Use) {
		for n := range x.inv.Graph.Nodes() {
			found = append(found, needsOf(n)...)
		}
		return found
	},
	scopes: func(context.Context, *Index, inventory.ID) []inventory.Scope { return []inventory.Scope{{}} },
}

func needsOf(n graph.Node) (found []Use) {
	for _, name := range n.Needs() {
		found = append(found, Use{User: inventory.IDOf(n), Used: inventory.NameID(name.Kind, name.Namespace, name.Name)})
	}
	return found
}
