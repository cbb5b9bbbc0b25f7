package informers_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func TestTheBarrierFindsWhatWatchesHide(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		r.start()
		r.Lag(gadget)
		r.Lag(memcluster.Kind{Resource: kube.CRDs})
		require.NoError(t, r.Define(custom))
		lagging, ofNewKind := r.Make(gadget, "lagging", owner), r.Make(custom, "new", owner)
		require.False(t, r.holds(lagging) || r.holds(ofNewKind))
		r.await(owner, orphan)
		require.True(t, r.passed(owner))
		assert.True(t, r.holds(lagging))
		assert.True(t, r.holds(ofNewKind))
		assert.Equal(t, "shop", r.Requests("list", gadget)[1].Namespace)
		assert.Len(t, r.Requests("list", memcluster.Namespace), 1, "a cluster-scoped kind cannot hold its dependents")
	})
}

func TestAReadThatWasSentEarlierDoesNotCount(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		first, second := r.Make(widget, "first"), r.Make(widget, "other/second")
		r.start()
		r.Lag(gadget)
		arrive := make(chan struct{})
		defer close(arrive)
		r.server.bend(bends{listed: func(*kube.Page) { <-arrive }})
		r.await(first, orphan)
		pass(time.Millisecond)
		child := r.Make(gadget, "other/child", second)
		r.await(second, orphan)
		pass(time.Millisecond)
		arrive <- struct{}{}
		require.True(t, r.passed(first))
		require.False(t, r.passed(second))
		arrive <- struct{}{}
		require.True(t, r.passed(second))
		assert.True(t, r.holds(child))
	})
}

func TestALargeKindIsCaughtUpOrElseListed(t *testing.T) {
	for name, c := range map[string]struct {
		drops  func(kube.WatchEvent) bool
		limits []int
	}{
		"with bookmarks": {nil, []int{1}},
		"without":        {func(e kube.WatchEvent) bool { return e.Type == watch.Bookmark }, []int{1, 20_000}}, // a large kind has large pages
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				for i := range 5500 {
					r.Make(gadget, fmt.Sprint("g", i))
				}
				first, second := r.Make(widget, "first"), r.Make(widget, "second")
				r.server.bend(bends{listed: func(page *kube.Page) { page.Remaining *= 100 }})
				r.start()
				r.await(first, orphan)
				pass(5 * time.Second)
				require.True(t, r.passed(first))

				r.server.bend(bends{drops: func(kube.WatchEvent) bool { return true }})
				hidden := r.Make(gadget, "hidden", second)
				require.False(t, r.holds(hidden))
				r.server.bend(bends{drops: c.drops, listed: func(page *kube.Page) { page.Remaining *= 100 }})
				before := len(r.Requests("list", gadget))
				r.await(second, orphan)
				pass(5 * time.Second)
				require.True(t, r.passed(second))
				assert.True(t, r.holds(hidden))
				var limits []int
				for _, list := range r.Requests("list", gadget)[before:] {
					limits = append(limits, list.List.Limit)
				}
				assert.Equal(t, c.limits, limits)
				assert.Len(t, r.resultsOf("second"), 1, "a kind that is catching up is not broken")
				assert.True(t, r.holds(r.Make(gadget, "later")), "the long watch is back")
			})
		})
	}
}

func TestAKindIsListedWhileThatIsQuickerThanABookmark(t *testing.T) {
	for perPage, limits := range map[time.Duration][]int{time.Millisecond: {1000, 1000, 1000}, time.Second: {1}} {
		withRig(t, func(t *testing.T, r *rig) {
			for i := range 2500 {
				r.Make(gadget, fmt.Sprint("g", i))
			}
			first, second := r.Make(widget, "first"), r.Make(widget, "second")
			r.start()
			r.server.bend(bends{listed: func(*kube.Page) { <-time.After(perPage) }})
			r.await(first, orphan)
			pass(10 * time.Second)
			before := len(r.Requests("list", gadget))
			r.await(second, orphan)
			pass(10 * time.Second)
			require.True(t, r.passed(second))
			var asked []int
			for _, list := range r.Requests("list", gadget)[before:] {
				asked = append(asked, list.List.Limit)
			}
			assert.Equal(t, limits, asked, perPage)
		})
	}
}

func TestOwnersThatComeDuringARoundCostAtMostOneMore(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var kinds []memcluster.Kind
		for i := range 300 {
			kinds = append(kinds, memcluster.NamespacedKind("example.com/v1", fmt.Sprintf("Kind%dx", i)))
			require.NoError(t, r.Define(kinds[i]))
		}
		var owners []graph.Object
		for i := range 50 {
			owners = append(owners, r.Make(widget, fmt.Sprintf("ns%d/owner", i)))
		}
		r.start()
		r.Intercept(func(context.Context, memtest.Request) error { <-time.After(50 * time.Millisecond); return nil })
		for _, owner := range owners {
			r.await(owner, foreground)
			pass(2 * time.Millisecond)
		}
		pass(time.Second)
		for _, owner := range owners {
			require.True(t, r.passed(owner))
		}
		for _, kind := range kinds {
			require.LessOrEqual(t, len(r.Requests("list", kind)), 1+2, "its first list, and two rounds")
		}
	})
}

func TestTheBarriersLoadIsBounded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var kinds []memcluster.Kind
		for i := range 20 {
			kinds = append(kinds, memcluster.NamespacedKind("example.com/v1", fmt.Sprintf("Kind%c", 'A'+i)))
			require.NoError(t, r.Define(kinds[i]))
		}
		var owners []graph.Object
		for i := range 500 {
			owners = append(owners, r.Make(widget, fmt.Sprintf("ns%d/owner", i)))
		}
		r.start()
		for _, owner := range owners { // over five seconds
			r.await(owner, foreground)
			pass(10 * time.Millisecond)
		}
		pass(time.Second)
		for _, owner := range owners {
			require.True(t, r.passed(owner))
		}
		lists := 0
		for _, kind := range kinds {
			lists += len(r.Requests("list", kind))
		}
		assert.Less(t, lists, 1000+6*100, "a burst of a thousand reads, and then a hundred a second")
	})
}

func TestABrokenKindIsPaidForOnce(t *testing.T) {
	for name, fail := range map[string]func(context.Context) error{
		"failing": func(context.Context) error { return errDown },
		"hanging": func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, 35*time.Second)
			defer cancel()
			<-ctx.Done()
			return ctx.Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				first, second, orphaning := r.Make(widget, "first"), r.Make(widget, "second"), r.Make(widget, "orphaning")
				r.start()
				r.Intercept(func(ctx context.Context, request memtest.Request) error {
					if request.Is("list", gadget) {
						return fail(ctx)
					}
					return nil
				})
				r.await(first, foreground)
				r.await(orphaning, orphan)
				pass(29 * time.Second)
				require.False(t, r.passed(first))
				pass(2 * time.Second)
				require.True(t, r.passed(first))
				require.Len(t, r.resultsOf("first"), 2, "once for the wait, and once for its end")
				assert.Equal(t, []string{gadget.String()}, resources(r.resultsOf("first")[1].Broken))

				pass(5 * time.Minute)
				r.await(second, foreground)
				pass(2500 * time.Millisecond)
				assert.True(t, r.passed(second))
				require.False(t, r.passed(orphaning))
				r.Intercept(nil)
				pass(time.Minute)
				assert.True(t, r.passed(orphaning))
			})
		})
	}
}

func TestAChangeOfPolicyNeedsANewRound(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		r.start()
		r.Break(gadget, errDown)
		r.await(owner, foreground)
		r.await(owner, orphan)
		pass(time.Minute)
		assert.False(t, r.passed(owner), "the foreground wait has run out, and does not count")
	})
}

func TestSyncShowsDeletionsToo(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		removed := r.Make(gadget, "removed")
		r.start()
		release := r.Lag(gadget)
		r.Remove(removed, background)
		made := r.Make(gadget, "made")
		require.NoError(t, r.in.Sync(t.Context()))
		assert.False(t, r.holds(removed))
		assert.True(t, r.holds(made))
		release()
		assert.Equal(t, []string{"removed"}, r.announced())
	})
}
