package plan

import (
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// fewOwners is how many are cheaper to copy than to choose from.
const fewOwners = 8

// crowd is an object with many owners. One owner that stays keeps it as well as a thousand do, so
// a simulation copies only one of those. Else a plan for each owner would cost the square of their number.
type crowd struct {
	object   graph.Object
	edges    []graph.Edge
	unsteady []int // indexes of references
	steady   []int
	bySteady map[graph.Node][]int
}

// references gives the object as a simulation with the given reach needs it, and the references that it then has.
func (pl *Planner) references(n graph.Node, s *simulation) (graph.Object, []graph.Edge) {
	c := pl.crowds[n]
	if c == nil {
		edges := slices.Collect(n.Owners())
		if len(edges) <= fewOwners || len(s.ended) > 0 || n.Marks().Owners != nil {
			return s.ended.after(n), edges
		}
		c = pl.newCrowd(n, edges)
	}
	if len(s.reach) >= len(c.steady) {
		return n.Object(), c.edges
	}
	chosen := slices.Clone(c.unsteady)
	for _, owner := range s.reach {
		chosen = append(chosen, c.bySteady[owner]...)
	}
	for _, i := range c.steady {
		if owner, _ := c.edges[i].Owner(); s.stories[owner.UID()] == nil {
			chosen = append(chosen, i)
			break
		}
	}
	slices.Sort(chosen)
	s.storyOf(c.object.UID).moreOwners = len(c.edges) - len(chosen)
	o, edges := c.object, make([]graph.Edge, len(chosen))
	o.Finalizers, o.Owners = slices.Clone(o.Finalizers), make([]graph.Reference, len(chosen))
	for j, i := range chosen {
		o.Owners[j], edges[j] = c.object.Owners[i], c.edges[i]
	}
	return o, edges
}

func (pl *Planner) newCrowd(n graph.Node, edges []graph.Edge) *crowd {
	c := &crowd{object: n.Object(), edges: edges, bySteady: map[graph.Node][]int{}}
	for i, e := range edges {
		if owner, ok := e.Owner(); ok && pl.isSteady(owner, 0) {
			c.steady, c.bySteady[owner] = append(c.steady, i), append(c.bySteady[owner], i)
		} else {
			c.unsteady = append(c.unsteady, i)
		}
	}
	pl.crowds[n] = c
	return c
}

// isSteady reports whether an object stays unless a deletion reaches it, and passes no guard on to its
// dependents. It is false of one that is in a cycle or has a long line of owners, which costs only time.
func (pl *Planner) isSteady(n graph.Node, depth int) bool {
	const deepest = 16
	if steady, known := pl.steady[n]; known || depth > deepest {
		return steady
	}
	pl.steady[n] = false
	if _, suspended := propagation.SuspensionOf(n, pl.inv.Now); suspended || n.Phase() != graph.Live || n.Marks().Protected {
		return false
	}
	for e := range n.Owners() {
		if owner, ok := e.Owner(); !ok || !pl.isSteady(owner, depth+1) {
			return false
		}
	}
	pl.steady[n] = true
	return true
}
