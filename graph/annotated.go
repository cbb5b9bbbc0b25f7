package graph

import (
	"iter"
	"maps"
	"slices"
)

// AnnotatedOwners is what the annotations cascadegc.io/owners and cascadegc.io/owners-seen say.
type AnnotatedOwners struct {
	Text    string           // of cascadegc.io/owners, which a write tests
	Entries []AnnotatedOwner // none if it is Copied or has a Fault
	Fault   string           // why it cannot be read
	// Bound is set if owners-seen has this object's UID, and Copied if it has another's.
	Bound, Copied bool
}

// AnnotatedOwner is one entry of cascadegc.io/owners.
type AnnotatedOwner struct {
	Identity
	Blocking bool
	// Seen is set once a collector has found the owner alive, and promised that it will wait for this object.
	Seen bool
}

func (a *AnnotatedOwners) entries() []AnnotatedOwner {
	if a == nil {
		return nil
	}
	return a.Entries
}

// Allowance is the other namespaces whose objects a Namespace lets hold up its deletions.
// It always includes the cluster-scoped objects.
type Allowance struct {
	All        bool
	Namespaces []string
}

// Includes reports whether objects of the namespace, or with "" cluster-scoped ones, are allowed. Nil allows none.
func (a *Allowance) Includes(namespace string) bool {
	return a != nil && (a.All || namespace == "" || slices.Contains(a.Namespaces, namespace))
}

func (a *Allowance) equal(b *Allowance) bool {
	return a == b || a != nil && b != nil && a.All == b.All && slices.Equal(a.Namespaces, b.Namespaces)
}

// origin is where a reference is written, and whether its owner waits for it.
type origin uint8

const (
	inOwnerReferences origin = iota
	inAnnotation
	inAnnotationDetached
)

func (g *Graph) originOf(dependent nodeID, owner AnnotatedOwner) origin {
	from := Node{g, dependent}.Namespace()
	if owner.Namespace == "" || owner.Namespace == from {
		return inAnnotation
	}
	if id, known := g.namespaceNodes[owner.Namespace]; known && (Node{g, id}).Marks().Allows.Includes(from) {
		return inAnnotation
	}
	return inAnnotationDetached
}

func (g *Graph) relinkAnnotated() {
	for _, id := range slices.Sorted(maps.Keys(g.annotated)) {
		g.setOwners(id, Node{g, id}.Object().Owners)
	}
}

// Annotated reports an entry of cascadegc.io/owners. Those follow an object's ownerReferences.
func (e Edge) Annotated() bool { return e.referent().origin != inOwnerReferences }

// Detached reports an annotated reference from outside the owner's namespace, which does not allow
// it. The owner waits for nothing that it does, so it is in neither Blockers nor Untried.
func (e Edge) Detached() bool { return e.referent().origin == inAnnotationDetached }

// Vouched reports whether a missing owner is known to have been deleted from this cluster without
// orphaning. An annotation that came from another cluster names owners that never were here.
func (e Edge) Vouched() bool { return e.Witnessed() || e.referent().vouchedWithoutWitness(e.record()) }

func (r *referent) vouchedWithoutWitness(e *edge) bool {
	return r.origin == inOwnerReferences || r.origin == inAnnotation && e.seen
}

// Attached yields the references among Dependents that are not detached.
func (n Node) Attached() iter.Seq[Edge] {
	return n.referrers(func(r *referent) bool { return r.bound && r.origin != inAnnotationDetached })
}

// NamedOwners is [Object.NamedOwners] without the annotated owners, unless those are enabled.
func (g *Graph) NamedOwners(o Object) iter.Seq[Identity] {
	o.Marks = g.Honoured(o.Marks)
	return o.NamedOwners()
}

// NamedOwners yields the owners that an object names, in either way, whether they exist or not.
// An entry of ownerReferences gets the object's namespace, whatever its kind.
func (o Object) NamedOwners() iter.Seq[Identity] {
	return func(yield func(Identity) bool) {
		for _, ref := range o.Owners {
			if !yield(Identity{ref.Kind, o.Namespace, ref.Name, ref.UID}) {
				return
			}
		}
		for _, entry := range o.Marks.value().Owners.entries() {
			if !yield(entry.Identity) {
				return
			}
		}
	}
}
