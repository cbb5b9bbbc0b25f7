package propagation

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
)

// AsDependent decides what an object's owners mean for it.
func (r Rules) AsDependent(n graph.Node, now time.Time) Step {
	return unlessSuspended(r.asDependent(n, now), now)
}

// owners sums up an object's references.
type owners struct {
	has           [Unresolvable + 1]bool
	count         int
	undecided     bool // an unknown owner may still turn out to be anything
	beforeBarrier bool
	dangling      bool // an owner is absent, and nobody saw its deletion
	replaced      bool // and another object has its name
	danglingSince time.Time
}

func (r Rules) sumUpOwners(step *Step, now time.Time) (o owners) {
	for e := range step.node.Owners() {
		state := StateOf(e)
		o.has[state], o.count = true, o.count+1
		switch state {
		case Unknown:
			if !e.OwnerKind().Listing {
				step.Ask = append(step.Ask, e.Referent())
			}
			if until, patient := r.patientWith(e, now); patient {
				o.undecided, step.Until = true, later(step.Until, until)
			}
		case Waiting:
			o.beforeBarrier = o.beforeBarrier || !pastBarrier(e)
		case Absent:
			if !e.Witnessed() {
				o.dangling, o.danglingSince = true, later(o.danglingSince, e.UnresolvedSince())
				o.replaced = o.replaced || e.Replaced()
			}
		default:
		}
	}
	return o
}

func (r Rules) asDependent(n graph.Node, now time.Time) Step {
	step := Step{node: n, cause: causeOwners}
	o := r.sumUpOwners(&step, now)
	orphaned := o.has[Orphaning] || o.has[Orphaned]
	kept := o.has[Present] || o.has[Unresolvable] || o.has[Unknown] || annotationFault(n) != ""
	step.Dangling = o.dangling && !orphaned && !kept && n.Phase() == graph.Live && !n.Marks().Protected
	switch {
	case !orphaned && !o.has[Absent] && !o.has[Waiting]:
		step.Until = time.Time{} // it stays whatever the unknown owners turn out to be
	case o.undecided:
	case orphaned:
		step.drop(func(e graph.Edge, s State) bool { // an unvouched owner's deletion may yet be seen
			return s == Orphaning || s == Orphaned || s == Absent || s == Waiting || Unvouched(e)
		})
	case o.dangling && step.heldByBreaker(now):
		step.drop(waitingPastBarrier) // the missing owner may come back, so it counts as present
	case o.dangling && r.Tripped[n.Namespace()]:
		step.Hold, step.Until = Quarantined, time.Time{}
	case o.replaced && r.RestoreHold > 0 && now.Before(o.danglingSince.Add(r.RestoreHold)):
		step.Hold, step.Until = Restored, o.danglingSince.Add(r.RestoreHold)
		step.drop(waitingPastBarrier)
	case o.dangling && r.Quarantine > 0 && now.Before(o.danglingSince.Add(r.Quarantine)):
		step.Hold, step.Until = Quarantined, o.danglingSince.Add(r.Quarantine)
	case kept:
		step.drop(func(e graph.Edge, s State) bool { return s == Absent || waitingPastBarrier(e, s) })
	case n.Marks().Protected:
		step.Hold = Protected
	case o.beforeBarrier && r.beginsEarly(n, o):
		step.Action, step.Policy = Delete, metav1.DeletePropagationForeground
		step.Grace = r.graceFrom(now, inherited(n))
		step.confirm(Waiting)
	case o.beforeBarrier:
	case n.Phase() == graph.Live && r.awaitsUsers(&step, o, now):
	case n.Phase() == graph.Live:
		step.Action, step.Policy = Delete, policyFor(n, o.has[Waiting])
		step.Grace = r.graceFrom(now, inherited(n))
		step.confirm(Waiting)
		if r.Lagging && n.Ordered() {
			step.confirmIdleUsers()
		}
	default:
		r.applyWindDown(&step, inherited(n), now)
		if step.Action != None {
			step.confirm(Waiting)
		}
	}
	if r.RestoreHold > 0 && o.dangling && !o.replaced && step.Hold == NotHeld && step.Action.Writes() {
		step.confirmAbsent()
	}
	return step
}

// beginsEarly picks the objects that are deleted while their owner is still at the barrier. One may have a
// dependent that no watch has shown, so it has to stay, in the foreground, until the barrier is passed:
// once it was gone, nothing in the cluster would tie that dependent to the owner. That costs
// an object with dependents nothing. It costs a Pod one request, and lets it start to stop.
func (r Rules) beginsEarly(n graph.Node, o owners) bool {
	worthIt := n.HasDependents() || n.Kind() == schema.GroupKind{Kind: "Pod"}
	return r.Lagging && !r.Starting && worthIt && o.count == 1 && n.Phase() == graph.Live &&
		!n.HasFinalizer(graph.FinalizerOrphan) && !n.Ordered()
}

func waitingPastBarrier(e graph.Edge, s State) bool { return s == Waiting && pastBarrier(e) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// patientWith reports whether an unknown owner still holds up decisions, and until when.
func (r Rules) patientWith(e graph.Edge, now time.Time) (time.Time, bool) {
	if r.Patience == 0 {
		return time.Time{}, true
	}
	until := e.UnresolvedSince().Add(r.Patience)
	return until, now.Before(until)
}

func pastBarrier(e graph.Edge) bool {
	owner, _ := e.Owner()
	return owner.PassedBarrier()
}

// policyFor always names a policy, since the default of some kinds is Orphan.
func policyFor(n graph.Node, ownerWaits bool) metav1.DeletionPropagation {
	switch {
	case n.HasFinalizer(graph.FinalizerOrphan):
		return metav1.DeletePropagationOrphan
	case n.HasFinalizer(graph.FinalizerForeground), ownerWaits && mayHaveDependents(n):
		return metav1.DeletePropagationForeground
	}
	return metav1.DeletePropagationBackground
}

func mayHaveDependents(n graph.Node) bool {
	for e := range n.Mismatches() {
		if StateOf(e) == Unknown {
			return true
		}
	}
	return n.HasDependents()
}

func (s *Step) drop(match func(graph.Edge, State) bool) {
	releases, waits := false, false
	i, position := 0, 0
	for e := range s.node.Owners() {
		if state := StateOf(e); match(e, state) {
			s.Action = DropReferences
			if e.Annotated() {
				s.Disowned = append(s.Disowned, s.node.Marks().Owners.Entries[position].Identity)
			} else {
				s.References = append(s.References, i)
			}
			releases, waits = releases || state != Absent, waits || state == Waiting
		}
		if e.Annotated() {
			position++
		} else {
			i++
		}
	}
	// Were a remaining owner in truth gone, this would let a waiting owner go
	// early, or leave an orphan with nothing but a dead owner.
	if releases {
		s.confirm(Present)
	}
	if waits { // its policy may since have changed to one under which it still owns
		s.confirm(Waiting)
	}
}

func (s *Step) confirm(state State) {
	for e := range s.node.Owners() {
		if StateOf(e) == state {
			owner, _ := e.Owner()
			s.Confirm = append(s.Confirm, owner)
		}
	}
}

func (s *Step) confirmAbsent() {
	for e := range s.node.Owners() {
		if StateOf(e) == Absent && !e.Witnessed() && e.OwnerKind().Served {
			s.ConfirmAbsent = append(s.ConfirmAbsent, e.Referent())
		}
	}
}
