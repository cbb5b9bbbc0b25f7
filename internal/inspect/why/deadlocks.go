package why

import (
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// ownerStep is the rules' step for an object that waits for its dependents. The rules search for a
// deadlock anew from each object, which along a chain is quadratic. So they are asked once for each deadlock.
func (x *explainer) ownerStep(n graph.Node) propagation.Step {
	if n.Phase() != graph.Waiting || n.Blockers() == 0 {
		return x.rules.AsOwner(n, x.inv.Now)
	}
	if x.deadlocks == nil {
		x.deadlocks = map[graph.Node]*propagation.Step{}
		for _, members := range closedCycles(x.inv.Graph) {
			step := x.rules.AsOwner(members[0], x.inv.Now)
			for _, member := range members {
				x.deadlocks[member] = &step
			}
		}
	}
	if step := x.deadlocks[n]; step != nil {
		return *step
	}
	if n.Marks().Deletion.WindsDown() {
		return x.rules.AsOwner(n, x.inv.Now)
	}
	return propagation.Step{}
}

// closedCycles lists the sets of waiting objects that block one another, and that nothing else blocks.
func closedCycles(g *graph.Graph) (closed [][]graph.Node) {
	waits := graph.New()
	for n := range g.Nodes() {
		if n.Phase() != graph.Waiting {
			continue
		}
		o := graph.Object{Identity: n.Identity()}
		for e := range n.Owners() {
			if owner, ok := e.Owner(); ok && e.Blocking() {
				o.Owners = append(o.Owners, graph.Reference{Kind: owner.Kind(), Name: owner.Identity().Name, UID: owner.UID()})
			}
		}
		waits.Put(o)
	}
	for _, cycle := range waits.Cycles() {
		members, inside := make([]graph.Node, len(cycle)), map[graph.Node]bool{}
		for i, copied := range cycle {
			members[i], _ = g.Node(copied.UID())
			inside[members[i]] = true
		}
		if !slices.ContainsFunc(members, func(n graph.Node) bool { return blockedFromOutside(n, inside) }) {
			closed = append(closed, members)
		}
	}
	return closed
}

func blockedFromOutside(n graph.Node, inside map[graph.Node]bool) bool {
	for e := range n.Dependents() {
		if e.Blocking() && !inside[e.Dependent()] {
			return true
		}
	}
	return false
}
