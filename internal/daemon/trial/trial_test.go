//go:build go1.25

package trial

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/objectmeta"
	"github.com/cascadegc/cascadegc/propagation"
)

// scene plays the observing collector's part, for an owner and one blocking dependent.
type scene struct {
	*Trial
	g                *graph.Graph
	owner, dependent graph.Object
}

// newScene has the owner terminating, if it is given a finalizer.
func newScene(finalizers ...string) *scene {
	kind := schema.GroupKind{Kind: "ConfigMap"}
	owner := metav1.ObjectMeta{Namespace: "shop", Name: "owner", UID: "owner", ResourceVersion: "5", Finalizers: finalizers}
	if len(finalizers) > 0 {
		owner.DeletionTimestamp = ptr.To(metav1.Now())
	}
	s := &scene{Trial: New(slog.New(slog.DiscardHandler)), g: graph.New(), owner: objectmeta.Convert(kind, &owner)}
	s.dependent = objectmeta.Convert(kind, &metav1.ObjectMeta{
		Namespace: "shop", Name: "dependent", UID: "dependent", ResourceVersion: "2", OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "v1", Kind: kind.Kind, Name: owner.Name, UID: owner.UID, BlockOwnerDeletion: ptr.To(true)},
		},
	})
	s.g.Advance(time.Now())
	s.g.SetKind(kind, graph.Kind{Served: true, Namespaced: true})
	s.g.Put(s.owner)
	s.g.Put(s.dependent)
	return s
}

func (s *scene) remove(o graph.Object) {
	s.g.Put(o)
	n, _ := s.g.Node(o.UID)
	s.Gone(s.g, n, propagation.Rules{}.AsDependent(n, time.Now()))
	s.g.ProveAbsent(o.Identity)
}

func (s *scene) sum() Verdict { return s.Verdict(func(look func(*graph.Graph)) { look(s.g) }) }

func (s *scene) assertOnlyCase(t *testing.T, caseType CaseType, about types.UID) {
	t.Helper()
	cases := s.sum().Cases
	require.Len(t, cases, 1)
	assert.Equal(t, caseType, cases[0].Type)
	assert.Equal(t, about, cases[0].UID)
}

func TestAStepThatStockLeavesAndThenTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene()
		s.remove(s.owner)
		s.Record(collector.Record{Type: collector.Stepped, Observed: true, Action: propagation.Delete, Object: s.dependent})
		assert.Equal(t, 1, s.sum().Pending)
		time.Sleep(patience)
		s.assertOnlyCase(t, Left, "dependent")
		s.remove(s.dependent)
		assert.Empty(t, s.sum().Cases)
		assert.Equal(t, Agreed{Deleted: 1}, s.sum().Agreed)
	})
}

func TestAnOrphanThatIsDeleted(t *testing.T) {
	s := newScene(metav1.FinalizerOrphanDependents)
	s.remove(s.owner)
	s.remove(s.dependent)
	s.assertOnlyCase(t, Deleted, "dependent")
}

func TestAForegroundDeletionThatEndsEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(metav1.FinalizerDeleteDependents)
		s.remove(s.owner)
		assert.Empty(t, s.sum().Cases, "the dependent's watch may only lag")
		time.Sleep(watchLag)
		s.assertOnlyCase(t, EndedEarly, "owner")
	})
}

func TestVersionsTellALaggingWatchFromAnEarlyEnd(t *testing.T) {
	for endedAt, want := range map[string]Disagreed{"4": {}, "6": {EndedEarly: 1}} {
		s := newScene(metav1.FinalizerDeleteDependents)
		s.remove(s.owner)
		s.dependent.Version = endedAt
		s.remove(s.dependent)
		assert.Equal(t, want, s.sum().Disagreed, endedAt)
	}
}

func TestAPersonsDeletionIsNotJudged(t *testing.T) {
	s := newScene()
	s.remove(s.dependent)
	assert.Zero(t, s.sum().Agreed)
	assert.Empty(t, s.sum().Cases)
}
