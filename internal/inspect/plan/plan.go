// Package plan previews a deletion: it runs the collector's rules and the
// server's on a copy of the part of the graph that the deletion can reach.
package plan

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// Policy is a propagation policy as --cascade spells it.
type Policy string

// The policies.
const (
	Background Policy = "background"
	Foreground Policy = "foreground"
	Orphan     Policy = "orphan"
)

// Policies lists them all.
func Policies() []Policy { return []Policy{Background, Foreground, Orphan} }

// Set, with String and Type, makes a Policy the value of a flag.
func (p *Policy) Set(value string) error {
	policy := Policy(strings.ToLower(value))
	if !slices.Contains(Policies(), policy) {
		return fmt.Errorf("the policies are %s, %s and %s", Background, Foreground, Orphan)
	}
	*p = policy
	return nil
}

func (p *Policy) String() string { return string(*p) }

// Type names the value in a command's help.
func (*Policy) Type() string { return "policy" }

// Propagation is the policy as the API spells it.
func (p Policy) Propagation() metav1.DeletionPropagation {
	switch p {
	case Foreground:
		return metav1.DeletePropagationForeground
	case Orphan:
		return metav1.DeletePropagationOrphan
	default:
		return metav1.DeletePropagationBackground
	}
}

// Plan is what a deletion would do.
type Plan struct {
	Policy  Policy         `json:"policy"`
	Targets []inventory.ID `json:"targets"`
	// Deleted is all that goes once finalizers clear, in the order of going.
	Deleted []Item `json:"deleted"`
	// Orphaned stays, and loses its reference to an owner that orphans it.
	Orphaned []Item `json:"orphaned"`
	// Kept stays for another reason.
	Kept []Item `json:"kept"`
	// Blocked is those of Deleted that wait for something other than a collector.
	Blocked  []Item    `json:"blocked"`
	Warnings []Warning `json:"warnings"`
	Effects
	// Stages is the order of the DELETEs, in the plan of "gc delete --ordered".
	Stages  []Stage         `json:"stages,omitempty"`
	Partial []inventory.Gap `json:"partial,omitempty"`
}

// Item is one object's part in a plan.
type Item struct {
	inventory.ID
	Reason string `json:"reason"`
	// Step, in Deleted, counts from one. The objects of one step go in no set order.
	Step int `json:"step,omitempty"`
	// Finalizers, in Blocked, are the object's own that a controller must remove.
	Finalizers []string `json:"finalizers,omitempty"`
}

// Fate is what becomes of an object, in one word.
type Fate string

// The fates.
const (
	Deleted  Fate = "deleted"
	Blocked  Fate = "blocked"
	Orphaned Fate = "orphaned"
	Kept     Fate = "kept"
)

// Fates yields each object of the plan once. One that is deleted after a wait is Blocked.
func (p *Plan) Fates() iter.Seq2[Item, Fate] {
	return func(yield func(Item, Fate) bool) {
		blocked := map[inventory.ID]bool{}
		for _, item := range p.Blocked {
			blocked[item.ID] = true
		}
		for _, list := range []struct {
			items []Item
			fate  Fate
		}{{p.Deleted, Deleted}, {p.Blocked, Blocked}, {p.Orphaned, Orphaned}, {p.Kept, Kept}} {
			for _, item := range list.items {
				if (list.fate != Deleted || !blocked[item.ID]) && !yield(item, list.fate) {
					return
				}
			}
		}
	}
}

// Empty is a plan in which nothing happens. Its lists are not null in JSON.
func Empty() *Plan {
	return &Plan{
		Targets: []inventory.ID{}, Deleted: []Item{}, Orphaned: []Item{}, Kept: []Item{}, Blocked: []Item{}, Warnings: []Warning{},
		Effects: noEffects(),
	}
}

// plan sums up a simulation that has run.
func (s *simulation) plan() *Plan {
	p, inv := Empty(), s.inv
	p.Partial = inv.Partial()
	for _, n := range s.reach {
		p.add(s, n)
	}
	p.addDeployed(s)
	for _, list := range [][]Item{p.Deleted, p.Orphaned, p.Kept, p.Blocked} {
		slices.SortFunc(list, func(a, b Item) int { return cmp.Or(a.Step-b.Step, a.Compare(b.ID)) })
	}
	closeUpSteps(p.Deleted)
	told := slices.ContainsFunc(p.Partial, func(g inventory.Gap) bool { return !g.Minor })
	if !told && inv.LeavesNamespacesOut() && slices.ContainsFunc(p.Deleted, reachesOtherNamespaces) {
		const reason = "some namespaces were not read, and a cluster-scoped object can own objects in any"
		p.Partial = append(p.Partial, inventory.Gap{Cause: inventory.NotInDump, Reason: reason})
	}
	if len(p.Partial) == 0 && inv.LeavesNamespacesOut() && inv.Graph.Features().CrossNamespaceOwners && len(p.Deleted) > 0 {
		const reason = "some namespaces were not read, and objects there may have annotated owners here"
		p.Partial = append(p.Partial, inventory.Gap{Cause: inventory.NotInDump, Reason: reason})
	}
	slices.SortStableFunc(p.Warnings, func(a, b Warning) int { return cmp.Or(cmp.Compare(a.Type, b.Type), a.Compare(b.ID)) })
	return p
}

func (p *Plan) add(s *simulation, n graph.Node) {
	id, story := inventory.IDOf(n), s.stories[n.UID()]
	left, stays := s.g.Node(id.UID)
	switch {
	case story.deleted != "" || !stays:
		step := cmp.Or(story.step, s.lastStep+1)
		p.Deleted = append(p.Deleted, Item{ID: id, Reason: cmp.Or(story.deleted, alreadyDeleted), Step: step})
		if stays { // for good, so its last reason matters more than its first
			story.waits = s.whyWaiting(left)
		}
		if story.waits != "" {
			p.Blocked = append(p.Blocked, Item{ID: id, Reason: story.waits, Finalizers: s.foreignFinalizers(n)})
		}
		p.warn(s, n, story)
	case story.orphaned != "":
		p.Orphaned = append(p.Orphaned, Item{ID: id, Reason: story.orphaned})
	case story.deployedBy != nil && story.spared == "":
		p.Kept = append(p.Kept, Item{ID: id, Reason: story.deployedBy.Identity().String() + ", which deployed it, stays"})
	default:
		reason := s.rules.AsDependent(left, s.inv.Now).Reason()
		if story.moreOwners > 0 {
			reason += "; it also keeps " + phrase.Count(story.moreOwners, "other owner")
		}
		p.Kept = append(p.Kept, Item{ID: id, Reason: cmp.Or(story.spared, reason)})
	}
}

func reachesOtherNamespaces(item Item) bool { return item.Namespace == "" }

// closeUpSteps numbers sorted steps without holes.
func closeUpSteps(items []Item) {
	step, previous := 0, 0
	for i := range items {
		if items[i].Step != previous {
			step, previous = step+1, items[i].Step
		}
		items[i].Step = step
	}
}
