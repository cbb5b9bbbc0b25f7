package graph

import (
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// witness records that the graph saw an object being deleted, for the references that it has now.
func (g *Graph) witness(id nodeID) {
	g.witnessed.addVersion(g.uids.uid(id), g.nodes.at(id).version, g.now)
	g.witnessEdges(id, func(from origin) bool { return from == inOwnerReferences })
}

// witnessEnd is witness for the annotated references, which need the object's last state.
func (g *Graph) witnessEnd(id nodeID) {
	g.ended.addVersion(Node{g, id}.Identity(), g.nodes.at(id).version, g.now)
	g.witnessEdges(id, func(from origin) bool { return from != inOwnerReferences })
}

func (g *Graph) witnessEdges(owner nodeID, match func(origin) bool) {
	for r := range g.referentsOn(owner) {
		if r.bound && match(r.origin) {
			for e := range g.edgesOf(r) {
				e.witnessed = true
			}
		}
	}
}

// SetLastVersion records the resource version at which an object was deleted,
// if that is learned after the graph saw it go.
func (g *Graph) SetLastVersion(uid types.UID, version string) {
	number, err := strconv.ParseUint(version, 10, 64)
	if entry, ok := g.witnessed.added[uid]; ok && err == nil {
		g.witnessed.added[uid] = dated[uint64]{number, entry.at}
	}
}

// unresolvedReferents says which of an object's references that do not resolve are witnessed. It is nil for nearly every object.
func (g *Graph) unresolvedReferents(dependent nodeID) (witnessed map[referentID]bool) {
	for e := range g.ownerEdges(dependent) {
		if !g.referents.at(e.referent).bound {
			if witnessed == nil {
				witnessed = map[referentID]bool{}
			}
			witnessed[e.referent] = e.witnessed
		}
	}
	return witnessed
}

// arrive takes in a reference that the object did not have before.
func (g *Graph) arrive(e *edge) {
	r := g.referents.at(e.referent)
	e.witnessed = g.precedesOwnersEnd(e)
	if !e.witnessed && r.proof != Unproven {
		r.unbound = g.seconds()
	}
}

// precedesOwnersEnd tells a reference that a lagging watch brings late from one
// that a restore wrote after the owner was deleted.
func (g *Graph) precedesOwnersEnd(e *edge) bool {
	r, dependent := g.referents.at(e.referent), Node{g, e.dependent}
	if g.nodes.at(r.owner).present || len(g.witnessed.added) == 0 {
		return false
	}
	end := g.witnessed.version(g.uids.uid(r.owner))
	if r.origin != inOwnerReferences {
		end = g.ended.version(g.identityOf(r))
	}
	version := dependent.record().version
	return version != 0 && version <= end && !g.kinds[dependent.Kind()].Aggregated && !g.kinds[g.kindOf(r)].Aggregated
}

// narrowBreaker deals with the references that a breaker's record no longer holds. after is nil if it is gone.
func (g *Graph) narrowBreaker(record nodeID, before, after *Suspension) {
	for r := range g.unboundReferents() {
		for e := range g.edgesOf(r) {
			dependent := Node{g, e.dependent}
			namespace := dependent.Namespace()
			if !before.Covers(namespace) || after != nil && after.Covers(namespace) || !r.vouchedWithoutWitness(e) {
				continue
			}
			// A release accepts as garbage what was there then, not what a lagging watch lets in before it.
			released := after == nil || slices.Contains(after.Released, namespace)
			wasThere := dependent.record().version <= g.nodes.at(record).version
			e.witnessed = e.witnessed || released && wasThere
			if !e.witnessed {
				r.unbound = g.seconds()
			}
		}
	}
}

// Witnessed reports whether the graph saw the owner being deleted while this
// reference existed, or a breaker's hold on the reference was released.
func (e Edge) Witnessed() bool { return e.record().witnessed }

// Replaced reports whether ProveReplaced was called for the owner.
func (e Edge) Replaced() bool { return e.referent().replaced }

// UnresolvedSince is when the reference last failed to resolve, or when its
// owner was first proven absent, rounded up to a second. A reference that comes to
// an absent owner, and is not witnessed, starts that time again for all its like.
func (e Edge) UnresolvedSince() time.Time {
	return e.g.start.Add(time.Duration(e.referent().unbound) * time.Second)
}
