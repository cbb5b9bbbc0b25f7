package collector

import (
	"context"
	"maps"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// One live read of an owner vouches for this many writes, within this time.
const (
	batchSize = 64
	batchTime = time.Second
)

// confirmations are the live reads of owners on whose phase a write rests. A
// waiting owner can be switched to Orphan at any time, and its watch may lag.
// A read counts only for dependents that were seen before it was sent.
type confirmations struct {
	flights singleflight.Group
	sent    uint64
	seen    map[types.UID]uint64 // by dependent: how many reads had been sent then
	done    map[types.UID]*confirmation
}

type confirmation struct {
	serial uint64
	at     time.Time
	left   int
}

func (r *confirmations) reset() {
	r.seen, r.done = map[types.UID]uint64{}, map[types.UID]*confirmation{}
}

func (r *confirmations) see(dependent types.UID)    { r.seen[dependent] = r.sent }
func (r *confirmations) forget(dependent types.UID) { delete(r.seen, dependent) }

func (r *confirmations) expire(now time.Time) {
	maps.DeleteFunc(r.done, func(_ types.UID, read *confirmation) bool { return now.Sub(read.at) > batchTime })
}

// unconfirmed returns the owners that need a new read. If there are none, it
// counts the dependent against each one's batch.
func (c *Collector) unconfirmed(n graph.Node, owners []graph.Node) (unread []graph.Identity) {
	if len(owners) == 0 {
		return nil
	}
	r, uid := &c.reads, n.UID()
	if _, ok := r.seen[uid]; !ok {
		r.see(uid)
	}
	var used []*confirmation
	for _, owner := range owners {
		if read := r.done[owner.UID()]; read != nil && read.serial > r.seen[uid] && read.left > 0 && c.now.Sub(read.at) <= batchTime {
			used = append(used, read)
		} else if !c.excused(n, owner) {
			unread = append(unread, owner.Identity())
		}
	}
	if len(unread) == 0 {
		for _, read := range used {
			read.left--
		}
	}
	return unread
}

// excused lets a foreground deletion go on without an answer about a co-owner
// whose kind stays broken: the dependent is kept either way. Orphan waits.
func (c *Collector) excused(n, owner graph.Node) bool {
	f, failing := c.failures[n.UID()]
	if !failing || owner.Phase() == graph.Waiting || c.now.Sub(f.since) < c.options.BarrierTimeout {
		return false
	}
	for e := range n.Owners() {
		if state := propagation.StateOf(e); state == propagation.Orphaning || state == propagation.Orphaned {
			return false
		}
	}
	return true
}

func (c *Collector) confirm(ctx context.Context, owners []graph.Identity) error {
	r := &c.reads
	for _, owner := range owners {
		_, err, _ := r.flights.Do(string(owner.UID), func() (any, error) {
			read := &confirmation{left: batchSize}
			c.locked(func() { r.sent++; read.serial = r.sent })
			if err := c.informers.Refresh(ctx, owner); err != nil {
				return nil, err
			}
			c.locked(func() { read.at, r.done[owner.UID] = c.now, read })
			return nil, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
