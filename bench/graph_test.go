package bench

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
)

var shapes = []struct {
	name string
	make func(n int) *gctest.Tree
}{
	{"chain", gctest.Chain},
	{"fan", gctest.Fan},
	{"balanced", func(n int) *gctest.Tree { return gctest.Balanced(n, 10) }},
	{"deployments", func(n int) *gctest.Tree { return gctest.Deployments(n, 1) }},
	{"shared", func(n int) *gctest.Tree { return gctest.Shared(n, 1) }},
	{"cycles", func(n int) *gctest.Tree { return gctest.Cycles(n, 1) }},
}

func BenchmarkGraph(b *testing.B) {
	for _, shape := range shapes {
		for _, size := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprintf("shape=%s/objects=%d", shape.name, size), func(b *testing.B) {
				benchmarkStores(b, sync.OnceValue(func() []graph.Object { return slices.Collect(shape.make(size).Objects("bench")) }))
			})
		}
	}
}

// benchmarkStores walks down from the first object and up from the last.
// It builds nothing that the -bench pattern leaves out.
func benchmarkStores(b *testing.B, objects func() []graph.Object) {
	for _, kind := range stores {
		built := sync.OnceValues(func() (store, float64) { return weigh(kind.make, objects()) })
		run := func(operation string, once func(store, []graph.Object)) {
			b.Run(fmt.Sprintf("store=%s/op=%s", kind.name, operation), func(b *testing.B) {
				s, bytes := built()
				b.ReportAllocs()
				once(s, objects()) // so that reused buffers have their size
				for b.Loop() {
					once(s, objects())
				}
				if operation == "build" {
					b.ReportMetric(bytes, "live-B/object")
				}
			})
		}
		run("build", func(_ store, all []graph.Object) { fill(kind.make(), all) })
		run("update", func(s store, all []graph.Object) {
			for _, o := range all {
				s.update(o)
			}
		})
		run("descendants", func(s store, all []graph.Object) { s.descendants(all[0].UID) })
		run("ancestors", func(s store, all []graph.Object) { s.ancestors(all[len(all)-1].UID) })
		run("cycles", func(s store, _ []graph.Object) { s.cycles() })
	}
}

func fill(s store, objects []graph.Object) store {
	for _, o := range objects {
		s.add(o)
	}
	return s
}

// weigh gives each object names and UIDs of its own, as decoding does, so that they count.
func weigh(makeStore func() store, objects []graph.Object) (_ store, bytesPerObject float64) {
	before, s := liveHeap(), makeStore()
	for _, o := range objects {
		o.Name, o.UID, o.Owners = strings.Clone(o.Name), types.UID(strings.Clone(string(o.UID))), slices.Clone(o.Owners)
		for i, ref := range o.Owners {
			o.Owners[i].Name, o.Owners[i].UID = strings.Clone(ref.Name), types.UID(strings.Clone(string(ref.UID)))
		}
		s.add(o)
	}
	return s, (liveHeap() - before) / float64(len(objects))
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestTheStoresDoTheSameWork(t *testing.T) {
	for _, shape := range shapes {
		objects := slices.Collect(shape.make(300).Objects("bench"))
		answers := func(s store) []int {
			return []int{s.descendants(objects[0].UID), s.ancestors(objects[len(objects)-1].UID), s.cycles()}
		}
		want := answers(fill(stores[0].make(), objects))
		assert.Positive(t, want[0], shape.name)
		for _, peer := range stores[1:] {
			assert.Equal(t, want, answers(fill(peer.make(), objects)), "%s in the %s", shape.name, peer.name)
		}
	}
}
