package collector_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func TestNewNamesABadOption(t *testing.T) {
	for want, options := range map[string]collector.Options{
		"workers is negative":         {Workers: -1},
		"not -1":                      {MaxQPS: -1},
		"not NaN":                     {MaxQPS: math.NaN()},
		"breaker's limit":             {MaxDangling: -1},
		"grace period is negative":    {MinGrace: -time.Second},
		"is below the shortest":       {MinGrace: time.Minute, MaxGrace: time.Second},
		"barrier timeout is negative": {BarrierTimeout: -time.Second},
		`"orphan" cannot be forced`:   {ForceFinalizers: []string{"orphan"}},
		`"a b" is not a finalizer's`:  {ForceFinalizers: []string{"a b"}},
		`cannot ignore "*"`:           {IgnoreResources: []string{"*"}},
		`"" is not a namespace's`:     {Namespaces: []string{""}},
	} {
		_, err := collector.New(memcluster.New().Config(), options)
		assert.ErrorContains(t, err, want)
	}
	_, err := collector.New(nil, collector.Options{})
	assert.ErrorContains(t, err, "no client configuration")
	_, err = collector.New(memcluster.New().Config(), collector.Options{MinGrace: 2 * time.Hour})
	assert.NoError(t, err, "the default of MaxGrace gives way")
}

func TestACollectorRunsOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start()
		assert.ErrorContains(t, r.gc.Run(t.Context()), "already been run")
	})
}

func TestAStandbyOnlyWatchesUntilItLeads(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.startWith(collector.Options{Standby: true})
		for _, term := range []string{"first", "second"} {
			owner, waiting := r.Make(widget, term), r.Make(widget, term+"-waiting")
			child, blocker := r.Make(gadget, term, owner), r.Make(gadget, term+"-blocker", waiting)
			lists, lines := len(r.Requests("list", gadget)), len(r.story())
			r.Remove(owner, background)
			r.Remove(waiting, foreground)
			pass(time.Minute)
			require.Len(t, r.Left(child, waiting, blocker), 3)
			assert.Len(t, r.Requests("list", gadget), lists)
			assert.Len(t, r.story(), lines)
			assert.False(t, r.gc.Status().Leading)

			resign := r.lead()
			assert.Empty(t, r.Left(child, waiting, blocker))
			assert.True(t, r.gc.Status().Leading)
			resign()
		}
	})
}

func TestAWriteThatResigningCutOffIsMadeInTheNextTerm(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		child := r.Make(gadget, "child", owner)
		r.startWith(collector.Options{Standby: true})
		r.Intercept(func(ctx context.Context, request memtest.Request) error {
			if request.Verb == "delete" {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		resign := r.lead()
		r.Remove(owner, foreground)
		require.Len(t, r.Requests("delete", gadget), 1)
		resign()
		r.Intercept(nil)
		r.lead()
		assert.Empty(t, r.Left(owner, child))
	})
}

func TestObserveDecidesAndWritesNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		gone, waiting, orphaning := r.Make(widget, "gone"), r.Make(widget, "waiting"), r.Make(widget, "orphaning")
		r.Make(gadget, "a", gone)
		r.Make(gadget, "b", waiting)
		r.Make(gadget, "c", orphaning)
		namespace := r.Make(memcluster.Namespace, "old")
		r.Make(gadget, "old/d")
		r.RecordDeletion(waiting, annotations.Deletion{ID: "1"})
		r.startWith(collector.Options{Observe: true})
		r.OnChange(func(change memcluster.Change) { assert.Empty(t, change.Actor, "it wrote to %s", change.Object) })
		r.Remove(gone, background)
		r.Remove(waiting, foreground)
		r.Remove(orphaning, orphan)
		r.Remove(namespace, background)
		require.NoError(t, r.settle())
		pass(10 * time.Minute)

		assert.Subset(t, r.story(), []string{"gone gone", "delete a", "delete b", "drop references c", "delete d"})
		for _, record := range r.recorded(collector.Stepped) {
			assert.True(t, record.Observed)
		}
		assert.Less(t, len(r.story()), 12, "it does not repeat itself without end")
		assert.Empty(t, r.events())
		assert.Contains(t, r.stuck()["a"], "only observes")
	})
}

func TestSettleSeesPastALaggingWatch(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start()
		r.Lag(widget)
		r.Lag(gadget)
		owner := r.Make(widget, "owner")
		child := r.Make(gadget, "child", owner)
		grandchild, held := r.Make(widget, "grandchild", child), r.Make(widget, "held", child)
		r.SetFinalizers(held, hold)
		r.Remove(owner, background)
		require.NoError(t, r.settle())
		assert.Equal(t, []string{"held"}, r.Left(child, grandchild, held))
		assert.Equal(t, map[string]string{"held": "it is held by " + hold}, r.stuck())
	})
}

func TestSettleAndStuckSayWhatIsLeft(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner, orphaning := r.Make(widget, "owner"), r.Make(widget, "orphaning")
		r.Make(gadget, "child", owner)
		r.start()
		r.onDelete(func(memtest.Request) error { return errWebhook })
		r.Remove(owner, foreground)
		err := r.settle()
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, "Widget.example.com shop/owner: it is blocked by Gadget.parts.example.com shop/child")
		assert.ErrorContains(t, err, "the step to delete fails: the webhook is down")

		r.Break(memtest.Pod, errWebhook)
		r.Remove(orphaning, orphan)
		assert.ErrorContains(t, r.settle(), "cannot read pods: the webhook is down")
		assert.Len(t, r.stuck(), 1)
		assert.Contains(t, r.stuck()["orphaning"], "--ignore-resource='pods'")
		assert.Contains(t, r.events(), "OrphanWaiting orphaning")
	})
}
