package deletion

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// followCascade looks on while a collector deletes 1,000 dependents a second. It
// counts the objects in all surveys, and the looks that it took to notice the end.
func followCascade(dependents int) (surveyed, late int) {
	const goneInALook = 50
	root := graph.Identity{Kind: inventory.ConfigMap, Namespace: "ns", Name: "root", UID: "root"}
	tree, g := Tree{Roots: []graph.Identity{root}}, graph.New()
	for i := range dependents {
		name := fmt.Sprint("dependent-", i)
		o := graph.Object{
			Identity: graph.Identity{Kind: inventory.Secret, Namespace: "ns", Name: name, UID: uuid.NewUUID()},
			Owners:   []graph.Reference{{Kind: root.Kind, Name: root.Name, UID: root.UID}},
		}
		g.Put(o)
		tree.Expected = append(tree.Expected, o)
	}
	w, left := &Watch{tree: tree, graph: g, members: tree.members()}, tree.Expected
	for now := time.Now(); ; now = now.Add(lookInterval) {
		if p, looked := w.look(now); looked {
			_ = p.String()
			surveyed += p.Total
			if len(p.Pending) == 0 {
				return surveyed, late
			}
		}
		if len(left) == 0 {
			late++
		}
		for range min(goneInALook, len(left)) {
			n, _ := g.Node(left[0].UID)
			w.onGone(n)
			g.ProveAbsent(left[0].Identity)
			left = left[1:]
		}
	}
}

func TestTheWorkOfAWaitIsLinear(t *testing.T) {
	for _, dependents := range []int{2_000, 20_000} {
		surveyed, late := followCascade(dependents)
		assert.Less(t, surveyed, 25*dependents)
		assert.Zero(t, late, "the end is noticed at once")
	}
}

func BenchmarkWait(b *testing.B) {
	for _, dependents := range []int{2_000, 20_000, 200_000} {
		b.Run(fmt.Sprint("dependents=", dependents), func(b *testing.B) {
			for b.Loop() {
				followCascade(dependents)
			}
		})
	}
}
