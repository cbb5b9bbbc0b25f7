// Package propagation is the rules of cascading deletion: given an object in an
// owner graph and the time, it says what the next step is, and why. It does no
// I/O and changes nothing, so a collector, a preview and a fake client that all
// follow it cannot disagree.
//
// Each object has two roles, and a rule for each: [Rules.AsDependent] and
// [Rules.AsOwner]. Apply both to whatever [graph.Graph.Changed] yields.
package propagation

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
)

// Rules holds the settings of the rules. The zero value works, and it is safe
// for concurrent use on different graphs.
type Rules struct {
	// Patience is how long an unknown owner may hold up a decision before it
	// counts as present. Zero is for ever.
	Patience time.Duration
	// Quarantine is how long an object is left alone after its owner was found
	// missing without being seen to go. It gives a breaker time to count.
	Quarantine time.Duration
	// Tripped has the namespaces in which that time does not run out, because a
	// breaker has tripped there and no record says so yet.
	Tripped map[string]bool
	// RestoreHold is how long such an object is left alone if a live object has its
	// owner's kind and name, as after a restore. It gives somebody time to repair it.
	RestoreHold time.Duration
	// MinGrace and MaxGrace bound the grace period that a recorded deletion
	// gives to a descendant. A MaxGrace of zero is no bound.
	MinGrace, MaxGrace time.Duration
	// ForceFinalizers are the only foreign finalizers that a hard kill removes.
	ForceFinalizers []string
	// Lagging says that the graph may lack the latest writes. Where [graph.Node.Ordered], a
	// deletion then waits for a barrier, since a depends-on annotation may be among them.
	Lagging bool
	// Starting says that some kinds have not had their first list. Any of them
	// may have such an annotation, so nothing is deleted for an owner that is gone.
	Starting bool
}

// Action is the kind of a step.
type Action uint8

const (
	// None leaves the object as it is until something changes.
	None Action = iota
	// AwaitBarrier asks that the graph be shown to hold all the object's dependents, or a live object's users.
	AwaitBarrier
	// Delete deletes the object with Step.Policy and Step.Grace.
	Delete
	// DropReferences removes Step.References and Step.Disowned.
	DropReferences
	// RemoveFinalizer removes Step.Finalizer.
	RemoveFinalizer
	// ReleaseCycle calls for [graph.Graph.MarkInCycle] on each of Step.Cycle.
	ReleaseCycle
	// Shorten deletes a terminating object again, with Step.Grace and no policy.
	Shorten
)

// Writes reports whether the action changes the object on the server.
func (a Action) Writes() bool { return a != None && a != AwaitBarrier && a != ReleaseCycle }

func (a Action) String() string {
	return [...]string{"none", "await barrier", "delete", "drop references", "remove finalizer", "release cycle", "shorten grace"}[a]
}

// Step is what to do about one object now. Like the nodes in it, it is good
// until the graph changes.
type Step struct {
	Action     Action
	Policy     metav1.DeletionPropagation
	Grace      *int64           // seconds; nil leaves the object its own
	References []int            // indexes into the object's ownerReferences, ascending
	Disowned   []graph.Identity // entries of its cascadegc.io/owners
	Finalizer  string
	Cycle      []graph.Node

	// Hold is the guard that changed the step, and Record the record of a
	// suspension or of the breaker.
	Hold   Hold
	Record graph.Node
	// User is an object that a Needed one stays for. Pass both to [graph.Graph.MarkNeeded].
	User graph.Node
	// Dangling is set if the object goes, now or after its quarantine, for an
	// owner whose deletion nobody saw. It is what a breaker counts.
	Dangling bool

	// Ask lists the unknown owners to look up on the server, whatever the action.
	Ask []graph.Identity
	// Confirm lists the owners on whose phase the action rests, and which no
	// precondition on the object itself can guard. Read them just before acting.
	Confirm []graph.Node
	// ConfirmAbsent lists the missing owners to look up again just before acting,
	// because a restore may have given one's name to a new object by now.
	ConfirmAbsent []graph.Identity
	// Until, unless zero, is when the step changes even if the graph does not.
	Until time.Time

	node  graph.Node
	cause cause
	need  graph.Name // what User names
}

type cause uint8

const (
	causeOwners cause = iota
	causeNotCascading
	causeBarrier
	causeDependentsLeft
	causeBlockersLeft
	causeUntriedLeft
	causeMismatchesLeft
	causeFreed
	causeUnblocked
	causeCycle
	causeWindDown
	causeWindingDown
	causeForced
	causeUsersUnseen
)

// Reason says why this is the step, in a phrase fit for a log or a person.
// It is built on demand because most steps are never shown.
func (s Step) Reason() string {
	if s.Hold != NotHeld && s.Action == None {
		return s.describeCause() + ", but " + s.describeHold()
	}
	return s.describeCause()
}

func (s Step) describeCause() string {
	switch s.cause {
	case causeOwners:
		return describeOwners(s.node)
	case causeNotCascading:
		return "it is not waiting for its dependents"
	case causeBarrier:
		return "not all of its dependents may have been seen yet"
	case causeUsersUnseen:
		return describeOwners(s.node) + ", but not all that depends on it may have been seen yet"
	case causeDependentsLeft:
		return "it still has to free " + someOf(s.node, -1, func(e graph.Edge) bool { return !e.Detached() })
	case causeBlockersLeft:
		return "it is blocked by " + someOf(s.node, s.node.Blockers(), graph.Edge.Blocking)
	case causeUntriedLeft:
		return "it still has to delete " + someOf(s.node, s.node.Untried(), func(e graph.Edge) bool { return !e.Tried() })
	case causeMismatchesLeft:
		return "a reference with its UID under another name or kind is not settled yet"
	case causeFreed:
		return "all its dependents are freed"
	case causeUnblocked:
		return "no dependent blocks it"
	case causeWindDown:
		return "its tree is being stopped with a shorter grace period"
	case causeWindingDown:
		return "its dependents are still winding down"
	case causeForced:
		return "it outlived the time that its tree was given to stop"
	default:
		return "it is blocked only by a cycle that it is part of"
	}
}

const mostNamed = 3

func describeOwners(n graph.Node) string {
	var parts []string
	more := 0
	for e := range n.Owners() {
		if len(parts) < mostNamed {
			parts = append(parts, Describe(e))
		} else {
			more++
		}
	}
	if more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	if fault := annotationFault(n); fault != "" {
		parts = append(parts, fault)
	}
	if len(parts) == 0 {
		return "it has no owner"
	}
	return strings.Join(parts, "; ")
}

// someOf names the first matching dependents, of total in all. A negative total is not known.
func someOf(n graph.Node, total int, match func(graph.Edge) bool) string {
	var names []string
	for e := range n.Dependents() {
		if !match(e) {
			continue
		}
		if len(names) == mostNamed {
			if total < 0 {
				return strings.Join(names, ", ") + " and more"
			}
			return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), total-mostNamed)
		}
		o := e.Dependent().Object()
		name := o.String()
		if !o.Deadline.IsZero() {
			name += " (" + HeldBy(o) + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// HeldBy says what keeps a terminating object, as in "held by example.com/backup".
func HeldBy(o graph.Object) string {
	if len(o.Finalizers) == 0 && o.Grace == 0 {
		return "terminating"
	}
	if len(o.Finalizers) == 0 {
		return "terminating, due " + o.Deadline.UTC().Format(time.RFC3339)
	}
	return "held by " + strings.Join(o.Finalizers, " and ")
}
