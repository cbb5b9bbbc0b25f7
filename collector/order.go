package collector

import (
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// endStart lets the cascades go on once any depends-on annotation that there is has been read.
func (c *Collector) endStart() {
	if !c.rules.Starting {
		return
	}
	select {
	case <-c.informers.Ready():
		c.rules.Starting = false
		c.graph.TouchAll()
	default:
	}
}

// reviewNeeded decides again on what users hold. Their end wakes it at once, but a
// change far from it can also free it, or close a cycle. It reports whether it freed any.
func (c *Collector) reviewNeeded() (freed bool) {
	needed := c.graph.TakeNeeded()
	if len(needed) == 0 {
		return false
	}
	for _, cycle := range c.rules.NeedCycles(needed, c.now) {
		c.graph.MarkTogether(cycle)
	}
	return slices.ContainsFunc(needed, func(n graph.Node) bool { return c.rules.AsDependent(n, c.now).Action != propagation.None })
}

// unmetNeeds is what the last search found. Only a name that two in a row miss is
// reported, since a set of manifests is applied in any order.
type unmetNeeds struct {
	searched   time.Time
	needsAdded int
	missing    map[graph.Name]bool
	pending    bool // some were missing for the first time
}

func (c *Collector) reportUnmetNeeds() {
	const interval = 5 * time.Second
	last := c.unmet
	if c.rules.Starting || c.now.Sub(last.searched) < interval || !last.pending && last.needsAdded == c.graph.NeedsAdded() {
		return
	}
	c.unmet = unmetNeeds{searched: c.now, needsAdded: c.graph.NeedsAdded(), missing: c.graph.UnmetNeeds()}
	for name := range c.unmet.missing {
		if kind := c.graph.Kind(name.Kind); kind.Ignored || kind.Listing {
			continue
		}
		if !last.missing[name] {
			c.unmet.pending = true
			continue
		}
		for user := range c.graph.UsersOf(name) {
			if !c.rules.Due(user, c.now) {
				c.warn(user.Identity(), "DependsOnMissing", "it depends on "+name.String()+", which does not exist")
			}
		}
	}
}
