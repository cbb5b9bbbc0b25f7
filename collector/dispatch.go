package collector

import (
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/marks"
	"github.com/cascadegc/cascadegc/propagation"
)

// A rule is one of the two that apply to every object.
type rule func(propagation.Rules, graph.Node, time.Time) propagation.Step

var bothRules = [...]rule{propagation.Rules.AsDependent, propagation.Rules.AsOwner}

// dispatch queues a changed object if it needs a write, and does the rest at once.
func (c *Collector) dispatch(n graph.Node) {
	c.reportReferences(n)
	needsWrite, needsConfirming := c.needsAcknowledgement(n) || c.needsEmptying(n), false
	for _, apply := range bothRules {
		step := apply(c.rules, n, c.now)
		c.takeLocally(n, step)
		needsWrite = needsWrite || step.Action.Writes()
		needsConfirming = needsConfirming || len(step.Confirm) > 0
	}
	if !needsWrite {
		return
	}
	uid := n.UID()
	if needsConfirming {
		c.reads.see(uid)
	}
	c.queue.Add(uid, n.Kind(), n.Cascade())
}

// takeLocally does the parts of a step that are not a write.
func (c *Collector) takeLocally(n graph.Node, step propagation.Step) {
	for _, owner := range step.Ask {
		c.informers.Ask(owner)
	}
	if !step.Until.IsZero() {
		c.queue.AddAfter(n.UID(), n.Kind(), n.Cascade(), step.Until.Sub(c.now))
	}
	if step.Dangling {
		c.countDangling(n)
	}
	if step.Hold != propagation.NotHeld {
		c.reportHold(n, step)
	}
	switch step.Action {
	case propagation.AwaitBarrier:
		// If it waits because of a DELETE of ours, the reply spares it a round of its own.
		if w := c.writing[n.UID()]; w == nil || !w.inheritsBarrier {
			c.beginCascade(n)
			c.informers.AwaitBarrier(n)
		}
	case propagation.ReleaseCycle:
		for _, member := range step.Cycle {
			c.graph.MarkInCycle(member.UID())
		}
	default:
	}
}

// needsAcknowledgement reports a deleted object whose requester may be waiting to hear from a collector.
func (c *Collector) needsAcknowledgement(n graph.Node) bool {
	if n.Phase() == graph.Live || c.options.Observe {
		return false
	}
	if d := n.Marks().Deletion; d == nil || d.Acknowledged || d.ID == "" {
		return false
	}
	_, suspended := propagation.SuspensionOf(n, c.now)
	return !suspended
}

// mayWrite has the work that it turns away done later.
func (c *Collector) mayWrite() bool {
	known := c.knowsSuspensions()
	c.blind = c.blind || !known
	return known
}

// knowsSuspensions is false until their records have been listed. No write is
// safe before that, or a restart would end a suspension for a moment.
func (c *Collector) knowsSuspensions() bool { return c.informers.Synced(marks.RecordKind) }
