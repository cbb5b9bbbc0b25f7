package graph

// Edge is a view of one owner reference, good until its dependent's references
// change. The zero value is not usable.
type Edge struct {
	g  *Graph
	id edgeID
}

func (e Edge) record() *edge       { return e.g.edges.at(e.id) }
func (e Edge) referent() *referent { return e.g.referents.at(e.record().referent) }

// Dependent is the object that carries the reference.
func (e Edge) Dependent() Node { return Node{e.g, e.record().dependent} }

// Owner is the object that the reference resolves to, if the graph holds it.
func (e Edge) Owner() (Node, bool) {
	if r := e.referent(); r.bound {
		return Node{e.g, r.owner}, true
	}
	return Node{}, false
}

// Mismatch is the object that has the reference's UID although the reference does not resolve to it.
func (e Edge) Mismatch() (Node, bool) {
	if r := e.referent(); !r.bound && e.g.nodes.at(r.owner).present {
		return Node{e.g, r.owner}, true
	}
	return Node{}, false
}

// Blocking is the reference's blockOwnerDeletion, unless it is detached.
func (e Edge) Blocking() bool { return e.record().blocking && !e.Detached() }

// Tried reports whether the reference is left out of its owner's Untried.
func (e Edge) Tried() bool { return e.record().tried || e.Detached() }

// OwnerKind is what discovery says of the kind that the reference names.
func (e Edge) OwnerKind() Kind { return e.g.kinds[e.g.kindOf(e.referent())] }

// Referent is the object that the reference names: in the dependent's namespace or the
// one that an annotation gives, unless its kind is known to be cluster-scoped.
func (e Edge) Referent() Identity { return e.g.identityOf(e.referent()) }

func (g *Graph) identityOf(r *referent) Identity {
	id := Identity{g.kindOf(r), g.namespaces.value(r.namespace), r.name, g.uids.uid(r.owner)}
	if kind := g.kinds[id.Kind]; kind.Served && !kind.Namespaced {
		id.Namespace = ""
	}
	return id
}

// Proof is what is known of the owner when the reference does not resolve.
func (e Edge) Proof() Proof { return e.referent().proof }

// Orphaned reports whether the owner has left the graph and was seen to orphan
// its dependents, at most ten minutes before this reference or its leaving.
func (e Edge) Orphaned() bool { return e.referent().orphaned }
