package fixpoint_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/model/fixpoint"
	"github.com/cascadegc/cascadegc/internal/model/writes"
	"github.com/cascadegc/cascadegc/propagation"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world takes the steps on the graph itself, and keeps a list of them.
type world struct {
	g        *graph.Graph
	root     graph.Object
	complete bool // whatever the graph lacks is absent
	failure  error
	steps    []string
}

func newWorld(text string) *world {
	objects := slices.Collect(gctest.MustParse(text).Objects("test"))
	w := &world{g: graph.New(), root: objects[0], complete: true}
	w.g.SetKind(w.root.Kind, graph.Kind{Served: true, Namespaced: true})
	for _, o := range objects {
		w.g.Put(o)
	}
	return w
}

func (w *world) Absent(graph.Identity) bool { return w.complete }

func (w *world) Apply(n graph.Node, step propagation.Step, write writes.Write) error {
	o := n.Object()
	w.steps = append(w.steps, fmt.Sprint(o.Name, ": ", step.Action))
	switch {
	case w.failure != nil:
	case step.Policy == metav1.DeletePropagationForeground:
		w.mark(o, graph.FinalizerForeground)
	case step.Action == propagation.DropReferences:
		o.Owners, o.Finalizers = writes.Patched(write, o.Owners, o.Finalizers)
		w.g.Put(o)
	default:
		w.g.ProveAbsent(o.Identity)
	}
	return w.failure
}

func (w *world) mark(o graph.Object, finalizer string) {
	o.Deadline, o.Finalizers = now, []string{finalizer}
	w.g.Put(o)
}

func (w *world) run() error { return fixpoint.Run(w.g, propagation.Rules{}, now, w) }

func TestRunPassesBarriersAndReleasesCycles(t *testing.T) {
	for _, c := range []struct {
		tree, finalizer string
		want            []string
	}{
		{"a\n b\n  c", graph.FinalizerForeground, []string{"b: delete", "c: delete", "b: remove finalizer", "a: remove finalizer"}},
		{"a\n b\n  c", graph.FinalizerOrphan, []string{"b: drop references", "a: remove finalizer"}},
		{"a\n a", graph.FinalizerForeground, []string{"a: remove finalizer"}},
		{"a\n b protected", graph.FinalizerForeground, nil},
	} {
		w := newWorld(c.tree)
		w.mark(w.root, c.finalizer)
		require.NoError(t, w.run())
		assert.Equal(t, c.want, w.steps, c.tree)
		assert.Empty(t, slices.Collect(w.g.Changed()))
	}
}

func TestRunActsOnAMissingOwnerOnlyIfTheWorldSaysThatItIsAbsent(t *testing.T) {
	for complete, want := range map[bool][]string{true: {"b: delete", "c: delete"}, false: nil} {
		w := newWorld("a\n b\n  c")
		w.complete = complete
		w.g.Forget(w.root.UID)
		require.NoError(t, w.run())
		assert.Equal(t, want, w.steps)
	}
}

func TestRunStopsAtTheFirstError(t *testing.T) {
	w := newWorld("a\n b\n c")
	w.failure = assert.AnError
	w.g.ProveAbsent(w.root.Identity)
	assert.ErrorIs(t, w.run(), assert.AnError)
	assert.Len(t, w.steps, 1)
}
