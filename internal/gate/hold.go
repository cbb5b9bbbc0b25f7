package gate

import (
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

// Hold is why a write may not pass.
type Hold struct {
	Reason string
	// Until, unless zero, is when the hold ends by itself.
	Until time.Time
	// Suspended is set if the guard is a suspension, and Hidden if none is known but one could be.
	Suspended, Hidden bool
}

func (h *Hold) Error() string { return h.Reason }

// Hold returns the guard that is in a write's way, or nil. The caller holds the lock.
func (g *Gate) Hold(w Write) *Hold {
	if !w.Request.changesObject() {
		return nil
	}
	o, now := w.Object, time.Now().Add(g.options.ClockOffset)
	if !g.InScope(o.Namespace) {
		return &Hold{Reason: "it is out of scope"}
	}
	if w.Emptying != "" {
		return g.holdOn(o, namespaces.Guard(g.options.Graph, o, w.Emptying, now))
	}
	n, known := g.options.Graph.Node(o.UID)
	if !known {
		return &Hold{Reason: "it is no longer known"}
	}
	if record, suspended := propagation.SuspensionOf(n, now); suspended {
		return g.holdOn(o, namespaces.SuspendedBy(record.Identity(), o))
	}
	if _, deletes := w.Request.(Delete); !deletes || n.Phase() != graph.Live {
		return nil
	}
	if n.Marks().Protected {
		return &Hold{Reason: "it is protected"}
	}
	if step := (propagation.Rules{}).AsDependent(n, now); step.Hold == propagation.Breaker {
		return &Hold{Reason: step.Reason(), Until: step.Until}
	}
	if g.options.Cautious && len(g.hiddenNamespaces()) > 0 {
		return &Hold{Reason: "a suspension could be hidden from you", Hidden: true}
	}
	return nil
}

// InScope reports whether objects in the namespace may be changed.
func (g *Gate) InScope(namespace string) bool {
	return len(g.options.Namespaces) == 0 || slices.Contains(g.options.Namespaces, namespace)
}

func (g *Gate) holdOn(o graph.Object, kept namespaces.Kept) *Hold {
	if kept.Hold == propagation.NotHeld {
		return nil
	}
	hold := &Hold{Reason: kept.Reason, Suspended: kept.Hold == propagation.Suspended && kept.Cause != o.Identity}
	if record, ok := g.options.Graph.Node(kept.Cause.UID); ok && hold.Suspended {
		hold.Until = record.Marks().Suspension.Until
	}
	return hold
}
