package graph

import (
	"iter"
	"reflect"
	"time"
)

// Marks is what an object's cascadegc.io annotations say.
type Marks struct {
	Protected  bool
	Deletion   *Deletion
	Suspension *Suspension

	// Needs is from cascadegc.io/depends-on, and ConfigNeeds from config.kubernetes.io/depends-on.
	Needs, ConfigNeeds *Needs
	Owners             *AnnotatedOwners
	Allows             *Allowance // only on a Namespace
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

// ancestorsOf goes by the object's own references, and by their UIDs alone: a guard errs on the side of keeping.
func (g *Graph) ancestorsOf(o Object) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		var next []Node
		for named := range g.NamedOwners(o) {
			if owner, ok := g.Node(named.UID); ok && (owner.Namespace() == "" || owner.Namespace() == named.Namespace) {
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
	g.setNeeds(id, before.Needs.value().Names, after.Needs.value().Names)
	if after.Owners != nil {
		g.annotated[id] = true
	} else {
		delete(g.annotated, id)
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
