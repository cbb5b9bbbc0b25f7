package propagation

import (
	"fmt"
	"iter"
	"time"

	"github.com/cascadegc/cascadegc/graph"
)

// awaitsUsers holds back the deletion of a live object for what depends on it, or may.
func (r Rules) awaitsUsers(step *Step, o owners, now time.Time) bool {
	n := step.node
	if r.Starting && o.has[Absent] {
		step.cause = causeUsersUnseen
		return true
	}
	if !n.Ordered() {
		return false
	}
	if r.Lagging && !n.PassedBarrier() && !coveredByOwners(n) {
		step.Action, step.cause = AwaitBarrier, causeUsersUnseen
		return true
	}
	user, need, needed := r.Holder(n, now)
	if needed {
		step.Hold, step.User, step.need = Needed, user, need
	}
	return needed
}

// confirmIdleUsers adds the owners that keep the object's users from being due. A barrier shows no deletion.
func (s *Step) confirmIdleUsers() {
	listed := map[graph.Node]bool{}
	for user := range s.node.Users() {
		if user.Phase() != graph.Live || s.node.GoesWith(user) {
			continue
		}
		for owner := range user.Ancestors() {
			if owner.Phase() == graph.Live && !listed[owner] {
				s.Confirm, listed[owner] = append(s.Confirm, owner), true
			}
		}
	}
}

// coveredByOwners reports an object whose owners all wait, and whose barriers have read its namespace.
func coveredByOwners(n graph.Node) bool {
	for e := range n.Owners() {
		if StateOf(e) != Waiting || e.Detached() {
			return false
		}
	}
	return true
}

// Holder finds an object that is due to go and has to go before n, and what it depends on: n, or an owner of n.
func (r Rules) Holder(n graph.Node, now time.Time) (user graph.Node, need graph.Name, found bool) {
	due := r.newDueness(now)
	for user, need := range n.Users() {
		if !n.GoesWith(user) && due.of(user) {
			return user, need, true
		}
	}
	return user, need, false
}

// DescribeNeed says why an object stays for its holder.
func DescribeNeed(needed, user graph.Identity, need graph.Name) string {
	if need == needed.Named() {
		return fmt.Sprintf("%s depends on it, and has to go first", user)
	}
	return fmt.Sprintf("%s depends on its owner %s, and has to go first", user, need)
}

// Due reports whether an object is terminating, or will be deleted with nothing more done by a person.
func (r Rules) Due(n graph.Node, now time.Time) bool { return r.newDueness(now).of(n) }

// dueness remembers the answers of Due while the graph stays as it is.
type dueness struct {
	rules Rules
	now   time.Time
	known map[graph.Node]bool
}

func (r Rules) newDueness(now time.Time) dueness { return dueness{r, now, map[graph.Node]bool{}} }

func (d dueness) of(n graph.Node) bool {
	if n.Phase() != graph.Live {
		return true
	}
	due, known := d.known[n]
	if !known {
		d.known[n] = false // live objects that own one another stay
		due = !n.Marks().Protected && (goesWithNamespace(n) || d.ownersGo(n))
		d.known[n] = due
	}
	return due
}

func goesWithNamespace(n graph.Node) bool {
	if !n.InTerminatingNamespace() {
		return false
	}
	for owner := range n.Ancestors() {
		if owner.Phase() == graph.Live && owner.Marks().Protected {
			return false
		}
	}
	return true
}

func (d dueness) ownersGo(n graph.Node) (owned bool) {
	for e := range n.Owners() {
		switch StateOf(e) {
		case Absent, Waiting:
		case Unknown: // it may be gone, and in doubt the needed object stays
			if _, patient := d.rules.patientWith(e, d.now); !patient {
				return false
			}
		case Present:
			if owner, _ := e.Owner(); owner.HasFinalizer(graph.FinalizerOrphan) || !d.of(owner) {
				return false
			}
		default:
			return false
		}
		owned = true
	}
	return owned && annotationFault(n) == ""
}

// waitsFor yields what has to be deleted, or gone, before n can be gone. The users of an
// object that is terminating are among them, so that a cycle stays one while its members go.
func (d dueness) waitsFor(n graph.Node) iter.Seq[graph.Node] {
	return func(yield func(graph.Node) bool) {
		for user := range n.Users() {
			if d.of(user) && !yield(user) {
				return
			}
		}
		for _, other := range d.waitsAsOwned(n) {
			if !yield(other) {
				return
			}
		}
	}
}

func (d dueness) waitsAsOwned(n graph.Node) (others []graph.Node) {
	switch {
	case n.Phase() == graph.Waiting:
		windingDown := d.rules.windingDown(n, d.now)
		for e := range n.Attached() {
			if e.Blocking() || !e.Tried() || windingDown && e.Dependent().Phase() == graph.Waiting {
				others = append(others, e.Dependent())
			}
		}
	case n.Phase() == graph.Live && !n.InTerminatingNamespace():
		for e := range n.Owners() {
			if owner, ok := e.Owner(); ok && owner.Phase() == graph.Live {
				others = append(others, owner)
			}
		}
	}
	return others
}
