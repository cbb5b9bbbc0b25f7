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
	"github.com/cascadegc/cascadegc/workqueue"
)

const (
	// After this many conflicts that changed nothing of note, a write goes without its version.
	idleConflicts = 3
	// After this many failures, an owner that the object does not block goes on without it.
	triesForOwner = 3
)

// A failure is why work on an object last failed.
type failure struct {
	err   error
	since time.Time
}

// work takes an object's steps, as the graph calls for them now.
func (c *Collector) work(ctx context.Context, uid types.UID) error {
	defer c.flush()
	if err := c.gate.Await(ctx); err != nil {
		return err
	}
	// One part's failure does not hold up the next.
	err := cmp.Or(
		c.follow(ctx, uid, c.acknowledgement),
		c.emptier.deleteContent(ctx, uid),
		c.follow(ctx, uid, func(n graph.Node) (*write, error) { return c.writeFor(n, c.asDependent(n)) }),
		c.follow(ctx, uid, func(n graph.Node) (*write, error) { return c.writeFor(n, c.asOwner(n)) }),
		c.follow(ctx, uid, c.sighting),
		c.emptier.pass(ctx, uid),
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
	f.err = err
	if !failedBefore {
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
func (c *Collector) follow(ctx context.Context, uid types.UID, decide func(graph.Node) (*write, error)) error {
	var refused graph.Object
	conflicts := 0
	for range mostDecisions {
		w, err := c.commit(ctx, func() (*write, error) {
			n, ok := c.graph.Node(uid)
			if !ok {
				return nil, nil
			}
			w, err := decide(n)
			if w != nil && conflicts == idleConflicts && sameFacts(refused, w.Object) {
				w.onAnyVersion()
			}
			return w, err
		})
		if w == nil {
			return err
		}
		if !kube.Stale(w.Err) {
			return w.Err
		}
		refused = w.Object
		if err := c.informers.Refresh(ctx, refused.Identity); err != nil {
			return err
		}
		current := c.current(uid)
		conflicts++
		if current.UID != uid || !sameFacts(refused, current) {
			conflicts = 0
		} else if conflicts > idleConflicts || current.Version == refused.Version { // it was no conflict of versions
			if !w.unreported {
				c.report(w.Record)
			}
			return w.Err
		}
	}
	return errUnsettled
}

// current is the zero value for an object that is not in the graph.
func (c *Collector) current(uid types.UID) (o graph.Object) {
	c.locked(func() {
		if n, ok := c.graph.Node(uid); ok {
			o = n.Object()
		}
	})
	return o
}

func sameOwners(a, b graph.Object) bool {
	return slices.Equal(a.Owners, b.Owners) && a.Marks.Equal(b.Marks)
}

func sameFacts(a, b graph.Object) bool {
	return sameOwners(a, b) && slices.Equal(a.Finalizers, b.Finalizers) && a.Deadline.Equal(b.Deadline)
}
