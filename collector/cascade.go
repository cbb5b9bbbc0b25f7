package collector

import (
	"iter"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// cascades follows each deletion from its root to its end, only to report on
// it. No decision rests on this, so a restart may forget it.
type cascades struct {
	byRoot   map[types.UID]*cascade
	byMember map[types.UID]*cascade
}

type cascade struct {
	root     graph.Object
	started  time.Time
	members  map[types.UID]graph.Identity // the root and its descendants that are gone, while something refers to them
	patience patience
}

func newCascades() cascades {
	return cascades{byRoot: map[types.UID]*cascade{}, byMember: map[types.UID]*cascade{}}
}

// beginCascade starts following a deleted object, unless it is part of a larger deletion.
func (c *Collector) beginCascade(n graph.Node) {
	if n.Cascade() != 0 || c.cascades.byRoot[n.UID()] != nil {
		return
	}
	one := &cascade{root: n.Object(), started: c.now, members: map[types.UID]graph.Identity{}, patience: newPatience(c.now)}
	c.cascades.byRoot[one.root.UID] = one
	message := "deleting its dependents in the background"
	switch n.Phase() {
	case graph.Waiting:
		message = "deleting its dependents in the foreground"
	case graph.Orphaning:
		message = "freeing its dependents"
	default:
	}
	if d := n.Marks().Deletion; d != nil && d.Reason != "" {
		message += ": " + d.Reason
	}
	c.recordEvent(one.root.Identity, false, "CascadeStarted", message)
}

// continueCascade takes in an object that is gone and leaves dependents.
func (c *Collector) continueCascade(n graph.Node) {
	if !n.HasDependents() {
		return
	}
	c.beginCascade(n)
	id := n.Identity()
	one := c.cascades.byRoot[id.UID]
	for e := range n.Owners() {
		for _, index := range []map[types.UID]*cascade{c.cascades.byRoot, c.cascades.byMember} {
			if one == nil {
				one = index[e.Referent().UID]
			}
		}
	}
	if one != nil {
		one.members[id.UID], c.cascades.byMember[id.UID] = id, one
	}
}

func (c *Collector) reviewCascades() {
	delays := c.delays()
	for uid, one := range c.cascades.byRoot {
		maps.DeleteFunc(one.members, func(member types.UID, id graph.Identity) bool {
			done := !c.graph.IsReferenced(id)
			if done {
				delete(c.cascades.byMember, member)
			}
			return done
		})
		switch {
		case c.finished(one):
			took := c.now.Sub(one.started)
			delete(c.cascades.byRoot, uid)
			message := "its dependents were dealt with in " + took.Round(time.Second).String()
			c.recordEvent(one.root.Identity, false, "CascadeFinished", message)
			c.report(Record{Type: Finished, Time: c.now, Object: one.root, Took: took})
		case one.patience.wantsLook(c.now):
			if d := delays.worst(slices.Collect(c.holdersOf(one))); one.patience.runsOut(d, c.now) {
				reason, _ := c.whyStuck(d.culprit)
				c.warnOfStuck(one.root.Identity, "CascadeStuck", d, reason)
			}
		}
	}
}

func (c *Collector) finished(one *cascade) bool {
	for range c.holdersOf(one) {
		return false
	}
	return true
}

// holdersOf yields the objects that the cascade still has to deal with.
func (c *Collector) holdersOf(one *cascade) iter.Seq[graph.Node] {
	return func(yield func(graph.Node) bool) {
		if root, ok := c.graph.Node(one.root.UID); ok && root.Phase().Cascading() {
			yield(root)
			return
		}
		for _, member := range one.members {
			for e := range c.graph.ReferencesTo(member) {
				if !yield(e.Dependent()) {
					return
				}
			}
		}
	}
}
