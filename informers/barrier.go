package informers

import (
	"context"
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/graph"
)

// The barrier works in numbered rounds. A round asks every source for a
// consistent read, and each source says which round it last served. So rounds
// overlap, and a slow or broken kind holds up only the owners it matters to.
type barrier struct {
	rounds
	wake    signal
	waiters map[ticket]*waiters
	queued  map[graph.Request]*waiters
	idle    chan struct{} // closed when nobody waits; nil unless somebody asked
}

// A ticket is what some owners wait for.
type ticket struct {
	round     uint64
	namespace string
	patient   bool // a broken kind is waited for without end
}

type waiters struct {
	since    time.Time
	requests []graph.Request
	passed   chan struct{} // nil unless Sync waits here
	told     bool
}

// BarrierResult is how an object fared at the barrier.
type BarrierResult struct {
	Passed bool
	Waited time.Duration
	// Broken is what keeps the object there, or what it passed without.
	Broken []Broken
}

func newBarrier() barrier {
	return barrier{wake: newSignal(), waiters: map[ticket]*waiters{}, queued: map[graph.Request]*waiters{}}
}

func (b *barrier) join(namespace string, patient bool) *waiters {
	t := ticket{b.round + 1, namespace, patient}
	if !b.next.pending {
		b.asked = time.Now()
	}
	b.wake.raise()
	if b.waiters[t] == nil {
		b.waiters[t] = &waiters{since: time.Now()}
	}
	if !slices.Contains(b.next.within, namespace) {
		b.next.add(readOf(namespace))
	}
	return b.waiters[t]
}

// AwaitBarrier has [graph.Graph.PassBarrier] called for an object once the
// graph holds every dependent and every user that it has now. An orphaning
// object waits for broken kinds without end. The caller holds the lock.
func (in *Informers) AwaitBarrier(n graph.Node) {
	if in.barrier.queued[n.Request()] == nil {
		in.barrier.enqueue(n.Request(), in.barrier.join(n.Reach(), n.Phase() == graph.Orphaning))
	}
}

// ShareBarrier lets an object that the caller has deleted for a waiting owner pass the barrier when that owner
// does, or at once if it has. The owner's round reads all that is below it. The caller holds the lock.
func (in *Informers) ShareBarrier(n, owner graph.Node) {
	if owner.PassedBarrier() {
		in.graph.PassBarrier(n.Request())
	} else if w := in.barrier.queued[owner.Request()]; w != nil && in.barrier.queued[n.Request()] == nil {
		in.barrier.enqueue(n.Request(), w)
	}
}

func (b *barrier) enqueue(request graph.Request, w *waiters) {
	b.queued[request], w.requests = w, append(w.requests, request)
}

// Sync returns once the graph shows every write that was made before the call,
// deletions too, but for kinds that are broken past the timeout. It lists the
// whole cluster, so it is meant for tests. The caller does not hold the lock.
func (in *Informers) Sync(ctx context.Context) error {
	var passed chan struct{}
	in.locked(func() {
		w := in.barrier.join("", false)
		in.barrier.next.exact = true
		if w.passed == nil {
			w.passed = make(chan struct{})
		}
		passed = w.passed
	})
	select {
	case <-passed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Busy reports whether a look-up or the barrier is under way. The caller holds the lock.
func (in *Informers) Busy() bool { return len(in.barrier.waiters) > 0 || in.lookups.Len() > 0 }

// WaitIdle returns once the barrier and then the look-ups have been idle.
// The caller does not hold the lock.
func (in *Informers) WaitIdle(ctx context.Context) error {
	var idle chan struct{}
	in.locked(func() {
		if in.barrier.idle == nil {
			in.barrier.idle = make(chan struct{})
		}
		idle = in.barrier.idle
		in.barrier.wake.raise()
	})
	select {
	case <-idle:
		return in.lookups.WaitIdle(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (in *Informers) release(now time.Time) {
	b := &in.barrier
	for t, w := range b.waiters {
		passed := in.served(t, now)
		if !passed && now.Sub(w.since) < silence {
			continue
		}
		w.requests = slices.DeleteFunc(w.requests, func(r graph.Request) bool {
			lapsed := !in.graph.Pending(r)
			if lapsed || passed {
				delete(b.queued, r)
			}
			return lapsed
		})
		if passed || !w.told {
			in.tell(t, w, passed, now)
		}
		if passed && w.passed != nil {
			close(w.passed)
		}
		if passed || len(w.requests) == 0 && w.passed == nil {
			delete(b.waiters, t)
		}
	}
	if len(b.waiters) == 0 && b.idle != nil {
		close(b.idle)
		b.idle = nil
	}
}

// served reports whether every source has served the ticket or may be passed over.
func (in *Informers) served(t ticket, now time.Time) bool {
	if in.catalog.done < t.round {
		return false
	}
	for s := range in.sources() {
		if s.done >= t.round || !s.covers(t.namespace) {
			continue
		}
		if in.catalog.err != nil { // the whole server is down, which says nothing of this kind
			return false
		}
		// A kind that has long been broken still gets one try: it may be back.
		b, broken := s.broken(now)
		if t.patient || !broken || now.Sub(b.Since) < in.options.BarrierTimeout || s.tried < t.round && !s.stalled(now) {
			return false
		}
	}
	return true
}

func (in *Informers) tell(t ticket, w *waiters, passed bool, now time.Time) {
	result := BarrierResult{Passed: passed, Waited: now.Sub(w.since)}
	for s := range in.sources() {
		if b, broken := s.broken(now); broken && s.done < t.round && s.covers(t.namespace) {
			result.Broken = append(result.Broken, b)
		}
	}
	if !passed && len(result.Broken) == 0 {
		return
	}
	w.told, result.Broken = true, tidy(result.Broken)
	for _, request := range w.requests {
		if passed {
			in.graph.PassBarrier(request)
		}
		if n, ok := in.graph.Node(request.UID); ok && in.options.OnBarrier != nil {
			in.options.OnBarrier(n, result)
		}
	}
}
