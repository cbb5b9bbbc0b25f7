package graph_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

const hold = "example.com/hold"

var (
	configMap = schema.GroupKind{Kind: "ConfigMap"}
	secret    = schema.GroupKind{Kind: "Secret"}
	epoch     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
)

func uuid(i int) types.UID { return types.UID(fmt.Sprintf("00000000-0000-0000-0000-%012x", i)) }

func uids(nodes iter.Seq[graph.Node]) (found []types.UID) {
	for n := range nodes {
		found = append(found, n.UID())
	}
	return found
}

// object is a ConfigMap that is named after its UID.
func object(uid types.UID, owners ...types.UID) graph.Object {
	o := graph.Object{Identity: graph.Identity{Kind: configMap, Namespace: "test", Name: string(uid), UID: uid}, Version: "1"}
	for _, owner := range owners {
		o.Owners = append(o.Owners, graph.Reference{Kind: configMap, Name: string(owner), UID: owner, Blocking: true})
	}
	return o
}

func deleted(o graph.Object, finalizer string) graph.Object {
	o.Deadline, o.Finalizers = epoch, []string{finalizer}
	return o
}

// graphOf has no changes left to report.
func graphOf(objects ...graph.Object) *graph.Graph {
	g := graph.New()
	g.Advance(epoch)
	for _, o := range objects {
		g.Put(o)
	}
	uids(g.Changed())
	return g
}

func node(t *testing.T, g *graph.Graph, uid types.UID) graph.Node {
	t.Helper()
	n, ok := g.Node(uid)
	require.True(t, ok, "%q is not in the graph", uid)
	return n
}

func reference(t *testing.T, g *graph.Graph, dependent types.UID) graph.Edge {
	t.Helper()
	return slices.Collect(node(t, g, dependent).Owners())[0]
}

func TestAnyTextIsAUID(t *testing.T) {
	odd := []types.UID{
		"", "x", "ü", uuid(0), uuid(0xab), uuid(0xab) + "0", "00000000-0000-0000-0000-0000000000AB", "00000000-0000-0000-0000-0000000000ag",
		"000000000000000000000000000000ab", "00000000_0000_0000_0000_0000000000ab", "ffffffff-ffff-ffff-ffff-ffffffffffff",
	}
	g := graphOf(object("root"))
	for i, uid := range odd {
		g.Put(object(uid, append([]types.UID{"root"}, odd...)[i]))
	}
	assert.Equal(t, odd, uids(node(t, g, "root").Descendants()))
	for i, uid := range odd {
		assert.Equal(t, string(uid), node(t, g, uid).Identity().Name)
		g.Forget(uid)
		assert.Equal(t, len(odd)-i, g.Len())
	}
}

func TestTheIndexFindsEachObjectThroughGrowthAndRemovals(t *testing.T) {
	g, present, random := graph.New(), map[types.UID]bool{}, rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		uid := uuid(1 + random.IntN(4000))
		if _, found := g.Node(uid); found != present[uid] {
			require.Equal(t, present[uid], found, uid)
		}
		if present[uid] = !present[uid]; present[uid] {
			g.Put(object(uid))
		} else {
			g.Forget(uid)
		}
	}
}

func TestAnUpdateThatChangesNoOwnershipIsSilentAndAllocatesNothing(t *testing.T) {
	plain, held := object(uuid(2), uuid(1)), deleted(object("odd", uuid(1), "missing"), hold)
	held.Marks = &graph.Marks{Protected: true}
	g := graphOf(deleted(object(uuid(1)), graph.FinalizerForeground), plain, held)
	for _, o := range []graph.Object{plain, held} {
		o.Version = "2"
		assert.Zero(t, testing.AllocsPerRun(100, func() { g.Put(o) }))
		assert.Equal(t, "2", node(t, g, o.UID).Version())
	}
	assert.Empty(t, uids(g.Changed()))
}

func TestChurnLeavesNothingBehind(t *testing.T) {
	g := graph.New()
	heapAfter := func(first, last int) int64 {
		for i := first; i < last; i++ {
			o := deleted(object(uuid(i), types.UID(fmt.Sprint("missing-", i))), graph.FinalizerForeground)
			o.Namespace, o.Kind.Kind = fmt.Sprint("namespace-", i), fmt.Sprint("Kind", i)
			g.Advance(epoch.Add(time.Duration(i) * time.Minute))
			g.Put(o)
			g.ProveAbsent(o.Identity)
			uids(g.Changed())
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const rounds = 20_000
	warm := heapAfter(1, 1000)
	assert.Less(t, heapAfter(1000, 1000+rounds)-warm, int64(8*rounds))
	assert.Zero(t, g.Len())
}

func TestALongRingNeedsNoRecursion(t *testing.T) {
	const size = 50_000
	g := graph.New()
	for i := range size {
		g.Put(object(uuid(1+i), uuid(1+(i+1)%size)))
	}
	require.Len(t, g.Cycles(), 1)
	assert.Len(t, g.Cycles()[0], size)
	assert.Len(t, slices.Collect(node(t, g, uuid(1)).Descendants()), size-1)
}

func TestWalksGoNearestFirstAndNest(t *testing.T) {
	g := graphOf(object("a"), object("b", "a"), object("c", "b"), object("d", "c"))
	var got [][]types.UID
	for n := range node(t, g, "a").Descendants() {
		got = append(got, uids(n.Ancestors()))
	}
	assert.Equal(t, [][]types.UID{{"a"}, {"b", "a"}, {"c", "b", "a"}}, got)
}

func TestSubgraphLeavesOutWhatIsNotAsked(t *testing.T) {
	g := graphOf(object("a"), object("b", "a"), object("c", "b", "b"))
	sub, err := graph.Subgraph(node(t, g, "a").Descendants())
	require.NoError(t, err)
	edges, err := sub.Edges()
	require.NoError(t, err)
	require.Len(t, edges, 1)
	assert.Equal(t, []types.UID{"b", "c"}, []types.UID{edges[0].Source, edges[0].Target})
}

func TestResetKeepsOnlyTheKinds(t *testing.T) {
	g := graphOf(object("a"), object("b"))
	g.SetKind(configMap, graph.Kind{Served: true})
	g.ProveAbsent(object("a").Identity)
	assert.Equal(t, []types.UID{"b"}, uids(g.NodesOf(configMap)))
	g.Reset()
	assert.Empty(t, uids(g.NodesOf(configMap)))
	g.Put(object("c", "a"))
	assert.Equal(t, graph.Unproven, reference(t, g, "c").Proof())
	assert.True(t, g.Kind(configMap).Served)
}

func TestOneDeletionHasOneCascadeNumber(t *testing.T) {
	g := graphOf(object("a"), object("b", "a"), object("c", "b"), object("x"), object("y", "x"))
	assert.Zero(t, node(t, g, "b").Cascade())
	g.ProveAbsent(object("a").Identity)
	g.ProveAbsent(object("x").Identity)
	first := node(t, g, "b").Cascade()
	g.ProveAbsent(object("b").Identity)
	assert.Equal(t, first, node(t, g, "c").Cascade())
	assert.NotContains(t, []int{0, first}, node(t, g, "y").Cascade())
}
