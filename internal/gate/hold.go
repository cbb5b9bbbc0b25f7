package gate

import (
	"fmt"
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
		hold, cause := namespaces.Guard(g.options.Graph, o, w.Emptying, now)
		if n, known := g.options.Graph.Node(o.UID); known && hold == propagation.NotHeld { // the watch may be ahead of the pass
			hold, cause = namespaces.Guard(g.options.Graph, n.Object(), w.Emptying, now)
		}
		return g.describe(hold, o, cause)
	}
	n, known := g.options.Graph.Node(o.UID)
	if !known {
		return &Hold{Reason: "it is no longer known"}
	}
	if record, suspended := propagation.SuspensionOf(n, now); suspended {
		return g.describe(propagation.Suspended, o, record.Identity())
	}
	if _, deletes := w.Request.(Delete); !deletes || n.Phase() != graph.Live {
		return nil
	}
	if n.Marks().Protected {
		return g.describe(propagation.Protected, o, graph.Identity{})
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

func (g *Gate) describe(hold propagation.Hold, o graph.Object, cause graph.Identity) *Hold {
	switch {
	case hold == propagation.NotHeld:
		return nil
	case hold == propagation.Protected && cause.UID == "":
		return &Hold{Reason: "it is protected"}
	case hold == propagation.Protected:
		return &Hold{Reason: fmt.Sprintf("it belongs to %s, which is protected", cause)}
	case cause == o.Identity:
		return &Hold{Reason: "it records a suspension, which `gc resume` ends"}
	}
	suspended := &Hold{Reason: fmt.Sprintf("collection is suspended by %s", cause), Suspended: true}
	if record, ok := g.options.Graph.Node(cause.UID); ok {
		suspended.Until = record.Marks().Suspension.Until
	}
	return suspended
}
