package collector_test

// P2: orphan never deletes.

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// assertFreedInTime checks that no dependent was saved only by the collector's
// memory of an owner that had already gone, which a crash would have lost.
func (s *scene) assertFreedInTime() {
	s.T.Helper()
	s.gc.AwaitSettled()
	assert.Empty(s.T, s.gc.Log.Lines("level=INFO", "orphaned its dependents"))
}

func TestOrphanFreesDependentsThatNoWatchHasShown(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	seen := s.Create(world.ServiceAccount, "seen", owner.Ref())
	below, adopted := s.Create(world.ConfigMap, "below", seen.Ref()), s.Create(world.ConfigMap, "adopted")
	s.gc.AwaitSettled()
	catchUp := s.proxy.Lag(world.ConfigMap)
	hidden := s.Create(world.ConfigMap, "hidden", owner.Ref())
	s.setOwners(adopted, owner.Ref())

	s.Delete(owner, orphan)
	s.AwaitGone(owner)
	s.assertFreed(seen, hidden, adopted)
	catchUp() // the old events, with their references, arrive after the owner is gone
	s.assertKept(seen, hidden, adopted, below)
	s.AwaitOwners(below, seen)
}

func TestOrphanFreesDependentsOfAKindThatIsNotKnownYet(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	widget, _ := s.Define("v1")
	dependent := s.Create(widget, "dependent", owner.Ref())

	s.Delete(owner, orphan)
	s.AwaitGone(owner)
	s.assertFreed(dependent)
	s.assertFreedInTime()
}

func TestOrphanFreesHiddenDependentsOfACustomKind(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	widget, _ := s.Define("v1")
	s.Create(widget, "seen")
	s.gc.AwaitSettled()
	catchUp := s.proxy.Lag(widget)
	owner := s.Create(world.Secret, "owner")
	hidden := s.Create(widget, "hidden", owner.Ref())

	s.Delete(owner, orphan)
	s.AwaitGone(owner)
	s.assertFreed(hidden)
	catchUp()
}

func TestForegroundChangedToOrphanBehindALaggingWatch(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	dependent := s.Create(world.ConfigMap, "dependent", owner.Blocking())
	s.gc.AwaitSettled()
	confirmations := world.Any(world.Get).For(owner)
	resume := s.proxy.Stall(confirmations)
	lookUps := s.proxy.Count(confirmations) // if the dependent's watch was the quicker
	s.Delete(owner, foreground)
	s.awaitRequests(lookUps+1, confirmations)

	s.proxy.Lag(world.Secret)
	s.Delete(owner, orphan)
	resume()
	s.AwaitGone(owner)
	s.assertFreed(dependent)
}

func TestAReferencePutBackAfterOrphaningIsForgiven(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	dependent := s.Create(world.ConfigMap, "dependent", owner.Ref())
	s.Delete(owner, orphan)
	s.AwaitGone(owner)
	s.gc.AwaitSettled()

	s.setOwners(dependent, owner.Ref())
	s.AwaitOwners(dependent)
}

func TestADependentThatAsksToOrphanDoes(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	middle := s.Held(world.ServiceAccount, "middle", []string{metav1.FinalizerOrphanDependents}, owner.Blocking())
	s.proxy.Lag(world.ConfigMap)
	leaf := s.Create(world.ConfigMap, "leaf", middle.Blocking())

	s.Delete(owner, foreground)
	s.AwaitGone(owner, middle)
	s.assertFreed(leaf)
}

// No fault is injected here: the load alone makes one kind's watch trail another's.
func TestNoOrphanIsLostOnABusyServer(t *testing.T) {
	const writers, families, children = 8, 50, 2
	s := newStage(t)
	var decided sync.Map // by UID: when the collector decided to write to it
	s.gc = s.Collect(world.Plane.Config, collector.Options{OnRecord: func(r collector.Record) {
		if r.Type == collector.Stepped {
			decided.LoadOrStore(r.Object.UID, r.Time)
		}
	}})
	var owners, dependents []world.Object
	for i := range families {
		owners = append(owners, s.Create(world.Secret, fmt.Sprint("owner-", i)))
	}

	busy, stop := context.WithCancel(t.Context())
	var writing wait.Group
	defer writing.Wait()
	defer stop()
	for i := range writers {
		noise := s.Create(world.ConfigMap, fmt.Sprint("noise-", i))
		writing.Start(func() {
			for edit := 0; busy.Err() == nil; edit++ {
				patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"edit": "%010000d"}}}`, edit) // large, and part of what is watched
				if _, err := s.API(noise).Patch(busy, noise.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}); busy.Err() == nil && !assert.NoError(t, err) {
					return
				}
			}
		})
	}

	for i, owner := range owners {
		for j := range children {
			dependents = append(dependents, s.Create(world.ConfigMap, fmt.Sprint("dependent-", i, "-", j), owner.Ref()))
		}
		s.Delete(owner, orphan)
	}
	s.AwaitGone(owners...)
	stop()
	s.gc.AwaitSettled()
	s.assertFreed(dependents...)
	s.assertFreedInTime()
	// A dependent that is freed after its owner was let go would not have survived a crash.
	for i, dependent := range dependents {
		freed, _ := decided.Load(dependent.GetUID())
		released, _ := decided.Load(owners[i/children].GetUID())
		assert.Less(t, freed, released, "%s", dependent)
	}
}
