package why

import (
	"context"
	"maps"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

// judge finds what else each fix would delete, and adds a precaution for the data among that.
func (x *explainer) judge(ctx context.Context, c *Cause) {
	for _, fix := range slices.Clone(c.Fixes) {
		ends := phrase.Unique(slices.Concat(fix.ends, x.pruners[fix.prunes]))
		going := x.goesWith(ctx, ends)
		if fix.skipsPruning {
			going = withinTrees(ends, going)
		}
		for _, n := range going {
			for _, precaution := range x.keepData(ctx, inventory.IDOf(n)) {
				c.add(precaution)
			}
		}
		named := setOf(ends)
		for _, n := range going {
			if n.Phase() == graph.Live && !named[n] {
				fix.Deletes = append(fix.Deletes, inventory.IDOf(n))
			}
		}
	}
}

// goesWith is all that a plan for the objects deletes. One that is orphaning goes on doing so.
func (x *explainer) goesWith(ctx context.Context, objects []graph.Node) (deleted []graph.Node) {
	byPolicy := map[plan.Policy][]graph.Node{}
	for _, n := range objects {
		// It goes alone. A plan would also play through the owners that wait for it, which along a chain is quadratic.
		if !n.HasDependents() && !inventory.IsContainer(n.Kind()) && x.gitops.App(ctx, n) == nil {
			deleted = append(deleted, n)
			continue
		}
		policy := plan.Background
		if n.Phase() == graph.Orphaning {
			policy = plan.Orphan
		}
		byPolicy[policy] = append(byPolicy[policy], n)
	}
	for _, policy := range slices.Sorted(maps.Keys(byPolicy)) {
		p, err := x.planner.Cascade(ctx, byPolicy[policy], policy)
		if err != nil {
			continue // the fix's risk still says in words what goes
		}
		for _, item := range p.Deleted {
			if n, ok := x.inv.NodeOf(item.ID); ok {
				deleted = append(deleted, n)
			}
		}
	}
	return phrase.Unique(deleted)
}

// withinTrees narrows a list to the owners, and what they own directly or not.
func withinTrees(owners, list []graph.Node) []graph.Node {
	owned := setOf(owners)
	for _, owner := range owners {
		for n := range owner.Descendants() {
			owned[n] = true
		}
	}
	return slices.DeleteFunc(list, func(n graph.Node) bool { return !owned[n] })
}

func setOf(nodes []graph.Node) map[graph.Node]bool {
	set := make(map[graph.Node]bool, len(nodes))
	for _, n := range nodes {
		set[n] = true
	}
	return set
}
