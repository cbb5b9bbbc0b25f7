package simulation

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// recovery is how long after a fault a collector may still take a kind for broken: it backs off, and may meet a random error.
const recovery = 10 * time.Second

// A spell is a stretch of time. Its end is zero while it lasts.
type spell struct{ from, to time.Time }

type spells []spell

// begin goes on with the last spell if a collector may not have noticed its end.
func (all spells) begin() spells {
	if n := len(all); n > 0 && (all[n-1].to.IsZero() || time.Since(all[n-1].to) <= recovery) {
		all[n-1].to = time.Time{}
		return all
	}
	return append(all, spell{from: time.Now()})
}

func (all spells) end(at time.Time) {
	if n := len(all); n > 0 && all[n-1].to.IsZero() {
		all[n-1].to = at
	}
}

// lasted reports whether a spell that was not over at the given time has been that long.
func (all spells) lasted(length time.Duration, since time.Time) bool {
	return slices.ContainsFunc(all, func(s spell) bool {
		end := time.Now()
		if !s.to.IsZero() && s.to.Add(recovery).Before(end) {
			end = s.to.Add(recovery)
		}
		return !end.Before(since) && end.Sub(s.from) >= length
	})
}

func (c *checker) broke(kind schema.GroupKind, how string) {
	c.note("%s %s", kind, how)
	c.locked(func() { c.broken[kind] = c.broken[kind].begin() })
}

func (c *checker) becameFlaky(rate float64) {
	c.note("%.0f%% of requests fail", 100*rate)
	c.locked(func() { c.flaky = c.flaky.begin() })
}

func (c *checker) mended() {
	c.note("the faults end")
	c.locked(func() {
		c.flaky.end(time.Now())
		for _, all := range c.broken {
			all.end(time.Now())
		}
	})
}

func (c *checker) paused(who *witness, length time.Duration) {
	c.note("%s is paused for %s", who.name, length)
	c.locked(func() {
		c.pauses = c.pauses.begin()
		c.pauses.end(time.Now().Add(length))
	})
}

// stayedBroken reports whether reads of a kind have gone unanswered past the barrier's timeout, at or after the time.
func (c *checker) stayedBroken(kind schema.GroupKind, since time.Time) bool {
	return c.broken[kind].lasted(barrierTimeout, since) || c.pauses.lasted(barrierTimeout, since)
}

// unaskable reports whether, at or after the time, nobody could be asked about an owner of the kind.
func (c *checker) unaskable(kind schema.GroupKind, since time.Time) bool {
	return c.stayedBroken(kind, since) || kind == widget.GroupKind() && c.undefined.lasted(0, since)
}

// readable reports whether every read of the kind since the time has been answered.
func (c *checker) readable(kind schema.GroupKind, since time.Time) bool {
	return c.setup.Forbidden != kindOf(kind).String() && !c.broken[kind].lasted(0, since) && !c.flaky.lasted(0, since)
}
