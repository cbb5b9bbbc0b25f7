package plan

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

// container is a namespace or a CRD that is being emptied.
type container struct {
	uid     types.UID
	members []types.UID
	left    int
	awaited map[types.UID]bool // when these are gone, the next pass is due
}

// containerOf begins the emptying, unless it has begun.
func (s *simulation) containerOf(n graph.Node) *container {
	uid := n.UID()
	if c := s.emptied[uid]; c != nil {
		return c
	}
	c := &container{uid: uid}
	s.emptied[uid] = c
	original, _ := s.inv.Graph.Node(uid)
	if scope, known := s.inv.Holds(original); known && s.stories[uid] != nil {
		for _, member := range s.inv.Contents(original) {
			c.members = append(c.members, member.UID())
		}
		s.emptying[scope], c.left = c, len(s.remaining(c))
	}
	return c
}

func (s *simulation) remaining(c *container) (contents []graph.Node) {
	for _, uid := range c.members {
		if n, there := s.g.Node(uid); there {
			contents = append(contents, n)
		}
	}
	return contents
}

// empty makes the next pass over a container if one is due, and reports whether it did.
func (s *simulation) empty(n graph.Node) (bool, error) {
	c := s.containerOf(n)
	if c.left == 0 || len(c.awaited) > 0 {
		return false, nil
	}
	contents, due, reason := s.remaining(c), []request(nil), "its namespace is deleted"
	if n.Kind() == inventory.Namespace {
		pass := namespaces.NextPass(s.g, c.uid, namespaces.ContentsOf(contents), s.inv.Now)
		s.noteSpared(contents, pass)
		c.awaited = pass.Awaited
		for _, o := range pass.Delete {
			due = append(due, request{o.UID, namespaces.Policy(o)})
		}
	} else { // the server does it, and knows no guard
		c.awaited, reason = map[types.UID]bool{}, "its CRD "+n.Identity().Name+" is deleted"
		for _, member := range contents {
			c.awaited[member.UID()] = true
			due = append(due, request{uid: member.UID()})
		}
	}
	for _, r := range due {
		story := s.storyOf(r.uid)
		story.after = max(story.after, s.storyOf(c.uid).after)
	}
	return len(c.awaited) > 0, s.send(due, reason)
}

// noteSpared says why objects get no DELETE from a pass over their namespace.
func (s *simulation) noteSpared(contents []graph.Node, pass namespaces.Pass) {
	for _, n := range contents {
		switch story, kept := s.storyOf(n.UID()), pass.Kept[n.UID()]; {
		case n.Phase() != graph.Live:
			story.deleted = cmp.Or(story.deleted, alreadyDeleted)
		case kept.Hold == propagation.Protected:
			story.spared = "it is protected by the annotation " + annotations.Protect
			if !n.Marks().Protected {
				story.spared += " on " + kept.Cause.String() + ", which owns it"
			}
			story.spared += ", so its namespace waits"
		case kept.Hold == propagation.Suspended:
			story.spared = suspendedBy(kept.Cause)
		case pass.Needed[n.UID()].Reason != "":
			story.spared = pass.Needed[n.UID()].Reason
		case !pass.Awaited[n.UID()]:
			story.spared = "the Pods of its namespace have to go first"
		}
	}
}

func suspendedBy(record graph.Identity) string {
	return "collection is suspended by " + record.String()
}

// suspension finds the record that keeps a collector from finishing a namespace.
func (s *simulation) suspension(n graph.Node) (graph.Node, bool) {
	if n.Kind() != inventory.Namespace {
		return graph.Node{}, false
	}
	return propagation.SuspensionOf(n, s.inv.Now)
}

// isEmptied reports whether the object is a container that has nothing left to wait for.
func (s *simulation) isEmptied(n graph.Node) bool {
	c := s.emptied[n.UID()]
	if c == nil || c.left > 0 {
		return false
	}
	_, suspended := s.suspension(n)
	return !suspended
}
