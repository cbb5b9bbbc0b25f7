package propagation

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
)

// windDown is the strictest of the recorded deletions that reach an object.
type windDown struct {
	deadline, forceAt time.Time
	grace             int64
}

func (w *windDown) add(d *graph.Deletion) {
	if d == nil {
		return
	}
	if !d.Deadline.IsZero() {
		if w.deadline.IsZero() {
			w.deadline, w.grace = d.Deadline, d.Grace
		}
		w.deadline, w.grace = earlier(w.deadline, d.Deadline), min(w.grace, d.Grace)
	}
	w.forceAt = earlier(w.forceAt, d.ForceAt)
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// inherited gathers what is recorded on the waiting owners above an object. A
// record on an object that nobody has deleted means nothing.
func inherited(n graph.Node) (w windDown) {
	if !n.AnyWindDown() {
		return w
	}
	seen := map[graph.Node]bool{n: true}
	for next := []graph.Node{n}; len(next) > 0; next = next[1:] {
		for e := range next[0].Owners() {
			if owner, ok := e.Owner(); ok && owner.Phase() == graph.Waiting && !seen[owner] {
				seen[owner] = true
				next = append(next, owner)
				w.add(owner.Marks().Deletion)
			}
		}
	}
	return w
}

// graceFrom is the grace period for an object whose first DELETE is at start, or nil for its own.
func (r Rules) graceFrom(start time.Time, w windDown) *int64 {
	if w.deadline.IsZero() {
		return nil
	}
	// Only a request for zero gives zero. A deadline that has passed leaves one second.
	left := w.deadline.Sub(start)
	grace := max(seconds(left), 1)
	// A cancel does not add the time that an object has had already, and the
	// server's rounding of start does not add a second to what was asked for.
	if w.grace <= 1 || int64(left/time.Second) == w.grace {
		grace = w.grace
	}
	if r.MaxGrace > 0 {
		grace = min(grace, seconds(r.MaxGrace))
	}
	return ptr.To(max(grace, seconds(r.MinGrace)))
}

func seconds(d time.Duration) int64 {
	whole := int64(d / time.Second)
	if d%time.Second > 0 {
		whole++
	}
	return whole
}

// applyWindDown fills in what a wind-down asks of an object that is already terminating.
func (r Rules) applyWindDown(step *Step, w windDown, now time.Time) {
	if w == (windDown{}) {
		return
	}
	n := step.node
	deadline, grace := n.Deadline()
	start := deadline.Add(-time.Duration(grace) * time.Second)
	forced := slices.IndexFunc(r.ForceFinalizers, n.HasFinalizer)
	killable := !w.forceAt.IsZero() && (grace > 0 || forced >= 0)
	forceAt := later(w.forceAt, start.Add(r.MinGrace))
	switch shorter := r.graceFrom(start, w); {
	case killable && !now.Before(forceAt) && grace > 0:
		step.Action, step.Grace, step.cause = Shorten, ptr.To(int64(0)), causeForced
	case killable && !now.Before(forceAt):
		step.Action, step.Finalizer, step.cause = RemoveFinalizer, r.ForceFinalizers[forced], causeForced
	case shorter != nil && *shorter < grace:
		step.Action, step.Grace, step.cause = Shorten, shorter, causeWindDown
	case killable:
		step.Until = forceAt
	}
}

// asRoot is what an object's own recorded deletion asks of it.
func (r Rules) asRoot(n graph.Node, now time.Time) Step {
	step := Step{node: n, cause: causeNotCascading}
	if d := n.Marks().Deletion; n.Phase() != graph.Live && d.WindsDown() {
		r.applyWindDown(&step, windDown{forceAt: d.ForceAt}, now) // its grace came with its DELETE
	}
	return step
}

// windingDown reports whether a wind-down has yet to reach something through
// n. The record is above n or on it, so n must stay until then, even for
// dependents that do not block it.
func (r Rules) windingDown(n graph.Node, now time.Time) bool {
	w := inherited(n)
	w.add(n.Marks().Deletion)
	if w == (windDown{}) {
		return false
	}
	above := map[graph.Node]bool{n: true}
	for ancestor := range n.Ancestors() {
		above[ancestor] = true
	}
	for e := range n.Attached() {
		d := e.Dependent()
		if d.Phase() == graph.Live || above[d] || d.Marks().Protected { // waiting for an ancestor could be for ever
			continue
		}
		step := Step{node: d}
		r.applyWindDown(&step, w, now)
		if d.Phase() == graph.Waiting || step.Action != None || !step.Until.IsZero() {
			return true
		}
	}
	return false
}
