package graph

import (
	"iter"
	"time"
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
	g.ended.expire(now)
}

func (g *Graph) unboundReferents() iter.Seq[*referent] {
	return func(yield func(*referent) bool) {
		for id := referentID(1); id <= g.referents.last; id++ {
			if r := g.referents.at(id); r.owner != 0 && !r.bound && !yield(r) {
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
		for r := range g.referentsOn(owner) {
			if r.name == id.Name && spells(g.kindNames.value(r.kind), id.Kind) &&
				(clusterScoped || id.Namespace == g.namespaces.value(r.namespace)) && !yield(r) {
				return
			}
		}
	}
}

// ReferencesTo yields the references that name this object, whether the graph holds it or not.
func (g *Graph) ReferencesTo(id Identity) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for r := range g.referentsFor(id) {
			for e := r.firstEdge; e != 0; e = g.edges.at(e).next {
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
// The graph must have the object's last state, if it has any: else use ProveMissing.
func (g *Graph) ProveAbsent(id Identity) {
	if n, ok := g.Node(id.UID); ok && g.features.CrossNamespaceOwners && n.is(id) {
		g.witnessEnd(n.id)
	}
	g.ProveMissing(id)
}

// ProveMissing is ProveAbsent for an object that may have changed after the graph last saw it, as a 404 leaves
// open. It may have orphaned its dependents, so this does not vouch for the annotated references to it.
func (g *Graph) ProveMissing(id Identity) {
	if n, ok := g.Node(id.UID); ok && n.is(id) {
		if n.Phase() == Live {
			g.witness(n.id)
		}
		g.remove(n.id)
	}
	g.departed.add(id, g.now)
	for r := range g.referentsFor(id) {
		if r.proof == Proven {
			continue
		}
		if r.bound { // through an alias
			g.unbind(r)
		}
		if r.proof == Unproven {
			r.unbound = g.seconds()
		}
		r.proof = Proven
		if r.cascade == 0 {
			r.cascade = g.cascadeThrough(r.owner)
		}
		g.touchReferent(r)
	}
}

// ProveReplaced is ProveMissing for an object whose kind and name a live object with another UID has.
func (g *Graph) ProveReplaced(id Identity) {
	g.ProveMissing(id)
	for r := range g.referentsFor(id) {
		if !r.replaced {
			r.replaced = true
			g.touchReferent(r)
		}
	}
}

// Departed reports whether the object is among those lately proven gone.
func (g *Graph) Departed(id Identity) bool { return g.departed.has(id) }

// DoubtProofs turns every proof of absence into a recollection.
func (g *Graph) DoubtProofs() {
	for r := range g.unboundReferents() {
		if r.proof == Proven {
			r.proof = Recalled
			g.restartWait(r)
			g.touchReferent(r)
		}
	}
}

// RestartWaits counts every owner that is not proven absent as unresolved from
// now on. Time in which nobody could ask about it says nothing of it.
func (g *Graph) RestartWaits() {
	for r := range g.unboundReferents() {
		g.restartWait(r)
		g.touchReferent(r)
	}
}

func (g *Graph) restartWait(r *referent) {
	if r.proof != Proven {
		r.unbound = g.seconds()
	}
}

// recall gives a new referent what the graph remembers of its owner.
func (g *Graph) recall(r *referent, ref Reference) {
	r.orphaned = g.orphaned.has(ref.UID)
	id := Identity{Kind: g.kindOf(r), Name: ref.Name, UID: ref.UID}
	clusterScoped := !g.kinds[id.Kind].Namespaced && g.departed.has(id)
	id.Namespace = g.namespaces.value(r.namespace)
	if clusterScoped || g.departed.has(id) {
		r.proof = Recalled
	}
}

// Alias records that an object of the graph is also served under this identity,
// as some aggregated APIs do, so that references to it there count.
func (g *Graph) Alias(id Identity) {
	if _, ok := g.Node(id.UID); !ok {
		return
	}
	for r := range g.referentsFor(id) {
		if !r.bound {
			g.bind(r)
		}
	}
}
