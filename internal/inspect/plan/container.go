package plan

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

// container is a namespace or a definition that is being emptied.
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
		c.awaited = inventory.Awaited(contents)
		due = s.namespacePass(n, contents, c.awaited)
	} else { // the server does it, and knows no guard
		c.awaited, reason = map[types.UID]bool{}, "its definition "+n.Identity().Name+" is deleted"
		for _, member := range contents {
			c.awaited[member.UID()], due = true, append(due, request{uid: member.UID()})
		}
	}
	for _, r := range due {
		story := s.storyOf(r.uid)
		story.after = max(story.after, s.storyOf(c.uid).after)
	}
	return true, s.send(due, reason)
}

// namespacePass lists the DELETEs of one pass, and notes why the other objects get none.
func (s *simulation) namespacePass(namespace graph.Node, contents []graph.Node, awaited map[types.UID]bool) (due []request) {
	for _, n := range contents {
		story := s.storyOf(n.UID())
		switch hold, record := namespaces.Guard(s.g, n.Object(), namespace.UID(), s.inv.Now); {
		case n.Phase() != graph.Live:
			if story.deleted == "" {
				story.deleted = alreadyDeleted
			}
		case hold == propagation.Protected:
			story.spared = "it is protected by the annotation " + annotations.Protect
			if !n.Marks().Protected {
				story.spared += " on " + record.String() + ", which owns it"
			}
			story.spared += ", so its namespace waits"
		case hold == propagation.Suspended:
			story.spared = suspendedBy(record)
		case !awaited[n.UID()]:
			story.spared = "the Pods of its namespace have to go first"
		default:
			due = append(due, request{n.UID(), namespaces.Policy(n.Object())})
		}
	}
	return due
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
