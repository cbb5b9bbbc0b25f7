//go:build go1.25

package informers_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

// pinnedLists says for each list of a kind, after the first, whether it named a version.
func (r *rig) pinnedLists(kind memcluster.Kind) (pinned []bool) {
	for _, list := range r.Requests("list", kind)[1:] {
		pinned = append(pinned, list.List.NotOlderThan != "")
	}
	return pinned
}

// requireFound checks that a round finds a dependent that the kind's watch holds back.
func (r *rig) requireFound(kind memcluster.Kind, name string) {
	r.t.Helper()
	owner := r.Make(widget, name)
	hidden := r.Make(kind, name, owner)
	require.False(r.t, r.holds(hidden))
	r.await(owner, orphan)
	pass(500 * time.Millisecond)
	require.True(r.t, r.passed(owner))
	require.True(r.t, r.holds(hidden))
}

func TestOnlyCustomKindsAreListedAtThePin(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		aggregated := memcluster.NamespacedKind("shadowed.example.com/v1", "Shadow")
		require.NoError(t, r.Define(custom))
		require.NoError(t, r.Define(aggregated))
		r.Make(memtest.APIService, "v1."+aggregated.Group)
		r.start()
		r.Lag(custom)
		r.requireFound(custom, "first")
		r.requireFound(custom, "second") // which the first round's pin would miss
		assert.Equal(t, []bool{true, true}, r.pinnedLists(custom))
		assert.Equal(t, []bool{false, false}, r.pinnedLists(memtest.Pod))
		assert.Equal(t, []bool{false, false}, r.pinnedLists(aggregated))
	})
}

func TestARoundDoesNotWaitLongForItsPin(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.Define(custom))
		r.start()
		r.Lag(custom)
		r.requireFound(custom, "first")
		r.Intercept(func(_ context.Context, request memtest.Request) error {
			if request.Resource == kube.CRDs {
				<-time.After(100 * time.Millisecond)
			}
			return nil
		})
		r.requireFound(custom, "second")
		assert.Equal(t, []bool{true, false}, r.pinnedLists(custom))
	})
}

func TestAServerThatCannotListAtAPinIsAskedOnceAnHour(t *testing.T) {
	for name, answer := range map[string]func(context.Context) error{
		"it waits": func(ctx context.Context) error {
			kube.Sleep(ctx, 3*time.Second)
			return ctx.Err()
		},
		"the version is too new": func(context.Context) error { return apierrors.NewTimeoutError("too large", 1) },
		"it refuses":             func(context.Context) error { return apierrors.NewBadRequest("no such option") },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				require.NoError(t, r.Define(custom))
				r.start()
				r.Lag(custom)
				r.Intercept(func(ctx context.Context, request memtest.Request) error {
					if request.List.NotOlderThan != "" {
						return answer(ctx)
					}
					return nil
				})
				r.requireFound(custom, "first")
				r.requireFound(custom, "second")
				assert.Equal(t, []bool{true, false, false}, r.pinnedLists(custom))
				assert.Empty(t, r.broken())

				r.Intercept(nil)
				pass(time.Hour)
				r.requireFound(custom, "third")
				assert.True(t, r.pinnedLists(custom)[3])
			})
		})
	}
}

func TestOneSlowKindDoesNotEndThePins(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		slow := memcluster.NamespacedKind("example.com/v1", "Snail")
		require.NoError(t, r.Define(custom))
		require.NoError(t, r.Define(slow))
		r.start()
		r.Lag(slow)
		r.Intercept(func(ctx context.Context, request memtest.Request) error {
			if request.Is("list", slow) && request.List.NotOlderThan != "" {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		r.requireFound(slow, "first")
		r.requireFound(slow, "second")
		assert.Equal(t, []bool{true, true}, r.pinnedLists(custom))
	})
}

func TestAKindWhoseVersionsAreAheadIsNotListedAtThePin(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Make(memcluster.Kind{Resource: kube.CRDs}, gadget.String())
		r.server.bend(bends{
			version: func(v string) string { return "1000" + v },
			request: func(options *kube.WatchOptions) { options.Version = options.Version[len("1000"):] },
		})
		r.start()
		r.Lag(gadget)
		r.requireFound(gadget, "first")
		assert.Equal(t, []bool{false}, r.pinnedLists(gadget))
	})
}

func TestABurstOfOwnersSharesOneSetOfLists(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for i := range 300 {
			require.NoError(t, r.Define(memcluster.NamespacedKind("example.com/v1", fmt.Sprintf("Kind%dx", i))))
		}
		r.start()
		r.Intercept(func(context.Context, memtest.Request) error { <-time.After(10 * time.Millisecond); return nil })
		for i := range 30 {
			r.await(r.Make(widget, fmt.Sprintf("ns%d/owner", i)), foreground)
			pass(2 * time.Millisecond)
		}
		pass(time.Second)
		assert.Len(t, r.resultsOf("owner"), 30)
		assert.Len(t, r.Requests("list", gadget), 1+1, "its first list, and one for all")
	})
}
