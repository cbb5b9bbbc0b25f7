package collector

import (
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// stuckAfter is how long a cascade may take before it is reported as stuck.
const stuckAfter = time.Minute

// cascades follows each deletion from its root to its end, only to report on
// it. No decision rests on this, so a restart may forget it.
type cascades struct {
	byRoot   map[types.UID]*cascade
	byMember map[types.UID]*cascade
}

type cascade struct {
	root    graph.Object
	started time.Time
	members map[types.UID]graph.Identity // the root and its descendants that are gone, while something refers to them
	stuck   bool
}

func newCascades() cascades {
	return cascades{byRoot: map[types.UID]*cascade{}, byMember: map[types.UID]*cascade{}}
}

// beginCascade starts following a deleted object, unless it is part of a larger deletion.
func (c *Collector) beginCascade(n graph.Node) {
	if n.Cascade() != 0 || c.cascades.byRoot[n.UID()] != nil {
		return
	}
	one := &cascade{root: n.Object(), started: c.now, members: map[types.UID]graph.Identity{}}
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
	for uid, one := range c.cascades.byRoot {
		maps.DeleteFunc(one.members, func(member types.UID, id graph.Identity) bool {
			done := !c.graph.IsReferenced(id)
			if done {
				delete(c.cascades.byMember, member)
			}
			return done
		})
		took := c.now.Sub(one.started)
		holder, held := c.holderOf(one)
		switch {
		case !held:
			delete(c.cascades.byRoot, uid)
			message := "its dependents were dealt with in " + took.Round(time.Second).String()
			c.recordEvent(one.root.Identity, false, "CascadeFinished", message)
			c.report(Record{Type: Finished, Time: c.now, Object: one.root, Took: took})
		case !one.stuck && took >= stuckAfter:
			one.stuck, holder = true, deepestBlocker(holder)
			reason, _ := c.whyStuck(holder)
			if holder.UID() != uid {
				reason = holder.Identity().String() + " is left: " + reason
			}
			c.warn(one.root.Identity, "CascadeStuck", fmt.Sprintf("not finished after %s: %s", stuckAfter, reason))
		}
	}
}

// holderOf returns an object that the cascade still has to deal with.
func (c *Collector) holderOf(one *cascade) (graph.Node, bool) {
	if root, ok := c.graph.Node(one.root.UID); ok && root.Phase().Cascading() {
		return root, true
	}
	for _, member := range one.members {
		for e := range c.graph.ReferencesTo(member) {
			return e.Dependent(), true
		}
	}
	return graph.Node{}, false
}

// deepestBlocker goes down through objects that only wait, to one that something else holds.
func deepestBlocker(n graph.Node) graph.Node {
	for visited := map[graph.Node]bool{}; n.Phase() == graph.Waiting && !visited[n]; {
		visited[n] = true
		for e := range n.Dependents() {
			if e.Blocking() && !visited[e.Dependent()] {
				n = e.Dependent()
				break
			}
		}
	}
	return n
}
