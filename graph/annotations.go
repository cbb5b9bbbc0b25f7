package graph

import (
	"iter"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Marks is what an object's cascadegc.io annotations say.
type Marks struct {
	Protected  bool
	Deletion   *Deletion
	Suspension *Suspension
}

// Deletion is what was recorded on an object just before it was deleted.
type Deletion struct {
	ID           string // tells one request from the next
	Reason       string
	Requester    string
	Acknowledged bool

	// Deadline, unless zero, is when every descendant should have wound down,
	// and Grace is the number of seconds that was asked for.
	Deadline time.Time
	Grace    int64
	// ForceAt, unless zero, is when descendants that are still there are killed.
	ForceAt time.Time
}

// WindsDown reports whether the request asks anything of the descendants. It accepts nil.
func (d *Deletion) WindsDown() bool { return d != nil && (!d.Deadline.IsZero() || !d.ForceAt.IsZero()) }

// Suspension is an order to change nothing in some part of the cluster. The
// object that carries it is only its record.
type Suspension struct {
	Namespace string      // where it holds; empty is everywhere
	Roots     []types.UID // if any, it holds only for these and for what they own or owned
	Breaker   bool        // it holds only for references to owners whose deletion nobody saw
	Until     time.Time   // zero is until the record is removed
	Reason    string

	ID           string // tells one request from the next
	Acknowledged bool   // a collector has confirmed that it has stopped there

	// Namespaces, unless nil, narrows a breaker's hold to these. "" stands for the cluster-scoped objects.
	Namespaces []string
	// Released is those that the last change took out of Namespaces to let their objects go.
	Released []string
}

// Covers reports whether the suspension reaches into a namespace, or with "" the cluster-scoped objects.
func (s *Suspension) Covers(namespace string) bool {
	return (s.Namespace == "" || s.Namespace == namespace) && (s.Namespaces == nil || slices.Contains(s.Namespaces, namespace))
}

// ActiveAt reports whether the suspension has not expired.
func (s *Suspension) ActiveAt(now time.Time) bool { return s.Until.IsZero() || now.Before(s.Until) }

// Equal reports whether two objects are marked alike. It accepts nil.
func (m *Marks) Equal(other *Marks) bool { return m == other || reflect.DeepEqual(m, other) }

func (m *Marks) value() Marks {
	if m == nil {
		return Marks{}
	}
	return *m
}

// Marks is the zero value for most objects.
func (n Node) Marks() Marks { return n.extra().marks.value() }

// AnyWindDown reports whether some object carries a deletion that winds down,
// which spares the search for one nearly always.
func (n Node) AnyWindDown() bool { return n.g.windDowns > 0 }

// ProtectedOwner finds a live, protected object among the owners of o and all
// that owns those. The graph need not hold o.
func (g *Graph) ProtectedOwner(o Object) (Node, bool) {
	if g.protected == 0 {
		return Node{}, false
	}
	for ancestor := range g.ancestorsOf(o) {
		if ancestor.Phase() == Live && ancestor.Marks().Protected {
			return ancestor, true
		}
	}
	return Node{}, false
}

type suspension struct {
	*Suspension
	record nodeID
	roots  map[types.UID]bool
}

// Suspensions yields every suspension, expired ones too, with its record.
func (g *Graph) Suspensions() iter.Seq2[Node, *Suspension] {
	return func(yield func(Node, *Suspension) bool) {
		for _, s := range g.suspensions {
			if !yield(Node{g, s.record}, s.Suspension) {
				return
			}
		}
	}
}

// Suspensions yields those that cover the object, expired ones too, with their
// records. A namespace counts as lying in itself.
func (n Node) Suspensions() iter.Seq2[Node, *Suspension] {
	if len(n.g.suspensions) == 0 {
		return noSuspensions
	}
	return n.g.SuspensionsOver(n.Object())
}

func noSuspensions(func(Node, *Suspension) bool) {}

// SuspensionsOver is [Node.Suspensions] for an object that the graph may lack, or have with older references.
func (g *Graph) SuspensionsOver(o Object) iter.Seq2[Node, *Suspension] {
	return func(yield func(Node, *Suspension) bool) {
		var lineage []types.UID
		for _, s := range g.suspensions {
			isItsNamespace := o.Kind == namespaceKind && o.Name == s.Namespace && s.Namespaces == nil
			if !s.Covers(o.Namespace) && !isItsNamespace {
				continue
			}
			if len(s.roots) > 0 {
				if lineage == nil {
					lineage = g.lineage(o)
				}
				if !slices.ContainsFunc(lineage, func(uid types.UID) bool { return s.roots[uid] }) {
					continue
				}
			}
			if !yield(Node{g, s.record}, s.Suspension) {
				return
			}
		}
	}
}

// lineage is the object's UID and each one that it or an ancestor refers to.
func (g *Graph) lineage(o Object) []types.UID {
	uids := []types.UID{o.UID}
	for _, ref := range o.Owners {
		uids = append(uids, ref.UID)
	}
	for ancestor := range g.ancestorsOf(o) {
		for e := range ancestor.Owners() {
			uids = append(uids, g.uids.uid(e.referent().owner))
		}
	}
	return uids
}

// ancestorsOf goes by the object's own references, and by their UIDs alone: a guard errs on the side of keeping.
func (g *Graph) ancestorsOf(o Object) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		var next []Node
		for _, ref := range o.Owners {
			if owner, ok := g.Node(ref.UID); ok && (owner.Namespace() == "" || owner.Namespace() == o.Namespace) {
				next = append(next, owner)
			}
		}
		for seen := map[Node]bool{}; len(next) > 0; next = next[1:] {
			if seen[next[0]] {
				continue
			}
			seen[next[0]] = true
			if !yield(next[0]) {
				return
			}
			for e := range next[0].Owners() {
				if owner, ok := e.Owner(); ok {
					next = append(next, owner)
				}
			}
		}
	}
}

func (g *Graph) setMarks(id nodeID, marks *Marks) {
	n := Node{g, id}
	if n.extra().marks.Equal(marks) {
		return
	}
	before, after := n.Marks(), marks.value()
	g.extra(id).marks = marks
	g.touchWithOwners(id)
	for e := range g.ownerEdges(id) {
		g.setTried(e, g.needsNoTry(id))
	}
	if before.Protected {
		g.protected--
	}
	if after.Protected {
		g.protected++
	}
	if before.Deletion.WindsDown() {
		g.windDowns--
	}
	if after.Deletion.WindsDown() {
		g.windDowns++
		g.touchWaitingBelow(id)
	}
	if before.Suspension != nil || after.Suspension != nil {
		g.setSuspension(id, before.Suspension, after.Suspension)
	}
}

// touchWaitingBelow touches all that a wind-down can reach through the node.
func (g *Graph) touchWaitingBelow(id nodeID) {
	throughWaiting := func(w *walk, owner nodeID) {
		if g.nodes.at(owner).phase == Waiting {
			w.dependentsOf(owner)
		}
	}
	for n := range (Node{g, id}).walk(throughWaiting) {
		g.touch(n.id)
	}
}

func (g *Graph) setSuspension(record nodeID, before, after *Suspension) {
	g.suspensions = slices.DeleteFunc(g.suspensions, func(s suspension) bool { return s.record == record })
	if after != nil {
		s := suspension{after, record, map[types.UID]bool{}}
		for _, uid := range after.Roots {
			s.roots[uid] = true
		}
		g.suspensions = append(g.suspensions, s)
	}
	if before != nil && before.Breaker {
		g.narrowBreaker(record, before, after)
	}
	g.TouchAll()
}

// TouchAll makes Changed yield every object that has an owner, is terminating or records a suspension.
func (g *Graph) TouchAll() {
	for _, s := range g.suspensions {
		g.touch(s.record)
	}
	for n := range g.nodesWhere(func(n *node) bool { return n.firstOwner != 0 || n.phase != Live }) {
		g.touch(n.id)
	}
}
