//go:build go1.25

package deletion

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

var job, pod = memcluster.NamespacedKind("batch/v1", "Job"), memcluster.NamespacedKind("v1", "Pod")

// scene is a Job in a cluster that has no collector. It is its own Observer.
type scene struct {
	*memcluster.Cluster
	t              *testing.T
	root           graph.Object
	unacknowledged int
}

func (*scene) Progressed(Progress)                   {}
func (*scene) Withheld()                             {}
func (s *scene) Unacknowledged([]Receipt)            { s.unacknowledged++ }
func (s *scene) Hurried(_ graph.Identity, err error) { assert.NoError(s.t, err) }

func newScene(t *testing.T) *scene {
	cluster := memcluster.New(job, pod)
	root, err := cluster.Create(job.GroupKind(), metav1.ObjectMeta{Namespace: "ns", Name: "root"})
	require.NoError(t, err)
	return &scene{Cluster: cluster, t: t, root: root}
}

func (s *scene) addPod(name string, annotations map[string]string) graph.Identity {
	o, err := s.CreateWith(pod.GroupKind(), metav1.ObjectMeta{
		Namespace: "ns", Name: name, Annotations: annotations,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: s.root.Name, UID: s.root.UID}},
	}, apiserver.Traits{Graceful: true, Running: true, DefaultGrace: 300})
	require.NoError(s.t, err)
	return o.Identity
}

func (s *scene) follow(client kube.Client) *Watch {
	w, err := Follow(s.t.Context(), kube.InProcess(client), Tree{Namespace: "ns", Roots: []graph.Identity{s.root.Identity}}, nil)
	require.NoError(s.t, err)
	s.t.Cleanup(w.Close)
	return w
}

func (s *scene) delete(policy metav1.DeletionPropagation) {
	require.NoError(s.t, s.Delete(s.root.Identity, metav1.DeleteOptions{PropagationPolicy: &policy}))
}

func (s *scene) stop(grace int64) []Receipt {
	s.delete(metav1.DeletePropagationForeground)
	return []Receipt{Request{WindDown: true, Grace: &grace}.receiptFor(s.root, time.Now())}
}

func TestAProtectedDependentIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.addPod("protected", map[string]string{annotations.Protect: "true"})
		ordinary := s.addPod("ordinary", nil)
		w := s.follow(s.Client("caller"))
		s.delete(metav1.DeletePropagationBackground)
		require.ErrorIs(t, w.Await(t.Context(), nil, time.Second, s), ErrTimeout)
		assert.Equal(t, []graph.Identity{ordinary}, w.Progress().Pending)

		require.NoError(t, s.Delete(ordinary, *metav1.NewDeleteOptions(0)))
		assert.NoError(t, w.Await(t.Context(), nil, time.Second, s))
	})
}

func TestTheFallbackReachesATreeOfManyPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		for i := range 2*mostPerPass + 1 {
			s.addPod(fmt.Sprint("pod-", i), nil)
		}
		w := s.follow(s.Client("caller"))
		receipts := s.stop(60)
		require.NoError(t, w.HandOver(t.Context(), receipts, s))
		assert.Equal(t, 1, s.unacknowledged)
		for _, o := range s.Objects(pod.GroupKind()) {
			require.WithinDuration(t, receipts[0].Record.Deadline, o.Deadline, time.Second, o.Name)
		}
	})
}

func TestTheFallbackLeavesAloneWhatIsOrphanedOrSuspendedMeanwhile(t *testing.T) {
	for name, meanwhile := range map[string]func(*scene){
		"orphaned": func(s *scene) { s.delete(metav1.DeletePropagationOrphan) },
		"suspended cluster-wide": func(s *scene) {
			record, err := annotations.Suspension{}.Record(annotations.ClusterRecords, "all")
			require.NoError(s.t, err)
			_, err = s.Create(annotations.RecordKind, record)
			require.NoError(s.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newScene(t)
				dependent := s.addPod("pod", nil)
				w := s.follow(s.Client("caller"))
				receipts := s.stop(0)
				meanwhile(s)
				require.NoError(t, w.HandOver(t.Context(), receipts, s))
				o, exists := s.Get(dependent)
				require.True(t, exists)
				assert.Equal(t, graph.Live, o.Phase())
			})
		})
	}
}

type withoutWatches struct{ kube.Client }

func (c withoutWatches) Discover(ctx context.Context) (kube.Discovery, error) {
	found, err := c.Client.Discover(ctx)
	for i := range found.Resources {
		found.Resources[i].Verbs = []string{"get", "list", "delete"}
	}
	return found, err
}

func TestAKindWithNoWatchDoesNotPassForGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		w := s.follow(withoutWatches{s.Client("caller")})
		assert.ErrorContains(t, w.Await(t.Context(), nil, 0, s), "no watch of Job.batch")
	})
}

func TestTheFallbackAppliesAnUnrecordedRequestOverAnEarlierOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		dependent := s.addPod("pod", nil)
		earlier, err := annotations.Deletion{ID: "earlier", UID: s.root.UID, Deadline: time.Now().Add(time.Hour), Grace: 3600}.Encode()
		require.NoError(t, err)
		require.NoError(t, s.Update(s.root.Identity, func(meta *metav1.ObjectMeta) { meta.Annotations = map[string]string{annotations.DeletionKey: earlier} }))
		w := s.follow(s.Client("caller"))
		receipts := s.stop(1)
		receipts[0].Unrecorded = assert.AnError
		require.NoError(t, w.HandOver(t.Context(), receipts, s))
		o, _ := s.Get(dependent)
		assert.EqualValues(t, 1, o.Grace)
	})
}

func TestAKindThatCannotBeListedIsNotPolled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := memtest.New(t)
		root := cluster.Make(memtest.Gadget, "ns/root")
		cluster.Break(memtest.Gadget, assert.AnError)
		w, err := Follow(t.Context(), kube.InProcess(cluster.Faulty()), Tree{Namespace: "ns", Roots: []graph.Identity{root.Identity}}, nil)
		require.NoError(t, err)
		defer w.Close()
		require.ErrorIs(t, w.Await(t.Context(), nil, time.Minute, &scene{}), ErrTimeout)
		assert.Len(t, cluster.Requests("list", memtest.Widget), 1)
		assert.Less(t, len(cluster.Requests("list", memtest.Gadget)), 30)
	})
}
