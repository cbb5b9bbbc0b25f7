package graph

import (
	"iter"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Node is a view of one object, good until that object leaves the graph. It is
// comparable. The zero value is not usable.
type Node struct {
	g  *Graph
	id nodeID
}

// Node finds an object by UID.
func (g *Graph) Node(uid types.UID) (Node, bool) {
	if id := g.uids.find(uid); id != 0 && g.nodes.at(id).present {
		return Node{g, id}, true
	}
	return Node{}, false
}

// Nodes yields every object. Objects may be removed during the loop.
func (g *Graph) Nodes() iter.Seq[Node] {
	return g.nodesWhere(func(*node) bool { return true })
}

// NodesOf yields the objects of one kind. Objects may be removed during the loop.
func (g *Graph) NodesOf(kind schema.GroupKind) iter.Seq[Node] {
	s, used := g.kindNames.find(kind)
	if !used {
		return func(func(Node) bool) {}
	}
	return g.nodesWhere(func(n *node) bool { return n.kind == s })
}

func (g *Graph) nodesWhere(match func(*node) bool) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for id := nodeID(1); id <= g.nodes.last; id++ {
			if n := g.nodes.at(id); n.present && match(n) && !yield(Node{g, id}) {
				return
			}
		}
	}
}

func (n Node) record() *node { return n.g.nodes.at(n.id) }

func (n Node) extra() extra {
	if n.record().hasExtra {
		return *n.g.extras[n.id]
	}
	return extra{}
}

// UID is the object's UID.
func (n Node) UID() types.UID { return n.g.uids.uid(n.id) }

// Kind is the kind under which the graph holds the object.
func (n Node) Kind() schema.GroupKind { return n.g.kindNames.value(n.record().kind) }

// Namespace is empty for a cluster-scoped object.
func (n Node) Namespace() string { return n.g.namespaces.value(n.record().namespace) }

// Identity names the object.
func (n Node) Identity() Identity {
	return Identity{n.Kind(), n.Namespace(), n.record().name, n.UID()}
}

func (n Node) is(id Identity) bool {
	return n.record().name == id.Name && n.Kind() == id.Kind && n.Namespace() == id.Namespace
}

// Version is the resource version that the graph last saw.
func (n Node) Version() string {
	if v := n.record().version; v != 0 {
		return strconv.FormatUint(v, 10)
	}
	return n.extra().version
}

// Phase is how far the object's deletion has come.
func (n Node) Phase() Phase { return n.record().phase }

// Deadline returns the deletionTimestamp and the grace period, in seconds, that ends then.
func (n Node) Deadline() (time.Time, int64) {
	x := n.extra()
	return x.deadline, x.grace
}

// HasFinalizer reports whether the object carries the finalizer.
func (n Node) HasFinalizer(name string) bool { return slices.Contains(n.extra().finalizers, name) }

// Object copies the object out of the graph.
func (n Node) Object() Object {
	x := n.extra()
	o := Object{
		Identity: n.Identity(), Version: n.Version(),
		Finalizers: slices.Clone(x.finalizers), Deadline: x.deadline, Grace: x.grace, Marks: x.marks,
	}
	for e := range n.Owners() {
		c := e.referent()
		o.Owners = append(o.Owners, Reference{n.g.kindNames.value(c.kind), c.name, n.g.uids.uid(c.owner), e.Blocking()})
	}
	return o
}

// Owners yields the object's references, in their order.
func (n Node) Owners() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for e := n.record().firstOwner; e != 0 && yield(Edge{n.g, e}); e = n.g.edges.at(e).nextOwner {
		}
	}
}

// Dependents yields the references that resolve to this object.
func (n Node) Dependents() iter.Seq[Edge] { return n.referrers(true) }

// Mismatches yields the references that have this object's UID but name another
// kind or name, or come from another namespace.
func (n Node) Mismatches() iter.Seq[Edge] { return n.referrers(false) }

func (n Node) referrers(bound bool) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for c := range n.g.referentsOn(n.id) {
			if c.bound != bound {
				continue
			}
			for e := c.firstEdge; e != 0; e = n.g.edges.at(e).next {
				if !yield(Edge{n.g, e}) {
					return
				}
			}
		}
	}
}

// HasDependents reports whether any reference resolves to this object.
func (n Node) HasDependents() bool {
	for range n.Dependents() {
		return true
	}
	return false
}

// Blockers counts the references to this object that have blockOwnerDeletion.
func (n Node) Blockers() int { return int(n.record().blockers) }

// Untried counts the references to this object from dependents that are not
// terminating, protected, or marked as tried since the object entered its phase.
func (n Node) Untried() int { return int(n.record().untried) }

// Request identifies the object's present Waiting or Orphaning phase.
func (n Node) Request() Request { return Request{n.UID(), n.extra().request} }

// PassedBarrier reports whether PassBarrier was called for the present phase.
func (n Node) PassedBarrier() bool { return n.extra().passed }

// InCycle reports whether MarkInCycle was called in the present phase.
func (n Node) InCycle() bool { return n.extra().inCycle }

// Cascade is a number that the objects reached by one deletion share, however
// deep they lie, or zero. It is for taking turns, and is not unique.
func (n Node) Cascade() int { return int(n.g.cascadeOf(n.id)) }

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
	if c := e.referent(); c.bound {
		return Node{e.g, c.owner}, true
	}
	return Node{}, false
}

// Mismatch is the object that has the reference's UID although the reference does not resolve to it.
func (e Edge) Mismatch() (Node, bool) {
	if c := e.referent(); !c.bound && e.g.nodes.at(c.owner).present {
		return Node{e.g, c.owner}, true
	}
	return Node{}, false
}

// Blocking is the reference's blockOwnerDeletion.
func (e Edge) Blocking() bool { return e.record().blocking }

// Tried reports whether the reference is left out of its owner's Untried.
func (e Edge) Tried() bool { return e.record().tried }

// OwnerKind is what discovery says of the kind that the reference names.
func (e Edge) OwnerKind() Kind { return e.g.kinds[e.g.kindOf(e.referent())] }

// Referent is the object that the reference names: in the dependent's namespace,
// unless its kind is known to be cluster-scoped.
func (e Edge) Referent() Identity {
	c := e.referent()
	id := Identity{e.g.kindOf(c), e.g.namespaces.value(c.namespace), c.name, e.g.uids.uid(c.owner)}
	if kind := e.OwnerKind(); kind.Served && !kind.Namespaced {
		id.Namespace = ""
	}
	return id
}

// Proof is what is known of the owner when the reference does not resolve.
func (e Edge) Proof() Proof { return e.referent().proof }

// Orphaned reports whether the owner has left the graph and was seen to orphan
// its dependents, at most ten minutes before this reference or its leaving.
func (e Edge) Orphaned() bool { return e.referent().orphaned }
