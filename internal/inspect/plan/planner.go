package plan

import (
	"context"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/gitops"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// Planner previews deletions in one inventory, and leaves its graph as it is. What it reads and
// indexes for one plan serves the next. It is not safe for concurrent use.
type Planner struct {
	inv    *inventory.Inventory
	uses   *uses.Index
	gitops *gitops.Index

	released map[bool]map[string][]released // by whether they are namespaced, and by their release's namespace
	crowds   map[graph.Node]*crowd
	steady   map[graph.Node]bool
	work     int
	spare    *graph.Graph // the copy that the last plan was made in
}

// NewPlanner reads nothing yet. The inventory of a dump needs its details.
func NewPlanner(inv *inventory.Inventory) *Planner {
	return &Planner{
		inv: inv, uses: uses.New(inv), gitops: gitops.New(inv), released: map[bool]map[string][]released{},
		crowds: map[graph.Node]*crowd{}, steady: map[graph.Node]bool{},
	}
}

// Make is [Planner.Make] for a single plan.
func Make(ctx context.Context, inv *inventory.Inventory, targets []graph.Node, policy Policy) (*Plan, error) {
	return NewPlanner(inv).Make(ctx, targets, policy)
}

// Make previews one DELETE of each target. For a target that is terminating, that is what
// follows once its finalizers are served.
func (pl *Planner) Make(ctx context.Context, targets []graph.Node, policy Policy) (*Plan, error) {
	p, s, err := pl.simulate(ctx, targets, policy)
	if err != nil {
		return nil, err
	}
	newForecast(pl, s, p).addEffects(ctx)
	pl.spare = s.g
	return p, ctx.Err()
}

func (pl *Planner) emptyGraph() *graph.Graph {
	g := pl.spare
	if g == nil {
		return inventory.NewGraph(pl.inv.Now)
	}
	pl.spare = nil
	g.Reset()
	return g
}

// Cascade is Make without the effects, and so costs less.
func (pl *Planner) Cascade(ctx context.Context, targets []graph.Node, policy Policy) (*Plan, error) {
	p, _, err := pl.simulate(ctx, targets, policy)
	return p, err
}

func (pl *Planner) simulate(ctx context.Context, targets []graph.Node, policy Policy) (*Plan, *simulation, error) {
	s := pl.newSimulation(ctx, targets, nil)
	if err := s.run(targets, policy); err != nil {
		return nil, nil, err
	}
	p := s.plan()
	p.Policy = policy
	for _, n := range targets {
		p.Targets = append(p.Targets, inventory.IDOf(n))
	}
	return p, s, ctx.Err()
}
