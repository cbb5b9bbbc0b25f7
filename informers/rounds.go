package informers

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

const (
	// The barrier's load on the server is bounded in reads a second. A cluster
	// with many kinds gets more: a round each two seconds, after a burst of six.
	leastReadsPerSecond = 100
	leastBurst          = 1000
	// A round waits this long at most for the writes that it yields to, and then its lists for its pin.
	longestYield   = 25 * time.Millisecond
	longestOpening = 25 * time.Millisecond
	// Rounds may open together for about a third of the time that one takes.
	gatheringPerKind = 300 * time.Microsecond
)

// A round begins with discovery, whose list of CRDs gives it a pin. Then it opens: the reflectors get its request.
type rounds struct {
	next        readRequest
	asked       time.Time // when the first owner asked for that
	yieldsUntil time.Time

	round, opened uint64      // the last that began, and that opened
	begun         readRequest // of the rounds in between
	firstBegan    time.Time   // of those
	opensBy       time.Time

	pin         pin
	servedPin   string // the last version at which a list was answered
	noPinsUntil time.Time

	pace      *rate.Limiter
	spent     int // since the last round began, in objects
	notBefore time.Time
}

func (r *rounds) spend(objects int) { r.spent += objectsPerRead + objects }

// delay is how long the pace holds the next round back.
func (r *rounds) delay(kinds int, now time.Time) time.Duration {
	if burst := max(leastBurst, 6*kinds); r.pace == nil || burst != r.pace.Burst() {
		r.pace = rate.NewLimiter(rate.Limit(max(leastReadsPerSecond, kinds/2)), burst)
	}
	if reads := min(r.spent/objectsPerRead, r.pace.Burst()); reads > 0 {
		r.notBefore = now.Add(r.pace.ReserveN(now, reads).DelayFrom(now))
	}
	r.spent %= objectsPerRead
	return r.notBefore.Sub(now)
}

func (in *Informers) runBarrier(ctx context.Context) {
	const recheck = 250 * time.Millisecond // for timeouts, which nothing else signals
	for {
		var alarm <-chan time.Time
		in.locked(func() {
			now := time.Now()
			wait := in.advanceRounds(now)
			in.release(now)
			if wait > 0 {
				alarm = time.After(min(wait, recheck))
			} else if len(in.barrier.waiters) > 0 {
				alarm = time.After(recheck)
			}
		})
		select {
		case <-ctx.Done():
			return
		case <-in.barrier.wake:
		case <-alarm:
		}
	}
}

// advanceRounds begins and opens what is due, and says how long it is until more will be. That is zero if nothing is asked for.
func (in *Informers) advanceRounds(now time.Time) time.Duration {
	for b := &in.barrier; ; {
		unopened := b.opened < b.round
		// Owners often come in a burst, and lists that were made before its end would be made again.
		gathers := now.Sub(b.firstBegan) < time.Duration(len(in.kinds))*gatheringPerKind
		switch {
		case unopened && len(in.catalog.custom) > 0 && b.pin.round < b.round && now.Before(b.opensBy):
			return b.opensBy.Sub(now)
		case unopened && (!b.next.pending || !gathers):
			in.openRound()
		case !b.next.pending:
			return 0
		case unopened:
			in.beginRound(now)
		default:
			yield := min(b.yieldsUntil.Sub(now), b.asked.Add(longestYield).Sub(now))
			if delay := max(yield, b.delay(len(in.kinds), now)); delay > 0 {
				return delay
			}
			b.firstBegan = now
			in.beginRound(now)
		}
	}
}

// Yield tells the barrier that the caller is about to write. If a round would now send so many
// lists that the write had to queue behind them, it waits a moment. The caller holds the lock.
func (in *Informers) Yield() {
	if len(in.kinds) > 2*listsAtOnce {
		in.barrier.yieldsUntil = time.Now().Add(longestYield)
	}
}

func (in *Informers) beginRound(now time.Time) {
	b := &in.barrier
	b.round++
	b.begun.add(b.next)
	b.next, b.opensBy = readRequest{}, now.Add(longestOpening)
	in.catalog.wake.raise()
}

// openRound does not wait for the rest of discovery: a kind that only it reveals gets its first list during the round anyway.
func (in *Informers) openRound() {
	b := &in.barrier
	for r := range in.reflectors() {
		if !r.forbidden && b.concerns(r) {
			r.readRequest.add(b.begun)
			r.wake.raise()
		}
	}
	b.opened, b.begun = b.round, readRequest{}
}

// concerns reports whether any owner in the unopened rounds could have dependents among the reflector's objects.
func (b *barrier) concerns(r *reflector) bool {
	for t := range b.waiters {
		if b.opened < t.round && t.round <= b.round && r.covers(t.namespace) {
			return true
		}
	}
	return false
}
