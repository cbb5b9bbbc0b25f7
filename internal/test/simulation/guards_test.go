package simulation

import (
	"cmp"
	"slices"
	"time"
)

// readingLasts is for how long after its end a live list of the records lets a collector write.
const readingLasts = time.Second

const longestReading = 5 * time.Second

func (c *checker) checkElection(w *write) {
	if until := w.by.leadsUntil; until != nil && !time.Now().Before(until()) {
		c.fail("election: %s, although it does not lead", w)
	}
}

// protector finds a live, protected object above one that goes with its namespace,
// if the pass's lists or else the watches have shown the whole way up to it (P7).
func (c *checker) protector(w *write, o *life) *life {
	listed := func(about *life, fact moment) bool {
		unread := c.setup.ignores(about.Kind) && !c.readable(about.Kind, w.pass)
		return about.Namespace == o.Namespace && fact.at.Before(w.pass) && !unread
	}
	watched := func(about *life, fact moment) bool { return w.watchShowed(about, fact.version) }
	return cmp.Or(c.protectedAbove(o, listed), c.protectedAbove(o, watched))
}

func (c *checker) protectedAbove(o *life, known func(about *life, fact moment) bool) *life {
	reached := map[*life]bool{o: true}
	for next := []*life{o}; len(next) > 0; next = next[1:] {
		below := next[0]
		if protected(below.Object) && !terminating(below.Object) && known(below, below.protectedSince) {
			return below
		}
		for _, ref := range below.Owners {
			above := c.named(below.Object, ref)
			if above != nil && !above.gone && !reached[above] && (below == o || known(below, below.ties[ref.UID].made)) {
				reached[above], next = true, append(next, above)
			}
		}
	}
	return nil
}

func (c *checker) inForce(r *record) bool {
	return c.setup.obeys(r.Identity) && (r.terms.Until.IsZero() || time.Now().Before(r.terms.Until))
}

func (c *checker) suspends(r *record, w *write) bool {
	s, namespace := r.terms, w.target.Namespace
	if w.target.Kind == namespaceKind {
		namespace = w.target.Name
	}
	return !s.Breaker && c.inForce(r) && (s.Namespace == "" || s.Namespace == namespace || w.crosses[s.Namespace]) &&
		(len(s.Roots) == 0 || slices.ContainsFunc(s.Roots, func(root uid) bool { return w.lineage[root] }))
}

// mayHaveMissed reports whether the write can rest on a reading of the records that began by the time.
func (w *write) mayHaveMissed(at time.Time) bool {
	for _, r := range slices.Backward(w.by.readings) {
		if w.sent.Sub(r.ended) > readingLasts {
			break
		}
		if !r.failed && !r.began.After(at) && w.sent.Sub(r.began) <= longestReading+readingLasts {
			return true
		}
	}
	return false
}

func (c *checker) checkSuspensionsAtSending(w *write) {
	for _, r := range c.records {
		if c.suspends(r, w) && !w.mayHaveMissed(r.since) {
			c.fail("P8: %s, %s after %s suspended that", w, time.Since(r.since), r.Identity)
		}
	}
	if c.setup.readsRecords() && !w.mayHaveMissed(w.sent) {
		c.fail("P8: %s without a fresh list of the suspensions", w)
	}
}

func (c *checker) checkSuspensionsAtLanding(w *write) {
	now := *w // the target may have left a suspended tree since the write was sent
	if o := c.objects[w.target.UID]; o != nil {
		now.lineage = c.lineage(&now, o)
	}
	for _, r := range c.records {
		if !w.replyLost && slices.Contains(r.acknowledgedBy, w.by) && c.suspends(r, w) && c.suspends(r, &now) {
			c.fail("P8: %s, which landed after it had acknowledged %s", w, r.Identity)
		}
	}
}
