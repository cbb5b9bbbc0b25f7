package informers_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
	"github.com/cascadegc/cascadegc/propagation"
)

func TestADeletedEventIsProofAndCostsNoRequest(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(gadget, "owner")
		child := r.Make(widget, "child", owner)
		r.start()
		require.Equal(t, propagation.Present, r.ownerOf(child))
		pass(time.Hour) // over several watches
		r.Remove(owner, background)
		assert.Equal(t, propagation.Absent, r.ownerOf(child))
		assert.Equal(t, []string{"owner"}, r.announced())
		assert.Empty(t, r.Requests("get", gadget))
		assert.Len(t, r.Requests("list", gadget), 1)
	})
}

func TestAnAggregatedAPIsDeletedEventIsConfirmed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.aggregate()
		owner := r.Make(gadget, "owner")
		child := r.Make(widget, "child", owner)
		r.start()
		r.server.send(kube.WatchEvent{Type: watch.Deleted, Object: owner})
		assert.Equal(t, propagation.Present, r.ownerOf(child))
		assert.Empty(t, r.announced())

		// The watch has had its say about the object, so it does not tell of the real end.
		r.server.bend(bends{drops: func(kube.WatchEvent) bool { return true }})
		r.Remove(owner, background)
		pass(time.Minute)
		assert.Equal(t, propagation.Absent, r.ownerOf(child))
		assert.Equal(t, []string{"owner"}, r.announced())
	})
}

func TestAKindThatBecomesAggregatedLosesItsTrust(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(gadget, "owner")
		child := r.Make(widget, "child", owner)
		r.start()
		r.aggregate()
		r.server.send(kube.WatchEvent{Type: watch.Deleted, Object: owner})
		assert.Equal(t, propagation.Present, r.ownerOf(child))
	})
}

func TestVersionsThatAreNotNumbers(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.aggregate()
		r.server.bend(bends{
			version: func(v string) string { return "etag-" + v },
			request: func(o *kube.WatchOptions) { o.Version = strings.TrimPrefix(o.Version, "etag-") },
		})
		owner, early := r.Make(widget, "owner"), r.Make(gadget, "early")
		r.start()
		r.SetFinalizers(early, "example.com/hold")
		assert.Equal(t, []string{"example.com/hold"}, r.seen(early).Finalizers)

		release := r.Lag(gadget)
		hidden := r.Make(gadget, "hidden", owner)
		r.SetFinalizers(early, "example.com/stale")
		r.SetFinalizers(early)
		r.await(owner, orphan)
		require.True(t, r.passed(owner))
		assert.True(t, r.holds(hidden))
		release()
		assert.Empty(t, r.seen(early).Finalizers)
		assert.Empty(t, r.broken())
	})
}

func TestOneUIDUnderTwoKindsIsFedByTheTrustedOne(t *testing.T) {
	for _, order := range []string{"aggregated first", "aggregated last"} {
		t.Run(order, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.aggregate()
				r.start()
				meta := memtest.Meta(widget, "twin")
				meta.UID = "shared"
				var stored, mirror graph.Object
				if order == "aggregated first" {
					mirror = r.Put(gadget, meta)
					require.True(t, r.holds(mirror))
					stored = r.Put(widget, meta)
				} else {
					stored = r.Put(widget, meta)
					require.True(t, r.holds(stored))
					mirror = r.Put(gadget, meta)
				}
				r.SetFinalizers(mirror)
				require.Equal(t, stored, r.seen(stored))

				child := r.Make(memtest.Pod, "child", mirror)
				require.Equal(t, propagation.Unknown, r.ownerOf(child))
				r.ask(mirror)
				require.Equal(t, propagation.Present, r.ownerOf(child))

				r.Remove(mirror, background)
				require.True(t, r.holds(stored))
				r.Remove(stored, background)
				r.ask(mirror)
				assert.Equal(t, propagation.Absent, r.ownerOf(child))
			})
		})
	}
}

func TestAListNeverBringsBackWhatTheWatchRemoved(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		r.start()
		release := r.Lag(gadget)
		removed, edited := r.Make(gadget, "removed", owner), r.Make(gadget, "edited", owner)
		arrive := make(chan struct{})
		r.server.bend(bends{listed: func(*kube.Page) { <-arrive }})
		r.await(owner, foreground)
		release()
		r.Remove(removed, background)
		r.SetFinalizers(edited, "example.com/hold")
		require.False(t, r.passed(owner))
		close(arrive)
		require.True(t, r.passed(owner))
		assert.False(t, r.holds(removed))
		assert.NotEmpty(t, r.seen(edited).Finalizers)
	})
}

func TestALateWatchDoesNotUndoAList(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		r.start()
		r.server.bend(bends{drops: func(kube.WatchEvent) bool { return true }})
		first := r.Make(gadget, "child", owner)
		r.SetFinalizers(first, "example.com/hold")
		r.await(owner, foreground)
		r.server.send(kube.WatchEvent{Type: watch.Added, Object: first})
		assert.NotEmpty(t, r.seen(first).Finalizers)
	})
}

func TestARelistComparesByUIDAndProvesNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		first := r.Make(gadget, "owner")
		child := r.Make(widget, "child", first)
		r.start()
		r.Break(gadget, errDown)
		r.Remove(first, background)
		second := r.Make(gadget, "owner")
		assert.Equal(t, propagation.Present, r.ownerOf(child))
		assert.Equal(t, []string{gadget.String()}, r.broken())

		r.Intercept(nil)
		pass(5 * time.Second)
		assert.Empty(t, r.broken())
		assert.True(t, r.holds(second))
		require.Equal(t, propagation.Unknown, r.ownerOf(child))
		r.ask(first)
		assert.Equal(t, propagation.Absent, r.ownerOf(child))
		assert.True(t, r.holds(second))
		assert.Equal(t, []string{"owner"}, r.announced())
	})
}

func TestAListThatExpiresBetweenPagesStartsAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var last graph.Object
		for i := range 1500 {
			last = r.Make(gadget, fmt.Sprintf("g%04d", i))
		}
		var once sync.Once
		r.Intercept(func(_ context.Context, request memtest.Request) error {
			if request.List.Continue != "" {
				once.Do(func() { r.Expire(gadget.GroupKind()) })
			}
			return nil
		})
		r.start()
		assert.True(t, r.holds(last))
		assert.Len(t, r.Requests("list", gadget), 4)
	})
}

func TestARestoredEtcdDropsTheGraphAndEveryProof(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		// The cluster's own versions only rise, so they start out far ahead.
		const ahead = "9000"
		r.server.bend(bends{
			version: func(v string) string { return fmt.Sprintf("%s%03s", ahead, v) },
			request: func(o *kube.WatchOptions) { o.Version = strings.TrimLeft(strings.TrimPrefix(o.Version, ahead), "0") },
		})
		owner, survivor := r.Make(memtest.Pod, "owner"), r.Make(gadget, "survivor")
		child := r.Make(widget, "child", owner)
		r.start()
		r.Remove(owner, background)
		require.Equal(t, propagation.Absent, r.ownerOf(child))

		r.server.bend(bends{})
		r.Expire(gadget.GroupKind())
		pass(time.Second)
		assert.Equal(t, propagation.Unknown, r.ownerOf(child))
		pass(10 * time.Second)
		assert.Equal(t, survivor, r.seen(survivor))
		assert.Empty(t, r.broken())
		assert.True(t, r.holds(r.Make(gadget, "later")))
	})
}

func TestAWatchThatEndsAtOnceIsNotSpunOn(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Intercept(func(_ context.Context, request memtest.Request) error {
			if request.Is("watch", gadget) {
				return kube.ErrInterrupted
			}
			return nil
		})
		r.start()
		made := r.Make(gadget, "made")
		pass(time.Minute)
		assert.True(t, r.holds(made), "lists stand in for the watch")
		assert.Less(t, len(r.Requests("watch", gadget)), 30)
	})
}
