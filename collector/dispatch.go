package collector

import (
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// dispatch queues a changed object if it needs a write, and does the rest at once.
func (c *Collector) dispatch(n graph.Node) {
	c.reportReferences(n)
	c.reportAnnotations(n)
	c.noticeSuspension(n)
	c.followNamespace(n)
	c.emptier.onChange(n)
	needsWrite, needsConfirming := c.needsAcknowledgement(n) || c.needsSighting(n) || c.emptier.needed(n), false
	for _, step := range [...]propagation.Step{c.asDependent(n), c.asOwner(n)} {
		needsWrite = needsWrite || step.Action.Writes()
		needsConfirming = needsConfirming || len(step.Confirm)+len(step.ConfirmAbsent) > 0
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

// asDependent and asOwner apply a rule, and do the parts of its step that are not a write.
func (c *Collector) asDependent(n graph.Node) propagation.Step {
	step := c.rules.AsDependent(n, c.now)
	if c.breaker.count(n, step, c.now) { // it has tripped the breaker, which holds this object too
		step = c.rules.AsDependent(n, c.now)
	}
	c.takeLocally(n, step)
	return step
}

func (c *Collector) asOwner(n graph.Node) propagation.Step {
	step := c.rules.AsOwner(n, c.now)
	c.takeLocally(n, step)
	return step
}

// takeLocally does the parts of a step that are not a write.
func (c *Collector) takeLocally(n graph.Node, step propagation.Step) {
	for _, owner := range step.Ask {
		c.informers.Ask(owner)
	}
	if !step.Until.IsZero() {
		c.queue.AddAfter(n.UID(), n.Kind(), n.Cascade(), step.Until.Sub(c.now))
	}
	if step.Hold != propagation.NotHeld {
		c.reportHold(n, step)
	}
	if step.Hold == propagation.Needed {
		c.graph.MarkNeeded(n, step.User)
	}
	switch step.Action {
	case propagation.AwaitBarrier:
		// If it waits because of a DELETE of ours, the reply spares it a round of its own.
		if w := c.writing[n.UID()]; w != nil && w.inheritsBarrier() {
			return
		}
		if n.Phase() != graph.Live {
			c.beginCascade(n)
		}
		c.informers.AwaitBarrier(n)
	case propagation.ReleaseCycle:
		for _, member := range step.Cycle {
			c.graph.MarkInCycle(member.UID())
		}
	case propagation.Delete:
		if owner, passed := waitingOwner(n); owner.UID != "" && !passed {
			c.informers.Yield()
		}
	case propagation.None, propagation.DropReferences, propagation.RemoveFinalizer, propagation.Shorten:
	}
}

// leads is false from the moment that the term may be over, which Lead learns later.
func (c *Collector) leads() bool { return c.leading && c.gate.Leads() }
