package differential_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

const containers = `"containers": [{"name": "c", "image": "none"}]`

func workload(group, resource, kind, spec, restart string) world.Kind {
	return world.Kind{
		GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, Kind: kind,
		Body: fmt.Sprintf(`"spec": {%s "template": {"metadata": {"labels": {"a": "b"}}, "spec": {"restartPolicy": %q, %s}}}`, spec, restart, containers),
	}
}

var (
	anyFinalizers = rapid.SampledFrom([][]string{
		nil, nil, {world.Hold}, {"orphan"}, {"foregroundDeletion"}, {"orphan", world.Hold}, {"foregroundDeletion", world.Hold}, {world.Hold, "orphan"},
	})
	anyGrace  = rapid.Ptr(rapid.SampledFrom([]int64{200, 100, 500, 1, 0, -5}), true)
	anyPolicy = rapid.SampledFrom([]metav1.DeletionPropagation{"Orphan", "Foreground", "Background"})
)

// A subject is one object on the server, which each request is predicted for.
type subject struct {
	w      *world.World
	object world.Object
	traits apiserver.Traits
	stored *unstructured.Unstructured // nil once it is gone
}

func TestLifecycleAgreesWithTheServer(t *testing.T) {
	t.Run("pods", func(t *testing.T) {
		t.Parallel()
		w := world.New(t)
		checkRequests(t, func(t *rapid.T, meta metav1.ObjectMeta) *subject {
			return newPod(w, meta, rapid.SampledFrom([]string{"node", "node", ""}).Draw(t, "node"),
				rapid.SampledFrom([]string{"Running", "Pending", "Running", "Succeeded", "Failed"}).Draw(t, "phase"),
				rapid.SampledFrom([]int64{300, 150, 0}).Draw(t, "own grace"))
		})
	})
	t.Run("other kinds", func(t *testing.T) {
		t.Parallel()
		w := world.New(t)
		widget, _ := w.Define("v1")
		kinds := rapid.SampledFrom([]world.Kind{
			workload("batch", "jobs", "Job", "", "Never"),
			workload("", "replicationcontrollers", "ReplicationController", "", "Always"),
			workload("apps", "deployments", "Deployment", `"selector": {"matchLabels": {"a": "b"}},`, "Always"),
			widget, world.ConfigMap,
		})
		checkRequests(t, func(t *rapid.T, meta metav1.ObjectMeta) *subject {
			o := w.CreateWith(kinds.Draw(t, "kind"), meta)
			return &subject{w, o, apiserver.TraitsOf(o.GroupVersionKind().GroupKind()), o.Unstructured}
		})
	})
}

func TestLifecycleAgreesOnAGracePeriodThatIsAlreadyOver(t *testing.T) {
	t.Parallel()
	s := newPod(world.New(t), metav1.ObjectMeta{Name: "late"}, "node", "Running", 300)
	s.delete(t, metav1.DeleteOptions{})
	over := time.Now().Add(2 * time.Second)
	s.w.Await("two seconds of the grace period are used", func() bool { return time.Now().After(over) })
	s.delete(t, *metav1.NewDeleteOptions(2))
	require.EqualValues(t, 1, *s.stored.GetDeletionGracePeriodSeconds())
}

func newPod(w *world.World, meta metav1.ObjectMeta, node, phase string, grace int64) *subject {
	kind := world.BoundPod
	kind.Body = fmt.Sprintf(`"spec": {"nodeName": %q, "terminationGracePeriodSeconds": %d, %s}`, node, grace, containers)
	o := w.CreateWith(kind, meta)
	stored, err := w.API(o).Patch(w.T.Context(), o.GetName(), types.MergePatchType,
		fmt.Appendf(nil, `{"status": {"phase": %q}}`, phase), metav1.PatchOptions{}, "status")
	require.NoError(w.T, err)
	return &subject{w, o, apiserver.Traits{Graceful: true, Running: node != "" && phase != "Succeeded" && phase != "Failed", DefaultGrace: grace}, stored}
}

func checkRequests(t *testing.T, create func(*rapid.T, metav1.ObjectMeta) *subject) {
	made := 0
	rapid.Check(t, func(t *rapid.T) {
		made++
		s := create(t, metav1.ObjectMeta{Name: fmt.Sprint("o", made), Finalizers: anyFinalizers.Draw(t, "finalizers")})
		for left := 6; left > 0 && s.stored != nil; left-- {
			if rapid.IntRange(0, 3).Draw(t, "verb") < 3 {
				s.delete(t, s.drawOptions(t))
			} else {
				s.update(t, s.drawUpdate(t))
			}
		}
	})
}

func (s *subject) drawOptions(t *rapid.T) metav1.DeleteOptions {
	options := metav1.DeleteOptions{GracePeriodSeconds: anyGrace.Draw(t, "grace"), PropagationPolicy: rapid.Ptr(anyPolicy, true).Draw(t, "policy")}
	if rapid.IntRange(0, 4).Draw(t, "old field") == 4 {
		options.OrphanDependents = ptr.To(rapid.Bool().Draw(t, "orphanDependents"))
	}
	options.Preconditions = rapid.SampledFrom([]*metav1.Preconditions{
		nil, nil, nil, {UID: ptr.To(s.stored.GetUID()), ResourceVersion: ptr.To(s.stored.GetResourceVersion())},
		{UID: ptr.To(types.UID("other"))}, {ResourceVersion: ptr.To(s.object.GetResourceVersion())},
	}).Draw(t, "preconditions")
	return options
}

func (s *subject) drawUpdate(t *rapid.T) *unstructured.Unstructured {
	next := s.stored.DeepCopy()
	next.SetFinalizers(anyFinalizers.Draw(t, "finalizers"))
	switch rapid.SampledFrom([]string{"none", "none", "none", "stale", "undelete", "delete"}).Draw(t, "mischief") {
	case "stale":
		next.SetResourceVersion(s.object.GetResourceVersion())
	case "undelete":
		next.SetDeletionTimestamp(nil)
		next.SetDeletionGracePeriodSeconds(nil)
	case "delete":
		next.SetDeletionTimestamp(ptr.To(metav1.Now()))
	}
	return next
}

// result is what the model and the server must agree on.
type result struct {
	Refusal    metav1.StatusReason
	Gone       bool
	Written    bool
	Finalizers []string
	Generation int64
	Grace      *int64
	Deadline   *metav1.Time
}

func resultOf(o *unstructured.Unstructured, written bool, err error) result {
	if o == nil {
		return result{Refusal: apierrors.ReasonForError(err), Gone: true}
	}
	return result{
		Refusal: apierrors.ReasonForError(err), Written: written, Finalizers: append([]string(nil), o.GetFinalizers()...),
		Generation: o.GetGeneration(), Grace: o.GetDeletionGracePeriodSeconds(), Deadline: o.GetDeletionTimestamp(),
	}
}

// observe reads the object back after a request.
func (s *subject) observe(err error) result {
	before := s.stored.GetResourceVersion()
	s.stored = s.w.Get(s.object)
	return resultOf(s.stored, s.stored != nil && s.stored.GetResourceVersion() != before, err)
}

func (s *subject) delete(t require.TestingT, options metav1.DeleteOptions) {
	before, sent := s.stored, time.Now()
	got := s.observe(s.w.API(s.object).Delete(s.w.T.Context(), s.object.GetName(), options))

	// The server read its clock at some time during the request.
	var want result
	for now, answered := sent, time.Now(); now.Before(answered) && !assert.ObjectsAreEqual(want, got); now = now.Add(time.Second).Truncate(time.Second).Add(time.Nanosecond) {
		o := before.DeepCopy()
		outcome, err := apiserver.Delete(o, s.traits, options, now)
		if outcome == apiserver.Removed {
			o = nil
		}
		want = resultOf(o, outcome == apiserver.Updated, err)
	}
	require.Equal(t, want, got, "%s: %s", s.object, &options)
}

func (s *subject) update(t require.TestingT, next *unstructured.Unstructured) {
	o := next.DeepCopy()
	err := apiserver.Update(o.GroupVersionKind().GroupKind(), s.stored, o)
	if err != nil {
		o = s.stored
	} else if apiserver.Finished(o) {
		o = nil
	}
	want := resultOf(o, false, err)

	_, err = s.w.API(s.object).Update(s.w.T.Context(), next, metav1.UpdateOptions{})
	got := s.observe(err)
	got.Written = false // whether an update changes anything is not the model's business
	require.Equal(t, want, got, "%s: %v", s.object, err)
}
