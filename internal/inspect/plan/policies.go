package plan

import (
	"context"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// EachPolicy is [Planner.Make] for each of [Policies]. Where the policy makes
// no difference, as for most objects, it gives the first plan three times.
func (pl *Planner) EachPolicy(ctx context.Context, targets []graph.Node) (plans []*Plan, _ error) {
	for _, policy := range Policies() {
		if len(plans) > 0 && len(targets) == 1 && pl.endsAtOnce(targets[0], plans[0]) {
			plans = append(plans, plans[0])
			continue
		}
		p, err := pl.Make(ctx, targets, policy)
		if err != nil {
			return nil, err
		}
		plans = append(plans, p)
	}
	return plans, nil
}

// endsAtOnce reports whether a policy's finalizer would have nothing to act on, and nothing to delay its removal.
func (pl *Planner) endsAtOnce(n graph.Node, background *Plan) bool {
	for range n.Mismatches() {
		return false
	}
	_, suspended := propagation.SuspensionOf(n, pl.inv.Now)
	alone := len(background.Deleted) == 1 && len(background.Orphaned)+len(background.Kept)+len(background.Blocked) == 0
	return alone && !suspended && !n.HasDependents() && n.Phase() == graph.Live && len(pl.inv.Outages(false)) == 0
}

// Work counts the objects, or their references if those are more, that all plans so far have had to copy.
func (pl *Planner) Work() int { return pl.work }
