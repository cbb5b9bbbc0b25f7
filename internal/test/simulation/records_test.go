package simulation

import (
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/graph"
)

// A record is the Lease of a suspension, or of the breaker.
type record struct {
	*life
	terms          graph.Suspension
	since          time.Time            // when it got these terms
	holdsSince     map[string]time.Time // the breaker's, by namespace
	acknowledgedBy []*witness
}

func (c *checker) recordChanged(o *life, byUser bool, now moment) {
	i := slices.IndexFunc(c.records, func(r *record) bool { return r.life == o })
	if i < 0 {
		i, c.records = len(c.records), append(c.records, &record{life: o})
	}
	r, terms := c.records[i], *o.Marks.Suspension
	if r.since.IsZero() || terms.ID != r.terms.ID {
		r.since, r.acknowledgedBy = time.Now(), nil
	}
	if !byUser && terms.ID != "" && c.write.acknowledges == terms.ID {
		r.acknowledgedBy = append(r.acknowledgedBy, c.write.by)
	}
	held := r.holdsSince
	r.terms, r.holdsSince = terms, map[string]time.Time{}
	for _, namespace := range terms.Namespaces {
		if r.holdsSince[namespace] = held[namespace]; held[namespace].IsZero() {
			r.holdsSince[namespace] = time.Now()
		}
	}
	for namespace := range held {
		switch {
		case !o.gone && slices.Contains(terms.Namespaces, namespace):
		case byUser:
			c.released[namespace] = now
		case !c.beingEmptied(o.Namespace):
			c.fail("P9: %s, which ended the breaker's hold in %q", c.write, namespace)
		}
	}
	if o.gone {
		c.records = slices.Delete(c.records, i, i+1)
	}
}
