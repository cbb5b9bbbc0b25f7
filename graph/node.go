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
		if e.Annotated() {
			break
		}
		r := e.referent()
		o.Owners = append(o.Owners, Reference{n.g.kindNames.value(r.kind), r.name, n.g.uids.uid(r.owner), e.Blocking()})
	}
	return o
}

// Owners yields the object's ownerReferences in their order, and then its annotated owners.
func (n Node) Owners() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for e := n.record().firstOwner; e != 0 && yield(Edge{n.g, e}); e = n.g.edges.at(e).nextOwner {
		}
	}
}

// Dependents yields the references that resolve to this object.
func (n Node) Dependents() iter.Seq[Edge] {
	return n.referrers(func(r *referent) bool { return r.bound })
}

// Mismatches yields the references that have this object's UID but name another
// kind or name, or come from another namespace.
func (n Node) Mismatches() iter.Seq[Edge] {
	return n.referrers(func(r *referent) bool { return !r.bound })
}

func (n Node) referrers(match func(*referent) bool) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for r := range n.g.referentsOn(n.id) {
			if !match(r) {
				continue
			}
			for e := r.firstEdge; e != 0; e = n.g.edges.at(e).next {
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

// Request identifies the object's present Waiting or Orphaning phase, or a live object with its present owners.
func (n Node) Request() Request { return Request{n.UID(), n.extra().request} }

// PassedBarrier reports whether PassBarrier was called for the present phase.
func (n Node) PassedBarrier() bool { return n.extra().passed }

// InCycle reports whether MarkInCycle was called in the present phase.
func (n Node) InCycle() bool { return n.extra().inCycle }

// Cascade is a number that the objects reached by one deletion share, however
// deep they lie, or zero. It is for taking turns, and is not unique.
func (n Node) Cascade() int { return int(n.g.cascadeOf(n.id)) }
