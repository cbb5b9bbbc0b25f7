package collector_test

// P4: every deletion ends, unless something outside holds it. Then the collector says what.

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// ring makes ConfigMaps that each own the next, and the last owns the first.
func (s *scene) ring(names ...string) (members []world.Object) {
	var owners []metav1.OwnerReference
	for _, name := range names {
		member := s.Create(world.ConfigMap, name, owners...)
		members, owners = append(members, member), []metav1.OwnerReference{member.Blocking()}
	}
	s.setOwners(members[0], owners...)
	return members
}

func (s *scene) whyStuck(o world.Object) string {
	for _, stuck := range s.gc.Stuck() {
		if stuck.Object.UID == o.GetUID() {
			return stuck.Reason
		}
	}
	return ""
}

func TestCyclesEnd(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	untouched := s.ring("untouched-1", "untouched-2")
	alone, three, behind := s.ring("alone"), s.ring("a", "b", "c"), s.ring("x", "y")

	s.Delete(alone[0], foreground)
	s.Delete(three[0], foreground)
	s.Delete(behind[0], background)
	s.AwaitGone(alone...)
	s.AwaitGone(three...)
	s.AwaitGone(behind...)
	s.assertKept(untouched...)
}

func TestACycleWaitsForABlockerOutsideItAndSaysSo(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	members := s.ring("a", "b", "c")
	outsider := s.Held(world.Secret, "outsider", held, members[1].Blocking())

	s.Delete(members[0], foreground)
	s.assertWaiting(members...)
	assert.Contains(t, s.whyStuck(members[1]), "outsider (held by "+world.Hold+")")
	assert.Equal(t, "it is held by "+world.Hold, s.whyStuck(outsider))
	s.Release(outsider)
	s.AwaitGone(members...)
}

func TestAKindThatOrphansByDefaultIsCollectedWhole(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	job := s.Create(world.Kind{
		GroupVersionResource: schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}, Kind: "Job",
		Body: `"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "none"}]}}}`,
	}, "job", owner.Ref())
	leaf := s.Create(world.ConfigMap, "leaf", job.Ref())

	s.Delete(owner, background)
	s.AwaitGone(job, leaf)
}

func TestARefusedWriteIsExplainedAndRetried(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for name, refusal := range map[string]world.Fault{
		"forbidden":    world.Refuse(http.StatusForbidden, metav1.StatusReasonForbidden),
		"invalid":      world.Refuse(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid),
		"throttled":    world.Refuse(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests),
		"nameless-404": world.Refuse(http.StatusNotFound, metav1.StatusReasonNotFound),
	} {
		for prefix, policy := range map[string]metav1.DeletionPropagation{"foreground-": foreground, "orphan-": orphan} {
			owner := s.Create(world.Secret, prefix+name)
			dependent := s.Create(world.ConfigMap, prefix+name, owner.Blocking())
			mend := s.proxy.Inject(steps.For(dependent), refusal)

			s.Delete(owner, policy)
			s.Await("the collector warns of "+dependent.String(), func() bool {
				return s.gc.Log.Has("level=WARN", "will keep trying", dependent.GetName(), "injected")
			})
			assert.Contains(t, s.whyStuck(dependent), "injected")
			s.AwaitTerminating(owner)
			mend()
			s.AwaitGone(owner)
		}
	}
}

func TestADeletionEndsThoughEveryReplyIsLost(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.proxy.Inject(steps, world.LoseReply)
	root := s.Create(world.Secret, "root")
	middle := s.Create(world.ServiceAccount, "middle", root.Blocking())
	leaf := s.Create(world.ConfigMap, "leaf", middle.Blocking())

	s.Delete(root, foreground)
	s.AwaitGone(root)
	assert.Nil(t, s.Get(middle))
	assert.Nil(t, s.Get(leaf))
}
