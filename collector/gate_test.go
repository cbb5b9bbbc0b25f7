package collector_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

var errForbidden = apierrors.NewForbidden(memcluster.Lease.GroupResource(), "", errWebhook)

func TestASuspensionOutlastsA403(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		child := r.Make(gadget, "child", owner)
		r.startWith(collector.Options{IgnoreForbidden: true})
		r.suspend("shop", annotations.Suspension{})
		r.Remove(owner, background)
		r.Break(memcluster.Lease, errForbidden)
		pass(time.Hour)
		require.NotEmpty(t, r.Left(child))
		r.startWith(collector.Options{IgnoreForbidden: true})
		pass(time.Hour)
		assert.NotEmpty(t, r.Left(child), "also in a collector that starts meanwhile")
	})
}

func TestALaggingWatchDoesNotDelayASuspension(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		child := r.Make(gadget, "child", owner)
		r.start()
		r.Lag(memcluster.Lease)
		record := r.suspend("shop", annotations.Suspension{})
		pass(time.Second)
		r.Remove(owner, background)
		pass(time.Hour)
		require.NotEmpty(t, r.Left(child))
		r.Remove(record, background)
		pass(2 * time.Minute)
		assert.Empty(t, r.Left(child))
	})
}

func TestNoWriteWaitsForTheRateLimitAfterItsGuards(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		children := r.many("child", 200, owner)
		r.startWith(collector.Options{MaxQPS: 5})
		pass(time.Minute)
		r.Remove(owner, background)
		pass(3 * time.Second)
		r.suspend("shop", annotations.Suspension{})
		left := r.Left(children...)
		require.Less(t, len(left), 200)
		pass(time.Minute)
		assert.Equal(t, left, r.Left(children...))
	})
}

func TestASuspensionIsAcknowledgedWhenNoWriteIsInFlight(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		r.many("child", 3, owner)
		r.onDelete(func(memtest.Request) error { <-time.After(10 * time.Second); return nil })
		r.start()
		r.Remove(owner, background)
		pass(time.Second)
		record := r.suspend("shop", annotations.Suspension{ID: "1"})
		pass(8 * time.Second)
		require.False(t, r.now(record).Marks.Suspension.Acknowledged)
		pass(2 * time.Second)
		assert.True(t, r.now(record).Marks.Suspension.Acknowledged)
	})
}

func TestACollectorForOneNamespaceObeysTheClustersHolds(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		child := r.dangling("child", 1)[0]
		record := r.suspend(annotations.ClusterRecords, annotations.Suspension{ID: "1"})
		r.startWith(collector.Options{Namespaces: []string{"shop"}})
		pass(time.Hour)
		require.NotEmpty(t, r.Left(child))
		assert.False(t, r.now(record).Marks.Suspension.Acknowledged, "it cannot speak for the whole cluster")
		r.Remove(record, background)
		pass(2 * time.Minute)
		assert.Empty(t, r.Left(child))
	})
}

func TestALeaderWhoseLeaseMayHaveRunOutTakesNoStep(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		child := r.Make(gadget, "child", owner)
		var until atomic.Pointer[time.Time]
		until.Store(ptr.To(time.Now().Add(time.Second)))
		r.startWith(collector.Options{LeadsUntil: func() time.Time { return *until.Load() }})
		pass(time.Second)
		r.Remove(owner, background)
		pass(time.Minute)
		require.NotEmpty(t, r.Left(child))
		assert.Empty(t, r.story(), "what it sees is for the leader to record")
		assert.Empty(t, r.events())
		assert.Contains(t, r.stuck()["child"], "has not been renewed")

		until.Store(ptr.To(time.Now().Add(time.Hour)))
		pass(2 * time.Second)
		assert.Empty(t, r.Left(child))
	})
}

func TestADeletionEndsHoweverManyOwnersAnObjectHas(t *testing.T) {
	for _, c := range []struct {
		owners  int
		qps     float64
		latency time.Duration
	}{{60, 20, 0}, {300, 0, 100 * time.Millisecond}, {3, 0, 1500 * time.Millisecond}} {
		for _, policy := range []metav1.DeletionPropagation{foreground, orphan} {
			t.Run(fmt.Sprint(c, policy), func(t *testing.T) {
				withRig(t, func(t *testing.T, r *rig) {
					top := r.Make(widget, "top")
					owners := r.many("middle", c.owners, top)
					if policy == orphan {
						top = owners[0]
					}
					leaf := r.Make(widget, "leaf", owners...)
					r.Intercept(func(context.Context, memtest.Request) error { <-time.After(c.latency); return nil })
					r.startWith(collector.Options{MaxQPS: c.qps})
					pass(time.Minute)
					r.Remove(top, policy)
					pass(time.Minute)
					assert.Empty(t, r.Left(top))
					assert.Equal(t, policy == orphan, len(r.Left(leaf)) == 1)
					r.Intercept(nil)
				})
			})
		}
	}
}

func TestAReferenceMayNameItsKindInLowerCase(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		deleted, orphaning := r.Make(widget, "deleted"), r.Make(widget, "orphaning")
		lower := func(o graph.Object) graph.Object { o.Kind.Kind = "widget"; return o }
		goes, stays := r.Make(gadget, "goes", lower(deleted)), r.Make(gadget, "stays", lower(orphaning))
		lost := lower(deleted)
		lost.UID = "lost"
		garbage := r.Make(gadget, "garbage", lost)
		r.start()
		require.Equal(t, []string{"goes", "stays"}, r.Left(goes, stays, garbage))
		r.Remove(deleted, foreground)
		r.Remove(orphaning, orphan)
		require.NoError(t, r.settle())
		assert.Equal(t, []string{"stays"}, r.Left(deleted, orphaning, goes, stays))
		assert.Empty(t, r.now(stays).Owners)
	})
}

func TestANewLeaderAcknowledgesAnEarlierSuspension(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.startWith(collector.Options{Standby: true})
		record := r.suspend("shop", annotations.Suspension{ID: "1"})
		pass(time.Minute)
		require.False(t, r.now(record).Marks.Suspension.Acknowledged)
		r.lead()
		assert.True(t, r.now(record).Marks.Suspension.Acknowledged)
	})
}
