package inventory

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/purge"
	"github.com/cascadegc/cascadegc/propagation"
)

// Awaited is what must be gone before a collector goes on to the rest of a namespace's content.
func Awaited(contents []graph.Node) map[types.UID]bool {
	objects := make([]graph.Object, len(contents))
	for i, n := range contents {
		objects[i] = n.Object()
	}
	awaited := map[types.UID]bool{}
	for _, o := range purge.Judge(informers.Contents{Objects: objects}, func(graph.Object) string { return "" }).Awaited {
		awaited[o.UID] = true
	}
	return awaited
}

// Guard is what keeps a collector from deleting an object with its namespace,
// and for a suspension, its record.
func Guard(n, namespace graph.Node, now time.Time) (propagation.Hold, graph.Node) {
	if n.Marks().Protected {
		return propagation.Protected, graph.Node{}
	}
	if s := n.Marks().Suspension; s != nil && !s.Breaker && s.ActiveAt(now) {
		return propagation.Suspended, n
	}
	for _, covered := range []graph.Node{n, namespace} {
		if record, suspended := propagation.SuspensionOf(covered, now); suspended {
			return propagation.Suspended, record
		}
	}
	return propagation.NotHeld, graph.Node{}
}
