package simulation

import (
	"time"

	"github.com/cascadegc/cascadegc/graph"
)

const quarantine = time.Minute

// A collection is the deletion of an object for owners that the collector did not see go.
type collection struct{ firstSeen, sent time.Time }

// unseenEnd reports whether the owner is one whose deletion the writer did not see, and when it first saw the reference.
func (c *checker) unseenEnd(w *write, o *life, ref graph.Reference) (time.Time, bool) {
	made := o.ties[ref.UID].first
	if made.version < c.released[o.Namespace].version {
		return time.Time{}, false // somebody has accepted it as garbage
	}
	seen, _ := w.by.firstSight(o, made.version)
	owner := c.objects[ref.UID]
	if owner == nil || len(w.by.sightings[owner.UID]) == 0 {
		return seen.at, true
	}
	end, watched := w.by.sawEnd[owner.UID]
	return seen.at, watched && end.Before(seen.at) && made.version > owner.ended.version
}

// checkBreaker holds P9.
func (c *checker) checkBreaker(w *write, o *life) {
	if c.setup.MaxDangling == 0 && c.setup.RestoreHold == 0 {
		return
	}
	var latest time.Time
	allUnseen := true
	for _, ref := range o.Owners {
		seen, unseen := c.unseenEnd(w, o, ref)
		if allUnseen = allUnseen && unseen; !unseen {
			continue
		}
		if seen.After(latest) {
			latest = seen
		}
		switch kept := w.sent.Sub(seen); {
		case kept < quarantine:
			c.fail("P9: %s was kept only %s, although nobody saw its owner %s go", o.Identity, kept, ref.Name)
		case kept < c.setup.RestoreHold && c.hasNamesake(o, ref, seen.Add(quarantine)):
			c.fail("P9: %s was kept only %s, although its owner %s is back", o.Identity, kept, ref.Name)
		}
	}
	if latest.IsZero() || c.setup.MaxDangling == 0 {
		return
	}
	for _, r := range c.records {
		if since, holds := r.holdsSince[o.Namespace]; holds && since.Before(w.sent) && c.inForce(r) && !w.mayHaveMissed(since) {
			c.fail("P9: %s was deleted although %s holds it", o.Identity, r.Identity)
		}
	}
	if len(c.setup.Namespaces) > 0 && terminating(c.find(namespaceKind, "", o.Namespace).Object) {
		return // the record cannot be made there
	}
	// Of any other, it is not known from when it counted.
	if allUnseen && o.protectedSince.at.IsZero() && !o.edited.at.After(latest) {
		c.checkCount(w, collection{latest, w.sent})
	}
}

// hasNamesake reports a live object that has had the owner's kind and name since the time.
func (c *checker) hasNamesake(o *life, ref graph.Reference, since time.Time) bool {
	namesake := c.find(ref.Kind, c.namespaceOf(ref, o.Object), ref.Name)
	return namesake != nil && namesake != o && !terminating(namesake.Object) && namesake.born.at.Before(since)
}

// checkCount counts those that must have been found dangling within one minute:
// no sooner than they were first seen, and no later than a quarantine before they went.
func (c *checker) checkCount(w *write, last collection) {
	w.by.dangling = append(w.by.dangling, last)
	count := 0
	for _, other := range w.by.dangling {
		if last.sent.Add(-quarantine).Sub(other.firstSeen) < time.Minute && !other.sent.After(last.sent) {
			count++
		}
	}
	if count > c.setup.MaxDangling {
		c.fail("P9: %s deleted %d objects that dangled within a minute, and the breaker's limit is %d",
			w.by.name, count, c.setup.MaxDangling)
	}
}
