package collector

import (
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// needsAcknowledgement reports a request whose author may be waiting to hear from a collector.
func (c *Collector) needsAcknowledgement(n graph.Node) bool {
	return !c.options.Observe && (unacknowledgedDeletion(n) || c.unacknowledgedSuspension(n))
}

func unacknowledgedDeletion(n graph.Node) bool {
	d := n.Marks().Deletion
	return d != nil && d.ID != "" && !d.Acknowledged && n.Phase() != graph.Live && annotations.CanAcknowledge(n.Kind())
}

// unacknowledgedSuspension leaves out one that reaches beyond this collector's scope: it cannot speak for the rest.
func (c *Collector) unacknowledgedSuspension(n graph.Node) bool {
	s := n.Marks().Suspension
	return s != nil && s.ID != "" && !s.Acknowledged && c.gate.InScope(n.Namespace()) && c.gate.InScope(s.Namespace)
}

func (c *Collector) acknowledgement(n graph.Node) (*write, error) {
	const recheck = 50 * time.Millisecond
	if !c.needsAcknowledgement(n) {
		return nil, nil
	}
	w := &write{Record: c.recordOf(Acknowledged, n)}
	switch {
	case !c.unacknowledgedSuspension(n):
		w.Reason = "its deletion was requested through cascadegc"
		w.request = gate.Patch(kube.Annotate(w.Object, annotations.Acknowledged, n.Marks().Deletion.ID))
	case c.writesUnderSuspension():
		c.queue.AddAfter(n.UID(), n.Kind(), 0, recheck)
		return nil, nil
	default:
		w.unreported = true
		w.request = gate.PatchRecord(kube.Annotate(w.Object, annotations.Acknowledged, n.Marks().Suspension.ID))
	}
	return w, nil
}

// writesUnderSuspension reports a write in flight that the gate would now refuse.
func (c *Collector) writesUnderSuspension() bool {
	for _, w := range c.writing {
		if hold := c.gate.Hold(w.atGate()); hold != nil && hold.Suspended {
			return true
		}
	}
	return false
}
