package collector_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

var breakAtTen = collector.Options{MaxDangling: 10}

// dangling makes objects whose owner is lost, as a restore does.
func (r *rig) dangling(prefix string, count int) []graph.Object {
	return r.many(prefix, count, graph.Object{Identity: graph.Identity{Kind: widget.GroupKind(), Name: "lost", UID: types.UID("lost-" + prefix)}})
}

func (r *rig) breakerRecords() []graph.Object {
	pass(time.Second)
	return r.Objects(memcluster.Lease.GroupKind())
}

func TestTheBreakerSavesARestore(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.startWith(breakAtTen)
		restored := r.dangling("first", 6)
		pass(50 * time.Second)
		require.False(t, r.gc.Status().BreakerTripped)
		restored = append(restored, r.dangling("second", 5)...)
		pass(time.Hour)
		require.Len(t, r.Left(restored...), 11, "not even the first are lost")
		assert.True(t, r.gc.Status().BreakerTripped)
		assert.Equal(t, []string{"BreakerTripped cascadegc-breaker"}, r.events())
		assert.Contains(t, r.stuck()["first0"], "the breaker is tripped")

		owner := r.Make(widget, "owner")
		ordinary := r.many("ordinary", 50, owner)
		r.Remove(owner, background)
		require.Empty(t, r.Left(ordinary...))

		r.start() // even one that has no breaker of its own
		pass(time.Hour)
		r.startWith(breakAtTen)
		pass(time.Hour)
		require.Len(t, r.Left(restored...), 11)
		assert.True(t, r.gc.Status().BreakerTripped)

		r.Remove(r.breakerRecords()[0], background)
		assert.Empty(t, r.Left(restored...))
		assert.Empty(t, r.breakerRecords(), "what was accepted does not trip it again")

		again := r.dangling("again", 11)
		pass(time.Hour)
		assert.Len(t, r.Left(again...), 11)
	})
}

func TestBelowTheLimitObjectsGoAfterAMinute(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.startWith(breakAtTen)
		for _, batch := range []string{"a", "b", "c"} {
			few := r.dangling(batch, 10)
			pass(59 * time.Second)
			require.Len(t, r.Left(few...), 10)
			pass(3 * time.Second)
			require.Empty(t, r.Left(few...))
		}
		assert.Empty(t, r.breakerRecords())
	})
}

func TestTheBreakerHoldsThoughItCannotBeRecorded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		restored := r.dangling("restored", 11)
		r.Intercept(func(_ context.Context, request memtest.Request) error {
			if request.Verb == "create" {
				return errWebhook
			}
			return nil
		})
		r.startWith(collector.Options{MaxDangling: 10, Standby: true})
		resign := r.lead()
		pass(time.Hour)
		assert.True(t, r.gc.Status().BreakerTripped)
		resign()
		r.lead()
		pass(time.Minute)
		require.Len(t, r.Left(restored...), 11)
		r.Intercept(nil)
		assert.Len(t, r.breakerRecords(), 1)
	})
}

// A standby may have known of the references for longer than their quarantine.
func TestTheBreakerHoldsWhatGatheredDuringStandby(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.startWith(collector.Options{MaxDangling: 10, Standby: true})
		restored := append(r.dangling("a", 6), r.dangling("b", 6)...)
		pass(time.Hour)
		r.lead()
		pass(time.Hour)
		assert.Len(t, r.Left(restored...), 12)
	})
}

func TestATenantsBreakerIsRecordedInItsOwnNamespaces(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		restored := r.dangling("a/restored", 11)
		r.startWith(collector.Options{MaxDangling: 10, Namespaces: []string{"a", "b"}})
		records := r.breakerRecords()
		require.Len(t, records, 1, "nothing dangles in the other")
		r.dangling("b/late", 1)
		records = r.breakerRecords()
		require.Len(t, records, 2)
		assert.Equal(t, []string{"a", "b"}, []string{records[0].Namespace, records[1].Namespace})
		pass(time.Hour)
		r.Remove(records[1], background)
		require.Len(t, r.Left(restored...), 11)
		r.Remove(records[0], background)
		assert.Empty(t, r.Left(restored...))
	})
}

func TestATrippedBreakerLetsAnEarlierForegroundDeletionEnd(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.dangling("restored", 11)
		root := r.Make(widget, "root")
		leaves := r.many("leaf", 50, r.Make(widget, "middle", root))
		r.Remove(root, foreground)
		r.startWith(breakAtTen)
		assert.Empty(t, r.Left(append(leaves, root)...))
	})
}
