package collector_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func TestOneRequestAnObject(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		children := r.many("child", 200, owner)
		r.start()
		r.Remove(owner, background)
		require.Empty(t, r.Left(children...))
		assert.Len(t, r.Requests("delete", gadget), 200)
		assert.Empty(t, r.Requests("get", gadget))
		assert.Empty(t, r.Requests("get", widget))
	})
}

func TestABusyObjectIsDeletedAfterThreeConflicts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		busy := r.Make(gadget, "busy", owner)
		r.start()
		r.onDelete(func(memtest.Request) error { return r.Update(busy.Identity, func(*metav1.ObjectMeta) {}) })
		r.Remove(owner, background)
		require.Empty(t, r.Left(busy))
		var versioned []bool
		for _, request := range r.Requests("delete", gadget) {
			assert.Equal(t, &busy.UID, request.Delete.Preconditions.UID)
			versioned = append(versioned, request.Delete.Preconditions.ResourceVersion != nil)
		}
		assert.Equal(t, []bool{true, true, true, false}, versioned)
		assert.Equal(t, []string{"gone owner", "delete busy", "gone busy"}, r.story())
	})
}

func TestABusyObjectIsFreedAfterThreeConflicts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		busy, quiet := r.Make(gadget, "busy", owner), r.Make(gadget, "quiet", owner)
		r.start()
		r.Intercept(func(_ context.Context, request memtest.Request) error {
			if request.Is("patch", gadget) && request.Name == busy.Name {
				return r.Update(busy.Identity, func(*metav1.ObjectMeta) {})
			}
			return nil
		})
		r.Remove(owner, orphan)
		pass(time.Second)
		require.Equal(t, []string{"busy", "quiet"}, r.Left(owner, busy, quiet))
		assert.Empty(t, r.now(busy).Owners)
		assert.Len(t, r.Requests("patch", gadget), 4+1)
	})
}

func TestTheFirstDeleteGoesBeforeALongRoundsLists(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for i := range 200 {
			require.NoError(t, r.Define(memcluster.NamespacedKind("example.com/v1", fmt.Sprintf("Kind%dx", i))))
		}
		owner := r.Make(widget, "owner")
		r.Make(gadget, "leaf", r.Make(gadget, "middle", owner))
		r.start()
		r.Intercept(func(context.Context, memtest.Request) error { <-time.After(4 * time.Millisecond); return nil })
		r.Remove(owner, foreground)
		pass(20 * time.Millisecond)
		assert.Len(t, r.Requests("delete", gadget), 1)
		assert.Len(t, r.Requests("list", gadget), 1, "only its first")
		pass(time.Second)
		assert.Empty(t, r.Left(owner))
	})
}

func TestAnObjectWhoseFactsKeepChangingIsNeverDeletedBlindly(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		busy := r.Make(gadget, "busy", owner)
		r.start()
		edits := 0
		r.onDelete(func(memtest.Request) error {
			edits++
			return r.Update(busy.Identity, func(meta *metav1.ObjectMeta) { meta.Finalizers = []string{fmt.Sprint(hold, edits)} })
		})
		r.Lag(gadget)
		r.Remove(owner, background)
		pass(time.Minute)
		assert.Equal(t, graph.Live, r.now(busy).Phase())
		assert.Contains(t, r.stuck()["busy"], "keep changing")
	})
}

func TestAnAdoptionThatRacesWithTheDeleteWins(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner, adopter := r.Make(widget, "owner"), r.Make(widget, "adopter")
		child := r.Make(gadget, "child", owner)
		r.start()
		r.Lag(gadget)
		require.NoError(t, r.Update(child.Identity, func(meta *metav1.ObjectMeta) {
			meta.OwnerReferences = memtest.Meta(gadget, "", adopter, owner).OwnerReferences
		}))
		r.Remove(owner, background)
		require.Len(t, r.now(child).Owners, 1)
		assert.Equal(t, adopter.UID, r.now(child).Owners[0].UID)
	})
}

func TestANameThatIsReusedIsNotDeleted(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		first := r.Make(gadget, "child", owner)
		r.start()
		r.Lag(gadget)
		r.Remove(first, background)
		second := r.Make(gadget, "child")
		r.Remove(owner, background)
		assert.NotEmpty(t, r.Left(second))
		assert.Zero(t, r.gc.Status().Queued)
	})
}

func TestASwitchToOrphanStopsTheCascadeThoughItsWatchLags(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		children := r.many("child", 300, owner)
		r.start()
		r.onDelete(func(memtest.Request) error { return errWebhook })
		r.Remove(owner, foreground)
		r.Lag(widget)
		r.Remove(owner, orphan)
		pass(2 * time.Second)
		r.Intercept(nil)
		pass(10 * time.Second)
		assert.Len(t, r.Left(children...), 300)
		assert.Empty(t, r.Left(owner))
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		child := r.Make(gadget, "child", owner)
		r.start()
		var once sync.Once
		r.onDelete(func(memtest.Request) (err error) {
			once.Do(func() { err = apierrors.NewTooManyRequests("busy", 20) })
			return err
		})
		r.Remove(owner, background)
		pass(19 * time.Second)
		require.NotEmpty(t, r.Left(child))
		pass(time.Second)
		assert.Empty(t, r.Left(child))
	})
}

func TestADependentThatCannotBeDeletedHoldsItsOwnerOnlyIfItBlocks(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		blocked, free := r.Make(widget, "blocked"), r.Make(widget, "free")
		loose := memtest.Meta(gadget, "loose", free)
		loose.OwnerReferences[0].BlockOwnerDeletion = nil
		children := []graph.Object{r.Make(gadget, "blocker", blocked), r.Put(gadget, loose)}
		r.start()
		r.onDelete(func(memtest.Request) error { return apierrors.NewInvalid(gadget.GroupKind(), "", nil) })
		r.Remove(blocked, foreground)
		r.Remove(free, foreground)
		pass(time.Minute)
		assert.Equal(t, []string{"blocked"}, r.Left(blocked, free))
		r.Intercept(nil)
		pass(5 * time.Second)
		assert.Empty(t, r.Left(append(children, blocked)...))
	})
}

func TestAForegroundDeletionEndsThoughNoWatchShowsItsMiddleGone(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		middle := r.Make(gadget, "middle", owner)
		leaf := r.Make(widget, "leaf", middle)
		r.start()
		r.Lag(gadget)
		r.Remove(owner, foreground)
		pass(5 * time.Second)
		assert.Empty(t, r.Left(owner, middle, leaf))
	})
}

func TestDeletionsEndOnAServerThatRefusesEveryFewRequests(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		children := r.many("child", 1100, owner) // two pages
		r.start()
		// Every other list of each resource fails, so that no two in a row succeed, nor these two together.
		var mu sync.Mutex
		refuse := map[kube.Resource]bool{kube.CRDs: true, kube.APIServices: false}
		r.Intercept(func(_ context.Context, request memtest.Request) error {
			mu.Lock()
			defer mu.Unlock()
			if request.Verb != "list" {
				return nil
			}
			refuse[request.Resource] = !refuse[request.Resource]
			if refuse[request.Resource] {
				return apierrors.NewServiceUnavailable("busy")
			}
			return nil
		})
		r.Remove(owner, orphan)
		pass(10 * time.Second)
		assert.Empty(t, r.Left(owner))
		assert.Len(t, r.Left(children...), len(children))
	})
}
