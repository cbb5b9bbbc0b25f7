package propagation

import (
	"iter"
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/graph"
)

// AsOwner decides whether an object that waits for its dependents may go.
func (r Rules) AsOwner(n graph.Node, now time.Time) Step {
	step := r.asOwner(n, now)
	if step.Action == None {
		root := r.asRoot(n, now)
		step.Until = earlier(step.Until, root.Until)
		if root.Action != None {
			step = root
		}
	}
	return unlessSuspended(step, now)
}

func (r Rules) asOwner(n graph.Node, now time.Time) Step {
	switch {
	case !n.Phase().Cascading():
		return Step{node: n, cause: causeNotCascading}
	case !n.PassedBarrier():
		return Step{node: n, cause: causeBarrier, Action: AwaitBarrier}
	case n.Phase() == graph.Orphaning:
		return orphaning(n)
	}
	return r.waiting(n, now)
}

func orphaning(n graph.Node) Step {
	for range n.Attached() {
		return Step{node: n, cause: causeDependentsLeft}
	}
	// No patience runs out here: going on could cost a dependent its life.
	if _, unsettled := (Rules{}).unsettled(n, time.Time{}); unsettled {
		return Step{node: n, cause: causeMismatchesLeft}
	}
	return Step{node: n, cause: causeFreed, Action: RemoveFinalizer, Finalizer: graph.FinalizerOrphan}
}

func (r Rules) waiting(n graph.Node, now time.Time) Step {
	release := Step{node: n, cause: causeUnblocked, Action: RemoveFinalizer, Finalizer: graph.FinalizerForeground}
	switch {
	case n.InCycle():
		release.cause = causeCycle
	case n.Blockers() > 0:
		if cycle := deadlock(n); cycle != nil {
			return Step{node: n, cause: causeCycle, Action: ReleaseCycle, Cycle: cycle}
		}
		return Step{node: n, cause: causeBlockersLeft}
	}
	if n.Untried() > 0 {
		return Step{node: n, cause: causeUntriedLeft}
	}
	if until, unsettled := r.unsettled(n, now); unsettled {
		return Step{node: n, cause: causeMismatchesLeft, Until: until}
	}
	if r.windingDown(n, now) {
		return Step{node: n, cause: causeWindingDown}
	}
	return release
}

// unsettled looks for a reference that may yet turn out to name n under another kind.
func (r Rules) unsettled(n graph.Node, now time.Time) (time.Time, bool) {
	for e := range n.Mismatches() {
		if until, patient := r.patientWith(e, now); patient && !e.Detached() && StateOf(e) == Unknown {
			return until, true
		}
	}
	return time.Time{}, false
}

// deadlock returns the cycle of waiting objects that n is part of, if nothing
// outside it blocks a member: all that n waits for must in turn wait for n.
//
// Either search alone can rule that out. The one upwards is short in a wide
// tree and the one downwards in a long chain, so they take turns, and the cost
// is that of the shorter.
func deadlock(n graph.Node) []graph.Node {
	for budget := shortSearch; ; budget *= 4 {
		if budget > shortSearch && !n.OnCycle() { // amid a long chain both are long, so its links share one search
			return nil
		}
		below := search(n, blockers, budget)
		if below.failed || below.complete && !below.has(n) {
			return nil
		}
		above := search(n, waitingOwners, budget)
		if above.complete && !above.has(n) {
			return nil
		}
		if !below.complete || !above.complete {
			continue
		}
		for _, member := range below.order {
			if !above.has(member) {
				return nil
			}
		}
		return below.order
	}
}

// reached is what a search found, without its start unless it came back to it.
type reached struct {
	order            []graph.Node
	index            map[graph.Node]bool // nil in a short search
	complete, failed bool
}

// shortSearch is how many objects are cheaper to scan than to index. Each link of a long chain searches that far.
const shortSearch = 16

func (r *reached) has(n graph.Node) bool {
	if r.index == nil {
		return slices.Contains(r.order, n)
	}
	return r.index[n]
}

// search follows next for at most budget edges. It fails when next marks a node as unfit.
func search(start graph.Node, next func(graph.Node) iter.Seq2[graph.Node, bool], budget int) (r reached) {
	if budget > shortSearch {
		r.index = map[graph.Node]bool{}
	}
	for i, from := 0, start; ; i, from = i+1, r.order[i] {
		for n, fit := range next(from) {
			budget--
			if budget < 0 || !fit {
				r.failed = !fit
				return r
			}
			if r.has(n) {
				continue
			}
			r.order = append(r.order, n)
			if r.index != nil {
				r.index[n] = true
			}
		}
		if i == len(r.order) {
			r.complete = true
			return r
		}
	}
}

func blockers(n graph.Node) iter.Seq2[graph.Node, bool] {
	return func(yield func(graph.Node, bool) bool) {
		for e := range n.Dependents() {
			if d := e.Dependent(); e.Blocking() && !yield(d, d.Phase() == graph.Waiting && d.PassedBarrier()) {
				return
			}
		}
	}
}

func waitingOwners(n graph.Node) iter.Seq2[graph.Node, bool] {
	return func(yield func(graph.Node, bool) bool) {
		for e := range n.Owners() {
			if owner, ok := e.Owner(); ok && e.Blocking() && owner.Phase() == graph.Waiting && !yield(owner, true) {
				return
			}
		}
	}
}
