package propagation

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
)

// AsDependent decides what an object's owners mean for it.
func (r Rules) AsDependent(n graph.Node, now time.Time) Step {
	step := Step{node: n, cause: causeOwners}
	var has [Unresolvable + 1]bool
	var undecided, beforeBarrier bool
	for e := range n.Owners() {
		state := StateOf(e)
		has[state] = true
		switch state {
		case Unknown:
			if !e.OwnerKind().Listing {
				step.Ask = append(step.Ask, e.Claim())
			}
			until, patient := r.patientWith(e, now)
			undecided = undecided || patient
			if patient && until.After(step.Until) {
				step.Until = until
			}
		case Waiting:
			beforeBarrier = beforeBarrier || !pastBarrier(e)
		default:
		}
	}

	orphaned := has[Orphaning] || has[Orphaned]
	if !orphaned && !has[Absent] && !has[Waiting] {
		step.Until = time.Time{} // it stays whatever the unknown owners turn out to be
		return step
	}
	switch {
	case undecided:
	case orphaned:
		step.drop(func(_ graph.Edge, s State) bool {
			return s == Orphaning || s == Orphaned || s == Absent || s == Waiting
		})
	case has[Present] || has[Unresolvable] || has[Unknown]:
		step.drop(func(e graph.Edge, s State) bool { return s == Absent || s == Waiting && pastBarrier(e) })
	case n.Phase() == graph.Live && !beforeBarrier:
		step.Action, step.Policy = Delete, policyFor(n, has[Waiting])
		step.confirm(Waiting)
	}
	return step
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
	releases := false
	i := 0
	for e := range s.node.Owners() {
		if state := StateOf(e); match(e, state) {
			s.Action, s.References = DropReferences, append(s.References, i)
			releases = releases || state != Absent
		}
		i++
	}
	// Were a remaining owner in truth gone, this would let a waiting owner go
	// early, or leave an orphan with nothing but a dead owner.
	if releases {
		s.confirm(Present)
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
