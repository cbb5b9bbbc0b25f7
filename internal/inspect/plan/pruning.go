package plan

import (
	"fmt"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/gitops"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// pruning is the deletion of what an object of Flux or Argo CD deployed.
type pruning struct {
	*gitops.App
	begun bool
	left  int
}

// reachDeployed adds what a GitOps tool would delete with the object.
func (s *simulation) reachDeployed(app *gitops.App, add func(graph.Node)) {
	if app == nil {
		return
	}
	s.prunings[app.UID()] = &pruning{App: app}
	for _, m := range app.Members {
		if m.Spared == "" {
			add(m.Node)
			s.storyOf(m.UID()).deployedBy = app
		}
	}
}

// prune sends the tool's requests for a terminating object, once, and reports whether it did.
func (s *simulation) prune(n graph.Node) (bool, error) {
	p := s.prunings[n.UID()]
	if p == nil || p.begun {
		return false, nil
	}
	p.begun = true
	var due []request
	for _, m := range p.Members {
		if _, there := s.g.Node(m.UID()); there && m.Spared == "" {
			story := s.storyOf(m.UID())
			story.after = max(story.after, s.storyOf(n.UID()).after)
			story.prunedBy = append(story.prunedBy, p)
			due = append(due, requestFor(m.Node, p.Policy))
		}
	}
	p.left = len(due)
	return true, s.send(due, fmt.Sprintf("%s deletes it with %s", p.Tool, n.Identity()))
}

// awaitsPruned reports whether a tool keeps a finalizer, as some of what it has deleted is still there.
func (s *simulation) awaitsPruned(n graph.Node, finalizer string) bool {
	p := s.prunings[n.UID()]
	return p != nil && p.Waits && p.left > 0 && finalizer == p.Finalizer
}

// addDeployed lists what the tools spare, and warns of what they delete out of sight.
func (p *Plan) addDeployed(s *simulation) {
	listed := map[graph.Node]bool{}
	for _, n := range s.reach {
		pruning := s.prunings[n.UID()]
		if pruning == nil {
			continue
		}
		for _, m := range pruning.Members {
			if s.stories[m.UID()] == nil && !listed[m.Node] {
				listed[m.Node] = true
				reason := fmt.Sprintf("%s leaves it: %s", pruning.Tool, m.Spared)
				p.Kept = append(p.Kept, Item{ID: inventory.IDOf(m.Node), Reason: reason})
			}
		}
		if unseen := pruning.unseen(); unseen != "" && pruning.begun {
			p.Warnings = append(p.Warnings, Warning{inventory.IDOf(n), Unseen, unseen})
			for _, risk := range AllRisks() {
				p.Unknown = append(p.Unknown, Unknown{Risk: risk, Reason: fmt.Sprintf("with %s, %s", n.Identity(), unseen)})
			}
		}
	}
}

func (p *pruning) unseen() string {
	switch {
	case !p.Prunes:
		return ""
	case p.SettingsUnread:
		return p.Tool + " may delete all that it deployed: its spec and status were not read"
	case p.Cluster != "":
		return p.Tool + " deletes what it deployed to another cluster (" + p.Cluster + "), which this plan does not show"
	case p.Unread > 0:
		return p.Tool + " may also delete objects that were not read"
	}
	return ""
}
