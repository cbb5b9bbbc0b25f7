package graph

import (
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Proof is what is known of an owner that the graph does not hold.
type Proof uint8

const (
	// Unproven means that nobody has shown the owner to be gone.
	Unproven Proof = iota
	// Recalled means that the owner was gone earlier. A restored backup could
	// have brought it back since, so it is worth asking again if that is possible.
	Recalled
	// Proven means that the owner is gone.
	Proven
)

// Advance sets the time at which the following changes happen, and lets
// memories of departed objects expire after ten minutes.
func (g *Graph) Advance(now time.Time) {
	if g.start.IsZero() {
		g.start = now
	}
	g.now = now
	g.departed.expire(now)
	g.witnessed.expire(now)
	g.orphaned.expire(now)
}

func (g *Graph) unboundReferents() iter.Seq[*referent] {
	return func(yield func(*referent) bool) {
		for id := referentID(1); id <= g.referents.last; id++ {
			if c := g.referents.at(id); c.owner != 0 && !c.bound && !yield(c) {
				return
			}
		}
	}
}

// referentsFor yields the referents that name exactly this object.
func (g *Graph) referentsFor(id Identity) iter.Seq[*referent] {
	return func(yield func(*referent) bool) {
		owner := g.uids.find(id.UID)
		if owner == 0 {
			return
		}
		// A cluster-scoped object's reference to a namespaced kind names no namespace either.
		clusterScoped := id.Namespace == "" && !g.kinds[id.Kind].Namespaced
		for c := range g.referentsOn(owner) {
			if c.name == id.Name && spells(g.kindNames.value(c.kind), id.Kind) &&
				(clusterScoped || id.Namespace == g.namespaces.value(c.namespace)) && !yield(c) {
				return
			}
		}
	}
}

// ReferencesTo yields the references that name this object, whether the graph holds it or not.
func (g *Graph) ReferencesTo(id Identity) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for c := range g.referentsFor(id) {
			for e := c.firstEdge; e != 0; e = g.edges.at(e).next {
				if !yield(Edge{g, e}) {
					return
				}
			}
		}
	}
}

// IsReferenced reports whether some object names this one as its owner.
func (g *Graph) IsReferenced(id Identity) bool {
	for range g.referentsFor(id) {
		return true
	}
	return false
}

// ProveAbsent records that there is no object with exactly this identity, and
// removes it from the graph. An object that shares only the UID stays.
func (g *Graph) ProveAbsent(id Identity) {
	if n, ok := g.Node(id.UID); ok && n.is(id) {
		if n.Phase() == Live {
			g.witness(n.id)
		}
		g.remove(n.id)
	}
	g.departed.add(id, g.now)
	for c := range g.referentsFor(id) {
		if c.proof == Proven {
			continue
		}
		if c.bound { // through an alias
			g.unbind(c)
		}
		if c.proof == Unproven {
			c.unbound = g.seconds()
		}
		c.proof = Proven
		if c.cascade == 0 {
			c.cascade = g.cascadeThrough(c.owner)
		}
		g.touchReferent(c)
	}
}

// ProveReplaced is ProveAbsent for an object whose kind and name a live object with another UID has.
func (g *Graph) ProveReplaced(id Identity) {
	g.ProveAbsent(id)
	for c := range g.referentsFor(id) {
		if !c.replaced {
			c.replaced = true
			g.touchReferent(c)
		}
	}
}

// Departed reports whether the object is among those lately proven gone.
func (g *Graph) Departed(id Identity) bool { return g.departed.has(id) }

// DoubtProofs turns every proof of absence into a recollection.
func (g *Graph) DoubtProofs() {
	for c := range g.unboundReferents() {
		if c.proof == Proven {
			c.proof = Recalled
			g.restartWait(c)
			g.touchReferent(c)
		}
	}
}

// RestartWaits counts every owner that is not proven absent as unresolved from
// now on. Time in which nobody could ask about it says nothing of it.
func (g *Graph) RestartWaits() {
	for c := range g.unboundReferents() {
		g.restartWait(c)
		g.touchReferent(c)
	}
}

func (g *Graph) restartWait(c *referent) {
	if c.proof != Proven {
		c.unbound = g.seconds()
	}
}

// recall gives a new referent what the graph remembers of its owner.
func (g *Graph) recall(c *referent, ref Reference) {
	c.orphaned = g.orphaned.has(ref.UID)
	id := Identity{Kind: g.kindOf(c), Name: ref.Name, UID: ref.UID}
	clusterScoped := !g.kinds[id.Kind].Namespaced && g.departed.has(id)
	id.Namespace = g.namespaces.value(c.namespace)
	if clusterScoped || g.departed.has(id) {
		c.proof = Recalled
	}
}

// Alias records that an object of the graph is also served under this identity,
// as some aggregated APIs do, so that references to it there count.
func (g *Graph) Alias(id Identity) {
	if _, ok := g.Node(id.UID); !ok {
		return
	}
	for c := range g.referentsFor(id) {
		if !c.bound {
			g.bind(c)
		}
	}
}

// Request stands for one Waiting or Orphaning phase of one object. It is
// comparable, and it lapses when the object changes phase.
type Request struct {
	UID    types.UID
	serial uint64
}

func (g *Graph) current(r Request) (Node, bool) {
	n, ok := g.Node(r.UID)
	return n, ok && n.Phase().Cascading() && g.extras[n.id].request == r.serial
}

// Pending reports whether the request still stands and has not passed the barrier.
func (g *Graph) Pending(r Request) bool {
	n, ok := g.current(r)
	return ok && !n.PassedBarrier()
}

// PassBarrier records that the graph has seen every dependent that existed
// when the request was made. It ignores a request that has lapsed.
func (g *Graph) PassBarrier(r Request) {
	n, ok := g.current(r)
	if !ok || n.PassedBarrier() {
		return
	}
	g.extras[n.id].passed = true
	for e := range n.Dependents() {
		g.touch(e.record().dependent)
	}
	g.touch(n.id)
}

// MarkTried records that collecting an object was attempted, so that a waiting
// owner which it does not block need not wait for it any longer.
func (g *Graph) MarkTried(uid types.UID) {
	if n, ok := g.Node(uid); ok {
		for e := range g.ownerEdges(n.id) {
			g.setTried(e, true)
		}
	}
}

// MarkInCycle records that a waiting object is blocked only by a cycle that it is part of.
func (g *Graph) MarkInCycle(uid types.UID) {
	if n, ok := g.Node(uid); ok && n.Phase() == Waiting {
		g.extras[n.id].inCycle = true
		g.touch(n.id)
	}
}
