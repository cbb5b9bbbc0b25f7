package collector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

func TestTheBreakerSavesARestoreThatFollowsTheDeletion(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		first, slow := r.many("child", 15, owner), r.Make(gadget, "slow", owner)
		r.SetFinalizers(slow, hold)
		r.startWith(breakAtTen)
		r.Remove(owner, background)
		require.Empty(t, r.Left(first...))
		restored := r.many("child", 15, owner)
		pass(time.Hour)
		assert.Len(t, r.Left(restored...), 15)
	})
}

func TestALaggingWatchDoesNotTripTheBreaker(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		top := r.Make(widget, "top")
		r.startWith(breakAtTen)
		catchUp := r.Lag(gadget)
		children := r.many("child", 15, r.Make(widget, "middle", top))
		r.Remove(top, background)
		pass(time.Second)
		catchUp()
		assert.Empty(t, r.Left(children...))
	})
}

func (r *rig) narrowBreaker(to annotations.Suspension) {
	to.Breaker = true
	meta, err := to.Record(annotations.ClusterRecords, annotations.BreakerRecord)
	require.NoError(r.t, err)
	r.Annotate(r.breakerRecords()[0], annotations.SuspensionKey, meta.Annotations[annotations.SuspensionKey])
}

func TestTheBreakerHoldsAndIsReleasedByNamespace(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.startWith(breakAtTen)
		garbage := r.dangling("a/garbage", 11)
		pass(10 * time.Second)
		data := r.dangling("b/data", 1)
		pass(time.Hour)
		elsewhere := r.dangling("c/stray", 1)
		pass(2 * time.Minute)
		assert.Empty(t, r.Left(elsewhere...))
		require.Equal(t, []string{"a", "b"}, r.breakerRecords()[0].Marks.Suspension.Namespaces)

		r.narrowBreaker(annotations.Suspension{Namespaces: []string{"b"}, Released: []string{"a"}})
		assert.Empty(t, r.Left(garbage...))
		pass(time.Hour)
		assert.NotEmpty(t, r.Left(data...))
		assert.Equal(t, []string{"b"}, r.breakerRecords()[0].Marks.Suspension.Namespaces)
	})
}

func TestWhatARepairDidNotSeeIsCountedAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.startWith(breakAtTen)
		late := r.dangling("late", 11)
		pass(time.Hour)
		r.narrowBreaker(annotations.Suspension{Namespaces: []string{}})
		pass(time.Hour)
		assert.Len(t, r.Left(late...), 11)
	})
}

func TestASmallRestoreIsHeldForALimitedTime(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.startWith(collector.Options{RestoreHold: time.Hour})
		restored := r.dangling("restored", 1)
		pass(30 * time.Second)
		namesake := r.Make(widget, "lost") // a restore may bring the owner last
		garbage := r.dangling("other/garbage", 1)
		pass(59 * time.Minute)
		assert.Empty(t, r.Left(garbage...))
		require.NotEmpty(t, r.Left(restored...))
		require.Equal(t, []string{"OwnerReplaced restored0"}, r.events())
		assert.Contains(t, r.Events()[0].Message, "gc repair -n shop")
		pass(time.Minute)
		assert.Empty(t, r.Left(restored...))

		catchUp := r.Lag(gadget)
		child := r.Make(gadget, "child", namesake)
		r.Remove(namesake, background)
		r.Make(widget, "lost")
		pass(time.Second)
		catchUp()
		assert.Empty(t, r.Left(child), "an owner that is seen to be replaced is an ordinary deletion")
	})
}

func TestAReleaseDoesNotCoverWhatArrivesAfterIt(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.startWith(breakAtTen)
		garbage := r.dangling("garbage", 11)
		record := r.breakerRecords()[0]
		pass(time.Minute)
		catchUp := r.Lag(memcluster.Lease)
		r.Remove(record, background)
		restored := r.dangling("restored", 11)
		pass(2 * time.Minute)
		catchUp()
		pass(time.Hour)
		assert.Empty(t, r.Left(garbage...))
		assert.Len(t, r.Left(restored...), 11)
	})
}
