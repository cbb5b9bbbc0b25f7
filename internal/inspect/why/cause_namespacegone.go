package why

import (
	"context"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

func (x *explainer) namespaceIsGone(ctx context.Context, name string) bool {
	gone, known := x.goneNamespaces[name]
	// A dump may well hold only some of the namespaces.
	if !known && name != "" && x.inv.Catalog.Discovered {
		_, presence := x.inv.Lookup(ctx, inventory.NameID(inventory.Namespace, "", name))
		gone = presence == inventory.Missing && x.inv.Catalog.ByKind(inventory.Namespace) != nil
		x.goneNamespaces[name] = gone
	}
	return gone
}

// stranded blames a namespace that was forced away before it was empty.
func (x *explainer) stranded(ctx context.Context, n graph.Node) bool {
	name := n.Namespace()
	if !x.namespaceIsGone(ctx, name) {
		return false
	}
	fixes := []Fix{cure("Create the namespace again.", "All that was left in it is in use again, and its workloads may start.",
		x.Speller.Kubectl("create", "namespace", name))}
	if n.Phase() == graph.Live {
		fixes = append(fixes, x.deletion("Delete what you do not want.", "All that it owns is deleted too.", inventory.IDOf(n)))
	}
	x.blame(n, Cause{
		Type: NamespaceGone, Summary: "The namespace " + name + " is gone, but its content is not",
		Advice: "Its finalizer was removed before it was empty. Without it, the server refuses every change to the content, " +
			"so no finalizer there can be removed.",
	}, fixes...)
	return true
}
