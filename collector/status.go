package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/propagation"
)

// Status is the collector's state in a few numbers.
type Status struct {
	Objects        int // in the graph
	Queued         int // objects that wait for a write, have one in flight, or wait to retry one
	Leading        bool
	BreakerTripped bool
	Broken         []informers.Broken
	Suspensions    []Suspension // oldest first
}

// Status is cheap enough to call on every scrape of metrics.
func (c *Collector) Status() (s Status) {
	c.locked(func() {
		s = Status{
			Objects: c.graph.Len(), Queued: c.queue.Len(), Leading: c.leading,
			BreakerTripped: c.breaker.tripped(c.now), Broken: c.informers.Broken(""),
			Suspensions: c.suspensionsInForce().oldestFirst(),
		}
	})
	return s
}

// Stuck is an object whose deletion has begun or is called for, and has not ended.
type Stuck struct {
	Object graph.Identity
	Reason string
	// Since is when it should have gone. For a Pod in its grace period, and for what
	// waits for such Pods, that is still to come. It is zero if it is not known.
	Since time.Time
	// Hold is the guard that keeps the object, or keeps all that it is waiting for, if one does.
	Hold propagation.Hold
}

// Stuck lists what is waiting or held, and why, oldest first. It reads the whole graph.
func (c *Collector) Stuck() (all []Stuck) {
	c.locked(func() {
		delays := c.delays()
		for n := range c.graph.Nodes() {
			if reason, stuck := c.whyStuck(n); stuck {
				d := delays.of(n)
				all = append(all, Stuck{n.Identity(), reason, d.since, d.hold})
			}
		}
	})
	slices.SortFunc(all, func(a, b Stuck) int {
		return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.Object.String(), b.Object.String()))
	})
	return all
}

func (c *Collector) whyStuck(n graph.Node) (reason string, stuck bool) {
	asDependent, asOwner := c.rules.AsDependent(n, c.now), c.rules.AsOwner(n, c.now)
	if asDependent.Action.Writes() || asOwner.Action.Writes() {
		step := asDependent
		if !step.Action.Writes() {
			step = asOwner
		}
		return fmt.Sprintf("%s, but %s", step.Reason(), c.whyNotWritten(n, step)), true
	}
	switch {
	case asOwner.Action == propagation.AwaitBarrier:
		return c.whyAtBarrier(n, asOwner), true
	case asDependent.Action == propagation.AwaitBarrier:
		return c.whyAtBarrier(n, asDependent), true
	case asDependent.Hold != propagation.NotHeld:
		return asDependent.Reason(), true
	case n.Phase().Cascading():
		return asOwner.Reason(), true
	case n.Phase() == graph.Terminating:
		return "it is " + propagation.HeldBy(n.Object()), true
	case len(asDependent.Ask) > 0:
		return asDependent.Reason(), true
	}
	return "it waits for its owners", false
}

func (c *Collector) whyNotWritten(n graph.Node, step propagation.Step) string {
	f, failed := c.failures[n.UID()]
	switch obstacle := c.gate.Obstacle(); {
	case c.leading && obstacle != nil:
		return obstacle.Error()
	case failed:
		return fmt.Sprintf("the step to %s fails: %v", step.Action, f.err)
	case c.options.Observe:
		return "the collector only observes"
	}
	return fmt.Sprintf("the step to %s has not been taken yet", step.Action)
}

func (c *Collector) whyAtBarrier(n graph.Node, step propagation.Step) string {
	switch broken := c.informers.Broken(n.Reach()); {
	case len(broken) == 0:
		return step.Reason()
	case n.Phase() == graph.Orphaning:
		return orphanWaitsFor(broken)
	default:
		return "it waits to read " + describeBroken(broken)
	}
}

// Settle returns once the collector has nothing left to do about the writes
// that were made before the call. Objects that something else holds, such as a
// foreign finalizer, may remain. If ctx ends first, the error says what is left
// and why. It lists the whole cluster, so it is meant for tests.
func (c *Collector) Settle(ctx context.Context) error {
	for {
		var before, after int
		c.locked(func() { before = c.writes })
		if err := c.informers.Sync(ctx); err != nil {
			return c.unsettled(err)
		}
		for idle := false; !idle; {
			if err := cmp.Or(c.informers.WaitIdle(ctx), c.queue.WaitIdle(ctx)); err != nil {
				return c.unsettled(err)
			}
			c.locked(func() {
				freed := c.leading && c.reviewNeeded()
				idle, after = !freed && !c.informers.Busy() && c.queue.Len() == 0, c.writes
			})
		}
		if waited, err := c.emptier.awaitAdmissionLag(ctx); err != nil {
			return c.unsettled(err)
		} else if !waited && after == before {
			c.flush()
			return nil
		}
	}
}

func (c *Collector) unsettled(cause error) error {
	const mostListed = 20
	errs := []error{fmt.Errorf("the collector has not settled: %w", cause)}
	for _, b := range c.Status().Broken {
		errs = append(errs, fmt.Errorf("cannot read %s: %w", b.Resource, b.Err))
	}
	stuck := c.Stuck()
	for _, s := range stuck[:min(len(stuck), mostListed)] {
		errs = append(errs, fmt.Errorf("%s: %s", s.Object, s.Reason))
	}
	if len(stuck) > mostListed {
		errs = append(errs, fmt.Errorf("and %d more objects", len(stuck)-mostListed))
	}
	return errors.Join(errs...)
}
