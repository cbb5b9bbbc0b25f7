package plan

import (
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// followUsers puts an object that the collector is about to delete after the users that it has waited for.
func (s *simulation) followUsers(n graph.Node) {
	story := s.storyOf(n.UID())
	original, _ := s.inv.Graph.Node(n.UID())
	for user := range original.Users() {
		if before := s.storyOf(user.UID()); !before.inCycle || !n.GoesWith(n) {
			story.after = max(story.after, before.step)
		}
	}
}

// releaseNeeds makes a pass due in each namespace where a user that has just gone may have held something.
func (s *simulation) releaseNeeds(user graph.Object) {
	if user.Marks == nil || user.Marks.Needs == nil {
		return
	}
	for _, name := range user.Marks.Needs.Names {
		if c := s.emptying[inventory.Scope{Namespace: name.Namespace}]; c != nil && (len(c.awaited) > 0 || user.Namespace == "") {
			story := s.storyOf(c.uid)
			story.after = max(story.after, s.storyOf(user.UID).step)
			c.awaited, s.held = nil, append(s.held, c.uid)
		}
	}
}

// usersThatStay lists what depends on an object, and is not due to go when the simulation has ended.
func (s *simulation) usersThatStay(n graph.Node) (users []inventory.ID) {
	for user := range s.inv.Graph.UsersOf(n.Identity().Named()) {
		if left, stays := s.g.Node(user.UID()); stays && !s.rules.Due(left, s.inv.Now) {
			users = append(users, inventory.IDOf(user))
		}
	}
	return slices.Compact(users)
}

// detached reports an annotated owner that does not wait for the object.
func detached(n graph.Node, owner graph.Identity) bool {
	if n.Marks().Owners == nil {
		return false
	}
	for e := range n.Owners() {
		if e.Referent().UID == owner.UID && !e.Detached() {
			return false
		}
	}
	return true
}
