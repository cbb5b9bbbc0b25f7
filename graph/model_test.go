package graph_test

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"testing"
	"time"

	graphlib "github.com/dominikbraun/graph"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/cascadegc/cascadegc/graph"
)

// model is a graph beside a plain copy of its objects, from which everything is worked out afresh.
type model struct {
	g       *graph.Graph
	objects map[types.UID]graph.Object
	tried   map[types.UID][]bool // for each of an object's references
	summary map[types.UID]string // what a rule could see of an object after the last step
}

var (
	anyUID = rapid.SampledFrom([]types.UID{
		uuid(1), uuid(2), uuid(3), uuid(4), uuid(5), uuid(0), "odd", "00000000-0000-0000-0000-00000000000A",
	})
	// Most draws agree, so that most references resolve.
	anyKind      = rapid.SampledFrom([]schema.GroupKind{configMap, configMap, configMap, configMap, configMap, secret})
	anyName      = rapid.SampledFrom([]string{"a", "a", "a", "a", "a", "b"})
	anyNamespace = rapid.SampledFrom([]string{"test", "test", "test", "test", "other", ""})
	anyOwners    = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) graph.Reference {
		return graph.Reference{Kind: anyKind.Draw(t, "kind"), Name: anyName.Draw(t, "name"), UID: anyUID.Draw(t, "uid"), Blocking: rapid.Bool().Draw(t, "blocking")}
	}), 0, 3)
	anyFinalizers = rapid.SampledFrom([][]string{nil, {hold}, {graph.FinalizerOrphan}, {graph.FinalizerForeground}, {hold, graph.FinalizerForeground}})
)

func TestRandomEditsAgreeWithAPlainModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{g: graph.New(), objects: map[types.UID]graph.Object{}, tried: map[types.UID][]bool{}}
		edit := func(change func(*rapid.T, *graph.Object)) func(*rapid.T) {
			return func(t *rapid.T) {
				uid := anyUID.Draw(t, "uid")
				o, ok := m.objects[uid]
				if !ok {
					o.UID = uid
					rename(t, &o)
					reown(t, &o)
				}
				change(t, &o)
				m.put(o)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"rename": edit(rename),
			"reown":  edit(reown),
			"version": edit(func(t *rapid.T, o *graph.Object) {
				o.Version = rapid.SampledFrom([]string{"", "0", "7", "007", "opaque", "18446744073709551616"}).Draw(t, "version")
			}),
			"finalizers": edit(func(t *rapid.T, o *graph.Object) { o.Finalizers = anyFinalizers.Draw(t, "finalizers") }),
			"delete": edit(func(t *rapid.T, o *graph.Object) {
				o.Finalizers, o.Deadline, o.Grace = anyFinalizers.Draw(t, "finalizers"), epoch, rapid.Int64Range(0, 1).Draw(t, "grace")
			}),
			"restore": edit(func(_ *rapid.T, o *graph.Object) { o.Deadline, o.Grace = time.Time{}, 0 }),
			"protect": edit(func(t *rapid.T, o *graph.Object) {
				o.Marks = rapid.SampledFrom([]*graph.Marks{nil, {Protected: true}}).Draw(t, "marks")
			}),
			"try":    m.try,
			"remove": m.remove,
			"":       m.check,
		})
	})
}

func rename(t *rapid.T, o *graph.Object) {
	o.Kind, o.Namespace, o.Name = anyKind.Draw(t, "kind"), anyNamespace.Draw(t, "namespace"), anyName.Draw(t, "name")
}

func reown(t *rapid.T, o *graph.Object) {
	o.Owners = append([]graph.Reference(nil), anyOwners.Draw(t, "owners")...)
}

func spared(o graph.Object) bool { return o.Phase() != graph.Live || o.Marks != nil }

func (m *model) put(o graph.Object) {
	old := m.objects[o.UID]
	m.g.Put(o)
	m.objects[o.UID] = o
	if old.Phase() != o.Phase() || !old.Marks.Equal(o.Marks) || old.Namespace != o.Namespace || !slices.Equal(old.Owners, o.Owners) {
		m.tried[o.UID] = slices.Repeat([]bool{spared(o)}, len(o.Owners))
	}
	if old.Phase() != o.Phase() {
		for dependent, i := range m.referencesTo(o) {
			m.tried[dependent.UID][i] = spared(dependent)
		}
	}
}

func (m *model) try(t *rapid.T) {
	uid := anyUID.Draw(t, "uid")
	m.g.MarkTried(uid)
	m.tried[uid] = slices.Repeat([]bool{true}, len(m.objects[uid].Owners))
}

func (m *model) remove(t *rapid.T) {
	uid := anyUID.Draw(t, "uid")
	if o, ok := m.objects[uid]; ok && rapid.Bool().Draw(t, "proven") {
		m.g.ProveAbsent(o.Identity)
	} else {
		m.g.Forget(uid)
	}
	delete(m.objects, uid)
}

// referencesTo yields each dependent with the index of a reference that resolves to the owner.
func (m *model) referencesTo(owner graph.Object) iter.Seq2[graph.Object, int] {
	return func(yield func(graph.Object, int) bool) {
		for _, o := range m.objects {
			for i, ref := range o.Owners {
				inReach := owner.Namespace == "" || owner.Namespace == o.Namespace
				if ref.UID == owner.UID && ref.Kind == owner.Kind && ref.Name == owner.Name && inReach && !yield(o, i) {
					return
				}
			}
		}
	}
}

func (m *model) check(t *rapid.T) {
	require.Equal(t, len(m.objects), m.g.Len())
	require.ElementsMatch(t, slices.Collect(maps.Keys(m.objects)), uids(m.g.Nodes()))
	for uid, o := range m.objects {
		n, _ := m.g.Node(uid)
		require.Equal(t, o, n.Object())
		m.checkCounts(t, o, n)
	}
	m.checkWalks(t)
	m.checkChanged(t)
}

func (m *model) checkCounts(t *rapid.T, o graph.Object, n graph.Node) {
	var want, got []types.UID
	blockers, untried, referrers := 0, 0, 0
	for dependent, i := range m.referencesTo(o) {
		want = append(want, dependent.UID)
		if dependent.Owners[i].Blocking {
			blockers++
		}
		if !m.tried[dependent.UID][i] {
			untried++
		}
	}
	for e := range n.Dependents() {
		got = append(got, e.Dependent().UID())
	}
	for _, other := range m.objects {
		referrers += len(slices.DeleteFunc(slices.Clone(other.Owners), func(ref graph.Reference) bool { return ref.UID != o.UID }))
	}
	require.ElementsMatch(t, want, got, "dependents of %s", o.UID)
	require.Len(t, slices.Collect(n.Mismatches()), referrers-len(want), "mismatches of %s", o.UID)
	require.Equal(t, blockers, n.Blockers(), "blockers of %s", o.UID)
	require.Equal(t, untried, n.Untried(), "untried of %s", o.UID)
}

// checkWalks takes the algorithms and the store of dominikbraun/graph for the truth.
func (m *model) checkWalks(t *rapid.T) {
	down := graphlib.New(func(o graph.Object) types.UID { return o.UID }, graphlib.Directed())
	for _, o := range m.objects {
		require.NoError(t, down.AddVertex(o))
	}
	for _, o := range m.objects {
		for dependent := range m.referencesTo(o) {
			if err := down.AddEdge(o.UID, dependent.UID); err != nil {
				require.ErrorIs(t, err, graphlib.ErrEdgeAlreadyExists)
			}
		}
	}
	below, above := map[types.UID][]types.UID{}, map[types.UID][]types.UID{}
	for uid := range m.objects {
		require.NoError(t, graphlib.BFS(down, uid, func(reached types.UID) bool {
			if reached != uid {
				below[uid], above[reached] = append(below[uid], reached), append(above[reached], uid)
			}
			return false
		}))
	}
	for n := range m.g.Nodes() {
		require.ElementsMatch(t, below[n.UID()], uids(n.Descendants()))
		require.ElementsMatch(t, above[n.UID()], uids(n.Ancestors()))
	}

	edges, err := down.AdjacencyMap()
	require.NoError(t, err)
	components, err := graphlib.StronglyConnectedComponents(down)
	require.NoError(t, err)
	var want, got [][]types.UID
	for _, members := range components {
		if _, ownsItself := edges[members[0]][members[0]]; ownsItself || len(members) > 1 {
			want = append(want, slices.Sorted(slices.Values(members)))
		}
	}
	for _, cycle := range m.g.Cycles() {
		got = append(got, slices.Sorted(slices.Values(uids(slices.Values(cycle)))))
	}
	require.ElementsMatch(t, want, got)

	copied, err := graph.Subgraph(m.g.Nodes())
	require.NoError(t, err)
	copiedEdges, err := copied.AdjacencyMap()
	require.NoError(t, err)
	require.Equal(t, edges, copiedEdges)
}

// checkChanged holds Changed to its promise, on which the collector's progress rests.
func (m *model) checkChanged(t *rapid.T) {
	changed := map[types.UID]bool{}
	for n := range m.g.Changed() {
		require.False(t, changed[n.UID()], "%s came twice", n.UID())
		changed[n.UID()] = true
	}
	before := m.summary
	m.summary = map[types.UID]string{}
	for n := range m.g.Nodes() {
		m.summary[n.UID()] = summarize(n)
		if !changed[n.UID()] {
			require.Equal(t, before[n.UID()], m.summary[n.UID()], "%s changed in silence", n.UID())
		}
	}
}

func summarize(n graph.Node) string {
	o := n.Object()
	text := fmt.Sprint(o.Identity, o.Owners, o.Finalizers, o.Deadline, o.Grace, n.Marks())
	for e := range n.Owners() {
		if owner, ok := e.Owner(); ok {
			text += fmt.Sprint(" owner ", owner.Phase())
		} else {
			text += fmt.Sprint(" missing ", e.Proof(), e.Orphaned())
		}
	}
	if n.Phase().Cascading() {
		text += fmt.Sprint(" holds ", n.Blockers(), n.Untried(), n.HasDependents(), len(slices.Collect(n.Mismatches())))
	}
	return text
}
