package inventory

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

// Awaited is what must be gone before a collector goes on to the rest of a namespace's content.
func Awaited(contents []graph.Node) map[types.UID]bool {
	objects := make([]graph.Object, len(contents))
	for i, n := range contents {
		objects[i] = n.Object()
	}
	awaited := map[types.UID]bool{}
	for _, o := range namespaces.First(objects) {
		awaited[o.UID] = true
	}
	return awaited
}

// Guard is [namespaces.Guard] for two of the inventory's objects.
func (inv *Inventory) Guard(n, namespace graph.Node) (propagation.Hold, graph.Node) {
	hold, id := namespaces.Guard(inv.Graph, n.Object(), namespace.UID(), inv.Now)
	record, _ := inv.Graph.Node(id.UID)
	return hold, record
}
