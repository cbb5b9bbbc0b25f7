package propagation

import (
	"fmt"
	"time"

	"github.com/cascadegc/cascadegc/graph"
)

// Hold is a guard that keeps an object from what its owners would mean for it.
type Hold uint8

const (
	// NotHeld means that no guard is in the way.
	NotHeld Hold = iota
	// Protected is an object with the protect annotation.
	Protected
	// Suspended is an object that a suspension covers.
	Suspended
	// Quarantined is an object whose owner went missing less than Rules.Quarantine ago.
	Quarantined
	// Breaker is an object whose owner went missing, while the breaker is tripped.
	Breaker
	// Restored is an object whose owner was replaced, unseen, less than Rules.RestoreHold ago.
	Restored
	// Needed is an object that stays until one that depends on it, or on its owner, is gone.
	Needed
)

func (h Hold) String() string {
	return [...]string{"not held", "protected", "suspended", "quarantined", "breaker", "restored", "needed"}[h]
}

// SuspensionOf finds the record of a suspension that forbids any change to the object.
func SuspensionOf(n graph.Node, now time.Time) (graph.Node, bool) { return activeRecord(n, false, now) }

func activeRecord(n graph.Node, breaker bool, now time.Time) (graph.Node, bool) {
	for record, s := range n.Suspensions() {
		if s.Breaker == breaker && s.ActiveAt(now) {
			return record, true
		}
	}
	return graph.Node{}, false
}

func unlessSuspended(step Step, now time.Time) Step {
	if !step.Action.Writes() {
		return step
	}
	record, suspended := SuspensionOf(step.node, now)
	if !suspended {
		return step
	}
	return Step{node: step.node, cause: step.cause, Hold: Suspended, Record: record, Until: record.Marks().Suspension.Until}
}

func (s *Step) heldByBreaker(now time.Time) bool {
	record, held := activeRecord(s.node, true, now)
	if held {
		s.Hold, s.Record, s.Until = Breaker, record, record.Marks().Suspension.Until
	}
	return held
}

func (s Step) describeHold() string {
	until := s.Until.UTC().Format(time.RFC3339)
	switch s.Hold {
	case Protected:
		return "it is protected by the annotation cascadegc.io/protect"
	case Quarantined:
		if s.Until.IsZero() {
			return "nobody saw that deletion, and the breaker has tripped"
		}
		return "nobody saw that deletion, so it is kept until " + until
	case Restored:
		return "another object has that owner's name, as after a restore, so it is kept for `gc repair` until " + until
	case Needed:
		return DescribeNeed(s.node.Identity(), s.User.Identity(), s.need)
	case Breaker:
		return fmt.Sprintf("nobody saw that deletion, and the breaker is tripped (%s)", s.Record.Identity())
	default:
		text := fmt.Sprintf("collection is suspended by %s", s.Record.Identity())
		if !s.Until.IsZero() {
			text += " until " + until
		}
		if reason := s.Record.Marks().Suspension.Reason; reason != "" {
			text += " (" + reason + ")"
		}
		return text
	}
}
