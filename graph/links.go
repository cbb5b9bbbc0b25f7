package graph

import (
	"iter"
	"slices"
	"time"
)

// A referent is the owner that some references name, whether it exists or not. It lives while one of them does.
type referent struct {
	name       string
	owner      nodeID
	kind       symbol
	namespace  symbol // the dependents', or the one that an annotation names
	firstEdge  edgeID
	prev, next referentID // among the referents on the same UID
	unbound    uint32     // since when, in seconds of the graph's clock
	cascade    uint16
	proof      Proof
	origin     origin
	bound      bool
	orphaned   bool
	replaced   bool
}

type referentKey struct {
	owner           nodeID
	kind, namespace symbol
	name            string
	origin          origin
}

func (r *referent) key() referentKey {
	return referentKey{r.owner, r.kind, r.namespace, r.name, r.origin}
}

// An edge is one owner reference.
type edge struct {
	dependent  nodeID
	referent   referentID
	prev, next edgeID // among the edges of the same referent
	nextOwner  edgeID // the dependent's next reference
	blocking   bool
	tried      bool
	witnessed  bool
	seen       bool // AnnotatedOwner.Seen
}

func (g *Graph) referentsOn(id nodeID) iter.Seq[*referent] {
	return func(yield func(*referent) bool) {
		for r := g.nodes.at(id).firstReferent; r != 0 && yield(g.referents.at(r)); r = g.referents.at(r).next {
		}
	}
}

func (g *Graph) edgesOf(r *referent) iter.Seq[*edge] {
	return func(yield func(*edge) bool) {
		for e := r.firstEdge; e != 0 && yield(g.edges.at(e)); e = g.edges.at(e).next {
		}
	}
}

func (g *Graph) ownerEdges(id nodeID) iter.Seq[*edge] {
	return func(yield func(*edge) bool) {
		for e := g.nodes.at(id).firstOwner; e != 0 && yield(g.edges.at(e)); e = g.edges.at(e).nextOwner {
		}
	}
}

// setOwners gives a node the edges for its ownerReferences, and for the annotated owners in its marks.
func (g *Graph) setOwners(id nodeID, owners []Reference) {
	annotated := Node{g, id}.Marks().Owners.entries()
	if g.hasOwners(id, owners, annotated) {
		return
	}
	// Link before unlinking, so that a reference that stays keeps its proof.
	n := g.nodes.at(id)
	old, unresolved := n.firstOwner, g.unresolvedReferents(id)
	admit := func(e *edge) {
		if witnessed, stays := unresolved[e.referent]; stays {
			e.witnessed = witnessed
		} else {
			g.arrive(e)
		}
	}
	n.firstOwner = 0
	for _, entry := range slices.Backward(annotated) {
		namespace := g.namespaces.hold(entry.Namespace)
		e := g.link(id, Reference{entry.Kind, entry.Name, entry.UID, entry.Blocking}, namespace, g.originOf(id, entry))
		g.namespaces.release(namespace)
		e.seen = entry.Seen
		admit(e)
	}
	for _, ref := range slices.Backward(owners) {
		admit(g.link(id, ref, n.namespace, inOwnerReferences))
	}
	if old != 0 && n.firstOwner != 0 {
		g.renewRequest(id)
	}
	for old != 0 {
		next := g.edges.at(old).nextOwner
		g.unlink(old)
		old = next
	}
	g.touch(id)
}

func (g *Graph) hasOwners(id nodeID, owners []Reference, annotated []AnnotatedOwner) bool {
	for e := range g.ownerEdges(id) {
		r := g.referents.at(e.referent)
		var ref Reference
		switch {
		case len(owners) > 0 && r.origin == inOwnerReferences && r.namespace == g.nodes.at(id).namespace:
			ref, owners = owners[0], owners[1:]
		case len(owners) == 0 && len(annotated) > 0 && r.origin == g.originOf(id, annotated[0]) &&
			g.namespaces.value(r.namespace) == annotated[0].Namespace && e.seen == annotated[0].Seen:
			entry := annotated[0]
			ref, annotated = Reference{entry.Kind, entry.Name, entry.UID, entry.Blocking}, annotated[1:]
		default:
			return false
		}
		if e.blocking != ref.Blocking || r.name != ref.Name || g.kindNames.value(r.kind) != ref.Kind || !g.uids.is(r.owner, ref.UID) {
			return false
		}
	}
	return len(owners)+len(annotated) == 0
}

func (g *Graph) link(dependent nodeID, ref Reference, namespace symbol, from origin) *edge {
	n := g.nodes.at(dependent)
	referentID, id := g.referent(ref, namespace, from), g.edges.add()
	r, e := g.referents.at(referentID), g.edges.at(id)
	*e = edge{
		dependent: dependent, referent: referentID, next: r.firstEdge, nextOwner: n.firstOwner,
		blocking: ref.Blocking, tried: g.needsNoTry(dependent),
	}
	if r.firstEdge != 0 {
		g.edges.at(r.firstEdge).prev = id
	}
	r.firstEdge, n.firstOwner = id, id
	if n.firstReferent != 0 { // an object that owns nothing closes no cycle
		g.onCycle = nil
	}
	g.count(e, +1)
	return e
}

func (g *Graph) unlink(id edgeID) {
	e := g.edges.at(id)
	r := g.referents.at(e.referent)
	g.count(e, -1)
	if e.prev != 0 {
		g.edges.at(e.prev).next = e.next
	} else {
		r.firstEdge = e.next
	}
	if e.next != 0 {
		g.edges.at(e.next).prev = e.prev
	}
	if r.firstEdge == 0 {
		g.dropReferent(e.referent)
	}
	g.edges.remove(id)
}

// count adds an edge to its owner's totals, or takes it out.
func (g *Graph) count(e *edge, delta int32) {
	r := g.referents.at(e.referent)
	g.touchIfCascading(r.owner)
	if !r.bound || r.origin == inAnnotationDetached {
		return
	}
	owner := g.nodes.at(r.owner)
	if e.blocking {
		owner.blockers += delta
	}
	if !e.tried {
		owner.untried += delta
	}
}

// touchIfCascading spares the usual owner, for which no rule looks at its dependents.
func (g *Graph) touchIfCascading(id nodeID) {
	if g.nodes.at(id).phase.Cascading() {
		g.touch(id)
	}
}

func (g *Graph) setTried(e *edge, tried bool) {
	if e.tried != tried {
		g.count(e, -1)
		e.tried = tried
		g.count(e, +1)
	}
}

// referent finds or makes the record that equal references from one namespace share.
func (g *Graph) referent(ref Reference, namespace symbol, from origin) referentID {
	ownerID := g.slot(ref.UID)
	owner := g.nodes.at(ownerID)
	if kind, ok := g.kindNames.find(ref.Kind); ok && owner.firstReferent != 0 {
		key := referentKey{ownerID, kind, namespace, ref.Name, from}
		if g.referents.at(owner.firstReferent).key() == key {
			return owner.firstReferent
		}
		if id, ok := g.otherReferents[key]; ok {
			return id
		}
	}

	id := g.referents.add()
	r := g.referents.at(id)
	*r = referent{
		owner: ownerID, kind: g.kindNames.hold(ref.Kind), namespace: g.namespaces.share(namespace), name: ref.Name,
		next: owner.firstReferent, unbound: g.seconds(), origin: from,
	}
	if r.next != 0 {
		second := g.referents.at(r.next)
		second.prev, g.otherReferents[second.key()] = id, r.next
	}
	owner.firstReferent = id
	switch {
	case !owner.present:
		g.recall(r, ref)
	case g.fits(r, owner):
		g.bind(r)
		if owner.phase != Live {
			r.cascade = g.cascadeThrough(ownerID)
		}
	}
	return id
}

func (g *Graph) dropReferent(id referentID) {
	r := g.referents.at(id)
	owner := r.owner
	delete(g.otherReferents, r.key())
	if r.prev != 0 {
		g.referents.at(r.prev).next = r.next
	} else {
		g.nodes.at(owner).firstReferent = r.next
	}
	if r.next != 0 {
		g.referents.at(r.next).prev = r.prev
	}
	g.kindNames.release(r.kind)
	g.namespaces.release(r.namespace)
	g.referents.remove(id)
	g.freeIfUnused(owner)
}

func (g *Graph) fits(r *referent, n *node) bool {
	return r.name == n.name && (n.namespace == 0 || n.namespace == r.namespace) &&
		(r.kind == n.kind || spells(g.kindNames.value(r.kind), g.kindNames.value(n.kind)))
}

func (g *Graph) bind(r *referent) {
	if name := g.nodes.at(r.owner).name; name == r.name {
		r.name = name // one copy of the text
	}
	r.bound, r.proof, r.orphaned, r.replaced = true, Unproven, false, false
	for e := range g.edgesOf(r) {
		e.witnessed, g.onCycle = false, nil
		g.count(e, +1)
		g.touch(e.dependent)
	}
}

func (g *Graph) unbind(r *referent) {
	for e := range g.edgesOf(r) {
		g.count(e, -1)
		g.touch(e.dependent)
	}
	r.bound, r.unbound = false, g.seconds()
}

func (g *Graph) touchReferent(r *referent) {
	for e := range g.edgesOf(r) {
		g.touch(e.dependent)
	}
	g.touchIfCascading(r.owner)
}

// seconds reads the clock, rounded up so that no wait is cut short.
func (g *Graph) seconds() uint32 {
	return uint32((g.now.Sub(g.start) + time.Second - 1) / time.Second)
}

// cascadeOf returns the number of the deletion that has reached a node from above, or zero.
func (g *Graph) cascadeOf(id nodeID) uint16 {
	for e := range g.ownerEdges(id) {
		if cascade := g.referents.at(e.referent).cascade; cascade != 0 {
			return cascade
		}
	}
	return 0
}

// cascadeThrough numbers the deletion that goes on to a node's dependents.
// The numbers wrap around, which at worst makes two deletions share a turn.
func (g *Graph) cascadeThrough(id nodeID) uint16 {
	if cascade := g.cascadeOf(id); cascade != 0 {
		return cascade
	}
	g.lastCascade = max(g.lastCascade+1, 1)
	return g.lastCascade
}
