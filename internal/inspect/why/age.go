package why

import (
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/graph"
)

// deletedAt is when a terminating object's deletion was asked for.
func deletedAt(n graph.Node) time.Time {
	deadline, grace := n.Deadline()
	return deadline.Add(-time.Duration(grace) * time.Second)
}

// since is when the deletion began that the object holds up. It is zero if none records that, as when its owner is gone.
func (x *explainer) since(n graph.Node) (began time.Time) {
	container, _ := x.terminatingContainer(n)
	for _, waiting := range []graph.Node{n, x.top, container} {
		if waiting != (graph.Node{}) && waiting.Phase() != graph.Live && compareAges(deletedAt(waiting), began) < 0 {
			began = deletedAt(waiting)
		}
	}
	return began
}

// compareAges puts the oldest first, and the unknown last.
func compareAges(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// SortByAge puts the oldest first, of the causes and of the objects of each.
func (r *Report) SortByAge() {
	for _, c := range r.Causes {
		slices.SortStableFunc(c.Objects, func(a, b Held) int { return compareAges(a.Since, b.Since) })
	}
	slices.SortStableFunc(r.Causes, func(a, b *Cause) int { return compareAges(a.Objects[0].Since, b.Objects[0].Since) })
}

// HasStuck reports whether a deletion that was asked for, or is due, is held by more than a grace period that still runs.
func (r *Report) HasStuck() bool {
	return slices.ContainsFunc(r.Causes, func(c *Cause) bool { return !c.expected })
}
