package collector

import (
	"context"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

const (
	// One live read of an owner vouches for this many writes, within this time.
	batchSize = 64
	batchTime = time.Second
	// readsAtOnce is how many of one object's owners are read side by side.
	readsAtOnce = 16
	// replyPatience is how long a write waits for a reply that would spare it a read.
	replyPatience = 50 * time.Millisecond
)

// confirmations are the live reads of owners on whose state a write rests. A
// waiting owner can be switched to Orphan at any time, and its watch may lag.
// A read counts only for dependents that were seen before it was sent.
type confirmations struct {
	flights singleflight.Group
	sent    uint64
	seen    map[types.UID]uint64 // by dependent: how many reads had been sent then
	done    map[graph.Identity]*confirmation
}

type confirmation struct {
	serial uint64
	at     time.Time
	left   int
	// covers is set for the reply to a DELETE of ours: the version of each dependent that was known when that was sent.
	covers map[types.UID]string
}

// confirmedOwners is the reads that one write has gathered. They expire together,
// after the last of them, or an object with many owners would never have them all.
type confirmedOwners struct {
	dependent graph.Object
	after     uint64 // only later reads count
	owners    map[graph.Identity]bool
	expires   time.Time
}

func (r *confirmations) reset() {
	r.seen, r.done = map[types.UID]uint64{}, map[graph.Identity]*confirmation{}
}

func (r *confirmations) see(dependent types.UID)    { r.seen[dependent] = r.sent }
func (r *confirmations) forget(dependent types.UID) { delete(r.seen, dependent) }

func (r *confirmations) expire(now time.Time) {
	maps.DeleteFunc(r.done, func(_ graph.Identity, read *confirmation) bool { return now.Sub(read.at) > batchTime })
}

// take gives the write a place in the batch of the owner's last read, if there is one.
func (r *confirmations) take(owner graph.Identity, confirmed *confirmedOwners, now time.Time) bool {
	read := r.done[owner]
	if read == nil || read.left == 0 || now.Sub(read.at) > batchTime {
		return false
	}
	version, covered := read.covers[confirmed.dependent.UID]
	if read.serial <= confirmed.after && (!covered || version != confirmed.dependent.Version) {
		return false
	}
	read.left--
	confirmed.owners[owner] = true
	if expires := read.at.Add(batchTime); expires.After(confirmed.expires) {
		confirmed.expires = expires
	}
	return true
}

// prepareToVouch lets the reply to a foreground DELETE count as a read of that object, which saves
// each level of a tree a request.
func (c *Collector) prepareToVouch(w *write) {
	if !w.inheritsBarrier() {
		return
	}
	w.vouches, w.answered = &confirmation{left: batchSize, covers: map[types.UID]string{}}, make(chan struct{})
	n, _ := c.graph.Node(w.Object.UID)
	for e := range n.Dependents() {
		if len(w.vouches.covers) == batchSize {
			break
		}
		w.vouches.covers[e.Dependent().UID()] = e.Dependent().Version()
	}
}

// unconfirmed returns the owners that need a new read.
func (c *Collector) unconfirmed(w *write, confirmed *confirmedOwners) (unread []graph.Identity) {
	if len(w.step.Confirm)+len(w.step.ConfirmAbsent) == 0 {
		return nil
	}
	r, uid := &c.reads, w.Object.UID
	if c.now.After(confirmed.expires) || !sameOwners(confirmed.dependent, w.Object) {
		if _, ok := r.seen[uid]; !ok {
			r.see(uid)
		}
		*confirmed = confirmedOwners{dependent: w.Object, after: r.seen[uid], owners: map[graph.Identity]bool{}}
	}
	lacks := func(owner graph.Identity) bool { return !confirmed.owners[owner] && !r.take(owner, confirmed, c.now) }
	for _, owner := range w.step.Confirm {
		if lacks(owner.Identity()) && !c.excused(uid, owner) {
			unread = append(unread, owner.Identity())
		}
	}
	for _, owner := range w.step.ConfirmAbsent {
		if lacks(owner) {
			unread = append(unread, owner)
		}
	}
	return unread
}

// excused lets a foreground deletion go on without an answer about a co-owner
// whose kind stays broken: the dependent is kept either way. Orphan waits.
func (c *Collector) excused(dependent types.UID, owner graph.Node) bool {
	f, failing := c.failures[dependent]
	if !failing || owner.Phase() == graph.Waiting || c.now.Sub(f.since) < c.options.BarrierTimeout {
		return false
	}
	n, _ := c.graph.Node(dependent)
	for e := range n.Owners() {
		if state := propagation.StateOf(e); state == propagation.Orphaning || state == propagation.Orphaned {
			return false
		}
	}
	return true
}

// confirm reads the owners, and keeps the gate open meanwhile: on a slow server,
// each would expire during a wait for the other.
func (c *Collector) confirm(ctx context.Context, owners []graph.Identity, confirmed *confirmedOwners) error {
	const recheck = 100 * time.Millisecond
	done := make(chan error, 1)
	go func() { done <- c.confirmOwners(ctx, owners, confirmed) }()
	for {
		if err := c.gate.Await(ctx); err != nil {
			<-done
			return err
		}
		select {
		case err := <-done:
			return err
		case <-time.After(recheck):
		}
	}
}

func (c *Collector) confirmOwners(ctx context.Context, owners []graph.Identity, confirmed *confirmedOwners) error {
	reads, failed := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	for _, owner := range owners {
		if failed.Err() == nil { // other writes share the reads, so those under way are not cancelled
			reads.Go(func() error { return c.confirmOwner(ctx, owner, confirmed) })
		}
	}
	return reads.Wait()
}

func (c *Collector) confirmOwner(ctx context.Context, owner graph.Identity, confirmed *confirmedOwners) error {
	c.awaitReply(owner)
	r := &c.reads
	for {
		var taken bool
		c.locked(func() { taken = r.take(owner, confirmed, c.now) })
		if taken {
			return nil
		}
		_, err, _ := r.flights.Do(fmt.Sprint(owner, owner.UID), func() (any, error) {
			read := &confirmation{left: batchSize}
			c.locked(func() { r.sent++; read.serial = r.sent })
			if err := c.informers.Refresh(ctx, owner); err != nil {
				return nil, err
			}
			c.locked(func() { read.at, r.done[owner] = c.now, read })
			return nil, nil
		})
		if err != nil {
			return err
		}
	}
}

// awaitReply is for a watch that shows a foreground DELETE of ours before its reply does, as it often will.
func (c *Collector) awaitReply(owner graph.Identity) {
	var answered chan struct{}
	c.locked(func() {
		if w := c.writing[owner.UID]; w != nil {
			answered = w.answered
		}
	})
	if answered != nil {
		select {
		case <-answered:
		case <-time.After(replyPatience):
		}
	}
}
