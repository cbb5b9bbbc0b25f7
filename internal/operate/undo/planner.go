package undo

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// planner decides the steps. It does no I/O.
type planner struct {
	*Plan
	cluster *cluster
	options Options
	taken   map[types.UID]*deleted.Object
	steps   map[types.UID]*Step
}

// newPlan plans the undoing of the deletion that took these, the root first.
func newPlan(taken []*deleted.Object, record *deleted.Record, c *cluster, options Options) *Plan {
	root := taken[0]
	p := planner{
		Plan:    &Plan{Root: idOf(root), Version: root.Began, Gaps: []deleted.Gap{}},
		cluster: c, options: options, taken: map[types.UID]*deleted.Object{}, steps: map[types.UID]*Step{},
	}
	for _, gap := range record.Gaps {
		if gap.Hides(root.Began) {
			p.Gaps = append(p.Gaps, gap)
		}
	}
	for _, o := range taken {
		p.taken[o.State.GetUID()] = o
		p.add(p.decide(o))
	}
	p.leaveWhatWasGoing(taken[1:])
	lost := p.lostReferences(record)
	for _, o := range taken {
		p.restore(p.steps[o.State.GetUID()], o, lost[o.State.GetUID()])
	}
	p.relinkSurvivors(taken, record)
	p.Steps = order(p.Steps)
	p.Obstacle = p.obstacle()
	return p.Plan
}

func (p *planner) add(s *Step) *Step {
	p.steps[s.Object.UID] = s
	p.Steps = append(p.Steps, s)
	return s
}

// decide says what becomes of a deleted object, going by who holds its name.
func (p *planner) decide(o *deleted.Object) *Step {
	id := o.Identity()
	s := &Step{Object: idOf(o)}
	holder := p.cluster.byName[nameOf(id)]
	reason := reasonToLeave(o, p.options)
	switch {
	case holder != nil && holder.DeletionTimestamp == nil && succeeds(holder, id):
		s.Action, s.NewUID = Exists, holder.UID
		if holder.UID != id.UID && annotations.RestoredOf(id.Kind, holder).Unfinished {
			s.Action = Finish
		}
	case reason != "":
		s.Action, s.Notes = Leave, []string{reason}
	case holder == nil && o.Withheld != "":
		s.Action, s.Warnings, s.withheld = Leave, []string{o.Withheld}, true
	case holder == nil:
		s.Action = Create
	case holder.DeletionTimestamp != nil:
		s.Action, s.Finalizers = Wait, holder.Finalizers
	default:
		s.nameTakenBy(holder, o.State)
	}
	return s
}

// reasonToLeave is empty for an object that is worth restoring.
func reasonToLeave(o *deleted.Object, options Options) string {
	if leave := ruleFor(o.Identity().Kind).leave; leave != nil {
		return leave(o.State, options)
	}
	return ""
}

// nameTakenBy lets the holder stand for the deleted object, unless somebody else controls it.
func (s *Step) nameTakenBy(holder metav1.Object, was *unstructured.Unstructured) {
	if remade := ruleFor(s.Object.GroupKind()).remade; remade != nil && remade(was) {
		s.Action, s.NewUID = Exists, holder.GetUID()
		return
	}
	s.Action = NameTaken
	now, then := metav1.GetControllerOf(holder), metav1.GetControllerOf(was)
	s.barred = now != nil && (then == nil || then.Kind != now.Kind || then.Name != now.Name)
	if s.barred {
		s.Warnings = []string{fmt.Sprintf("an object of %s/%s has its name, and is kept as it is", now.Kind, now.Name)}
		return
	}
	s.NewUID = holder.GetUID()
	s.Warnings = []string{"another object has its name, and stands in for it; its old content is only in the saved file"}
}

// leaveWhatWasGoing finds what a namespace took from an earlier cascade, which would have taken it anyway.
func (p *planner) leaveWhatWasGoing(taken []*deleted.Object) {
	going := map[types.UID]bool{}
	for more := true; more; {
		more = false
		for _, o := range taken {
			s, refs := p.steps[o.State.GetUID()], deleted.References(o.State)
			if s.Action != Create || len(refs) == 0 || slices.ContainsFunc(refs, func(ref deleted.Reference) bool {
				return !going[ref.UID] && !p.wentBefore(p.cluster.owner(ref, s.Object.Namespace))
			}) {
				continue
			}
			going[s.Object.UID], more = true, true
			s.Action, s.Notes = Leave, []string{"its owners had been deleted before"}
		}
	}
}

// wentBefore holds for an owner that this deletion would have taken, had it still been there.
func (p *planner) wentBefore(owner graph.Identity) bool {
	unsure := slices.ContainsFunc(p.Gaps, func(gap deleted.Gap) bool { return gap.Kind == "" || gap.GroupKind() == owner.Kind })
	return p.Root.GroupKind() == namespaceKind && owner.Namespace == p.Root.Name &&
		p.taken[owner.UID] == nil && p.cluster.knows(owner.Kind) && !unsure && p.cluster.successor(owner) == nil
}

// lostReferences gives, by dependent, the references that went with an owner that this or another undo brings back.
func (p *planner) lostReferences(record *deleted.Record) map[types.UID][]deleted.Reference {
	lost := map[types.UID][]deleted.Reference{}
	for _, u := range record.Unlinks {
		owner := p.cluster.successor(p.cluster.owner(u.Reference, u.Namespace))
		undone := owner != nil && owner.UID != u.Reference.UID
		if u.At >= p.Version && (undone || p.taken[u.Reference.UID] != nil) && u.Reference.IndexIn(lost[u.UID]) < 0 {
			lost[u.UID] = append(lost[u.UID], u.Reference)
		}
	}
	return lost
}

// restore works out the content and the owners of an object that is to be created or finished.
func (p *planner) restore(s *Step, o *deleted.Object, lost []deleted.Reference) {
	refs := deleted.References(o.State)
	for _, ref := range lost {
		if i := ref.IndexIn(refs); i >= 0 {
			refs[i] = ref
		} else {
			refs = append(refs, ref)
		}
	}
	if s.Action == Exists {
		for _, ref := range refs {
			p.relink(o.Identity(), ref)
		}
	}
	if s.Action != Create && s.Action != Finish {
		return
	}
	s.draft = &draft{was: o.State, cluster: p.cluster, options: p.options}
	for _, ref := range refs {
		p.link(s, ref)
		if owner := p.steps[ref.UID]; owner != nil && owner.Action == NameTaken && ptr.Deref(ref.Controller, false) {
			s.draft.controllerReplaced = true
		}
	}
	s.draft.write()
	s.Notes = append(s.Notes, s.draft.notes...)
	s.Warnings = append(s.Warnings, s.draft.warnings...)
}

// link adds a reference to a step if its owner is there or will be. Any other would get the object collected.
func (p *planner) link(s *Step, ref deleted.Reference) {
	id := p.cluster.owner(ref, s.Object.Namespace)
	l := link{was: ref}
	if p.taken[ref.UID] != nil {
		id, l.owner = p.taken[ref.UID].Identity(), p.steps[ref.UID]
	}
	var why string
	switch holder := p.cluster.byName[nameOf(id)]; {
	case l.owner != nil && l.owner.Action == Leave:
		why = "is not restored"
	case l.owner != nil && l.owner.barred:
		why = "has lost its name to another"
	case l.owner != nil:
	case holder == nil && !p.cluster.knows(id.Kind):
		why = "cannot be read"
	case holder == nil || !succeeds(holder, id):
		why = "went in another deletion; undo that to get the rest, and the link"
	case holder.DeletionTimestamp != nil:
		why = "is being deleted"
	default:
		l.uid = holder.UID
	}
	if why != "" {
		s.Warnings = append(s.Warnings, fmt.Sprintf("it is not linked to %s, which %s", inventory.IDFrom(id).Short(), why))
		return
	}
	s.links = append(s.links, l)
	s.Owners = append(s.Owners, inventory.IDFrom(id))
}

// relinkSurvivors gives references back to the objects that lost them, and corrects those that name a deleted owner.
func (p *planner) relinkSurvivors(taken []*deleted.Object, record *deleted.Record) {
	for _, u := range record.Unlinks {
		if p.taken[u.UID] == nil && u.At >= p.Version {
			p.relink(u.Identity(), u.Reference)
		}
	}
	for _, owner := range taken {
		for _, u := range p.cluster.referencesTo(owner) {
			p.relink(u.Identity(), u.Reference)
		}
	}
}

func (p *planner) relink(dependent graph.Identity, ref deleted.Reference) {
	if p.taken[ref.UID] == nil {
		return
	}
	owner, s, now := p.steps[ref.UID], p.steps[dependent.UID], p.cluster.successor(dependent)
	if owner.Action == Leave || s != nil && s.Action != Exists && s.Action != Relink {
		return
	}
	if now == nil || now.DeletionTimestamp != nil {
		if s == nil {
			const note = "it outlived this deletion, and went in another"
			p.add(&Step{Object: inventory.IDFrom(dependent), Action: Leave, Notes: []string{note}})
		}
		return
	}
	has := deleted.References(now)
	planned := func(l link) bool { return l.owner == owner && l.was.Annotated == ref.Annotated }
	if ref.To(owner.NewUID).IndexIn(has) >= 0 || s != nil && slices.ContainsFunc(s.links, planned) {
		return
	}
	if s == nil {
		s = p.add(&Step{Object: inventory.IDFrom(dependent), Action: Exists, NewUID: now.UID})
	}
	if rival := rivalController(has, ref, owner.NewUID); rival != nil {
		s.Warnings = append(s.Warnings,
			fmt.Sprintf("it is not linked to %s, since %s/%s controls it now", owner.Object.Short(), rival.Kind, rival.Name))
		return
	}
	if p.link(s, ref); len(s.links) > 0 {
		s.Action = Relink
		s.stale = s.stale || ref.IndexIn(has) >= 0
	}
}

// rivalController is the controller that stands in the way of a reference. An object can have only one.
func rivalController(refs []deleted.Reference, ref deleted.Reference, newUID types.UID) *deleted.Reference {
	for i, rival := range refs {
		if ptr.Deref(ref.Controller, false) && ptr.Deref(rival.Controller, false) && rival.UID != ref.UID && rival.UID != newUID {
			return &refs[i]
		}
	}
	return nil
}

func (p *planner) obstacle() Obstacle {
	namespace := p.cluster.byName[name{kind: namespaceKind, name: p.Root.Namespace}]
	switch {
	case p.Root.Namespace != "" && p.cluster.knows(namespaceKind) && (namespace == nil || namespace.DeletionTimestamp != nil):
		return NoNamespace
	case p.Count(Wait) > 0:
		return StillRunning
	case !p.options.Partial && (expired(p.Gaps, p.Version) || slices.ContainsFunc(p.Gaps, failed)):
		return Incomplete
	case !p.options.Partial && slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.withheld }):
		return NoContent
	}
	return ""
}

// failed is for a kind that may answer next time. One that the user may not list, or whose API is down, is only named.
func failed(gap deleted.Gap) bool {
	return gap.Cause == deleted.Unreadable && gap.Kind != deleted.AnyKind
}
