package collector_test

// P3: foreground never ends early.

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestForegroundWaitsForDescendantsThatNoWatchHasShown(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	root := s.Create(world.Secret, "root")
	middle := s.Create(world.ServiceAccount, "middle", root.Blocking())
	s.gc.AwaitSettled()
	catchUp := s.proxy.Lag(world.ConfigMap)
	child := s.Held(world.ConfigMap, "child", held, root.Blocking())
	grandchild := s.Held(world.ConfigMap, "grandchild", held, middle.Blocking())

	s.Delete(root, foreground)
	s.AwaitTerminating(child, grandchild)
	s.assertWaiting(root, middle)
	catchUp()
	s.Release(child)
	s.assertWaiting(root, middle)
	s.Release(grandchild)
	s.AwaitGone(root, middle)
}

func TestForegroundWaitsForAKindThatIsNotKnownYet(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	widget, _ := s.Define("v1")
	blocker := s.Held(widget, "blocker", held, owner.Blocking())

	s.Delete(owner, foreground)
	s.AwaitTerminating(blocker)
	s.assertWaiting(owner)
	s.Release(blocker)
	s.AwaitGone(owner)
}

func TestForegroundWaitsOutAPodsGracePeriod(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	pod := s.Create(world.BoundPod, "pod", owner.Blocking())

	s.Delete(owner, foreground)
	s.assertWaiting(owner, pod)
	assert.Equal(t, ptr.To(int64(300)), s.Get(pod).GetDeletionGracePeriodSeconds())
	assert.Equal(t, 1, s.proxy.Count(world.Any(world.Delete).For(pod)))
	require.NoError(t, s.API(pod).Delete(t.Context(), pod.GetName(), *metav1.NewDeleteOptions(0)))
	s.AwaitGone(owner)
}

func TestForegroundWaitsOnlyForWhatBlocksIt(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	bystander := s.Held(world.ConfigMap, "bystander", held, owner.Ref())
	blocker := s.Held(world.ConfigMap, "blocker", held, owner.Blocking())

	s.Delete(owner, foreground)
	s.assertWaiting(owner, bystander, blocker)
	s.setOwners(blocker, owner.Ref())
	s.AwaitGone(owner)
	s.AwaitTerminating(bystander, blocker)
}

func TestForegroundDoesNotCountOnACoOwnerThatHasGoneUnseen(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner, coOwner := s.Create(world.Secret, "owner"), s.Create(world.ServiceAccount, "co-owner")
	dependent := s.Held(world.ConfigMap, "dependent", held, owner.Blocking(), coOwner.Ref())
	s.gc.AwaitSettled()
	s.proxy.Lag(world.ServiceAccount)
	s.Delete(coOwner, background)

	s.Delete(owner, foreground)
	s.AwaitTerminating(dependent)
	s.assertWaiting(owner)
}
