package why

import (
	"context"
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/propagation"
)

func (x *explainer) examineTerminating(ctx context.Context, n graph.Node) (string, []graph.Node) {
	o := n.Object()
	var reasons []string
	var next []graph.Node
	if n.Phase().Cascading() {
		reason, dependents := x.examineCascade(ctx, n)
		reasons, next = append(reasons, reason), dependents
		x.madeAgain(ctx, n, dependents)
	}
	if inventory.IsContainer(o.Kind) {
		reason, contents := x.examineContainer(ctx, n)
		reasons, next = append(reasons, reason), append(next, contents...)
	}
	for _, finalizer := range inventory.ForeignFinalizers(o) {
		reason, holders := x.finalizer(ctx, n, finalizer)
		reasons = append(reasons, reason)
		next = append(next, holders...)
	}
	if o.Grace > 0 || len(reasons) == 0 {
		reasons = append(reasons, x.grace(ctx, n))
	}
	return "terminating: " + strings.Join(reasons, "; "), phrase.Unique(next)
}

func (x *explainer) examineCascade(ctx context.Context, n graph.Node) (string, []graph.Node) {
	step := x.ownerStep(n)
	switch {
	case step.Hold != propagation.NotHeld:
		x.guarded(n, step.Hold, step.Record)
		return step.Reason(), nil
	case step.Action != propagation.None:
		x.overdue(ctx, n, step)
		return step.Reason(), nil
	}
	var awaited []graph.Node
	for e := range n.Attached() {
		if n.Phase() == graph.Orphaning || e.Blocking() || !e.Tried() {
			awaited = append(awaited, e.Dependent())
		}
	}
	slices.SortFunc(awaited, inventory.Compare)
	awaited = slices.Compact(awaited)
	switch {
	case len(awaited) == 0: // a wind-down, or a reference that is not settled
		for e := range n.Dependents() {
			awaited = append(awaited, e.Dependent())
		}
		for e := range n.Mismatches() {
			awaited = append(awaited, e.Dependent())
		}
		return step.Reason(), awaited
	case n.Phase() == graph.Orphaning:
		return "it has yet to free " + phrase.Count(len(awaited), "dependent"), x.unfreed(ctx, awaited)
	}
	return "it waits in the foreground for " + phrase.Count(len(awaited), "dependent"), awaited
}

// unfreed blames what keeps terminating dependents from being orphaned, since
// their own deletion is beside the point, and returns the others.
func (x *explainer) unfreed(ctx context.Context, dependents []graph.Node) []graph.Node {
	return slices.DeleteFunc(dependents, func(n graph.Node) bool {
		if n.Phase() == graph.Live {
			return false
		}
		if step := x.rules.AsDependent(n, x.inv.Now); step.Hold != propagation.NotHeld {
			x.guarded(n, step.Hold, step.Record)
		} else {
			x.overdue(ctx, n, step)
		}
		return true
	})
}
