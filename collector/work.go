package collector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
	"github.com/cascadegc/cascadegc/workqueue"
)

const (
	// After this many conflicts that changed nothing of note, a DELETE goes on its UID alone.
	idleConflicts = 3
	// After this many failures, an owner that the object does not block goes on without it.
	triesForOwner = 3
	// After this many rounds of reading and deciding, the object goes to the back of the queue.
	mostDecisions = 12
)

var errUnsettled = errors.New("it or its owners keep changing")

// A failure is why work on an object last failed.
type failure struct {
	err   error
	since time.Time
}

// work takes an object's steps, as the graph calls for them now.
func (c *Collector) work(ctx context.Context, uid types.UID) error {
	defer c.flush()
	// One part's failure does not hold up the next.
	err := cmp.Or(
		c.follow(ctx, uid, c.acknowledgement),
		c.deleteContent(ctx, uid),
		c.follow(ctx, uid, func(n graph.Node) *write { return c.decide(n, propagation.Rules.AsDependent) }),
		c.follow(ctx, uid, func(n graph.Node) *write { return c.decide(n, propagation.Rules.AsOwner) }),
		c.emptyNamespace(ctx, uid),
	)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.locked(func() { c.conclude(uid, err) })
	if wait, overloaded := kube.Overloaded(err); overloaded {
		return workqueue.Overload(err, wait)
	}
	return err
}

func (c *Collector) conclude(uid types.UID, err error) {
	if err == nil {
		delete(c.failures, uid)
		c.reads.forget(uid)
		return
	}
	f, failedBefore := c.failures[uid]
	if f.err = err; !failedBefore {
		f.since = c.now
	}
	c.failures[uid] = f
	failures := c.queue.Failures(uid) + 1
	if failures >= triesForOwner {
		c.graph.MarkTried(uid)
	}
	if n, ok := c.graph.Node(uid); ok && failures == triesForOwner && !errors.Is(err, kube.ErrUnreachable) {
		c.log.Warn("cannot take a step, and will keep trying", "object", n.Identity().String(), "error", err)
	}
}

// follow makes the write that decide calls for. A refusal that may mean a stale
// graph leads to a read and a new decision.
func (c *Collector) follow(ctx context.Context, uid types.UID, decide func(graph.Node) *write) error {
	var refused *write
	conflicts := 0
	for range mostDecisions {
		var w *write
		var unconfirmed []graph.Identity
		c.locked(func() { w, unconfirmed = c.prepare(uid, decide) })
		if len(unconfirmed) > 0 {
			if err := c.confirm(ctx, unconfirmed); err != nil {
				return err
			}
			continue
		}
		if w == nil {
			return nil
		}

		if refused == nil || !sameFacts(refused.Object, w.Object) {
			conflicts = 0
		} else if conflicts++; conflicts > idleConflicts || w.Object.Version == refused.Object.Version {
			w.Err = refused.Err // it was no conflict of versions
			c.locked(func() { c.finish(w, true) })
			return w.Err
		}
		w.anyVersion = conflicts == idleConflicts
		c.send(ctx, w)
		stale := kube.Stale(w.Err)
		c.locked(func() { c.finish(w, !stale && ctx.Err() == nil || w.Err == nil) })
		if !stale {
			return w.Err
		}
		if err := c.informers.Refresh(ctx, w.Object.Identity); err != nil {
			return err
		}
		refused = w
	}
	return errUnsettled
}

// prepare returns a write that may be sent now, or else the owners to read first.
func (c *Collector) prepare(uid types.UID, decide func(graph.Node) *write) (*write, []graph.Identity) {
	n, ok := c.graph.Node(uid)
	if !ok {
		return nil, nil
	}
	w := decide(n)
	if w == nil || !c.mayWrite() {
		return nil, nil
	}
	resource, served := c.informers.Locate(n.Kind())
	if !served {
		return nil, nil // it is about to leave the graph
	}
	if unconfirmed := c.unconfirmed(n, w.confirm); len(unconfirmed) > 0 {
		return nil, unconfirmed
	}
	w.resource = kube.Resource{GroupVersionResource: resource, Kind: n.Kind().Kind}
	c.writing[uid] = w
	return w, nil
}

func sameFacts(a, b graph.Object) bool {
	return slices.Equal(a.Owners, b.Owners) && slices.Equal(a.Finalizers, b.Finalizers) &&
		a.Deadline.Equal(b.Deadline) && a.Marks.Equal(b.Marks)
}
