package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/gitops"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/model/fixpoint"
	"github.com/cascadegc/cascadegc/internal/model/writes"
	"github.com/cascadegc/cascadegc/propagation"
)

const alreadyDeleted = "it is already being deleted"

// simulation is one deletion, played out.
type simulation struct {
	inv   *inventory.Inventory
	rules propagation.Rules
	g     *graph.Graph // the copy
	ended Ended

	reach    []graph.Node // what the deletion may touch, in the inventory's graph
	stories  map[types.UID]*story
	absent   map[graph.Identity]bool
	held     []types.UID                    // terminating objects that time or a controller has yet to release
	emptying map[inventory.Scope]*container // by what they hold
	emptied  map[types.UID]*container       // the same, by their own UID
	prunings map[types.UID]*pruning         // by the object of Flux or Argo CD
	lastStep int
	clearing bool // finalizers are being removed
}

// story is what has happened to one object within reach. The strings are reasons.
type story struct {
	deleted, orphaned, waits string
	spared                   string // by the last pass over its namespace
	direct                   bool   // deleted by a request or with its container, and not by a collector
	step                     int    // zero until it is gone
	after                    int    // the last step that it had to wait for
	requested                moment // of its first DELETE
	inCycle                  bool   // of objects that depend on one another
	deployedBy               *gitops.App
	moreOwners               int // that stay, and were not copied
	prunedBy                 []*pruning
}

// moment is when something happens.
type moment struct {
	known          bool
	afterFinalizer bool // only once some finalizer has been removed
	afterStep      int
}

// before is false of moments that may coincide.
func (m moment) before(other moment) bool {
	return m.known && other.known && m.afterStep < other.afterStep && (other.afterFinalizer || !m.afterFinalizer)
}

func (pl *Planner) newSimulation(ctx context.Context, targets []graph.Node, ended Ended) *simulation {
	inv := pl.inv
	s := &simulation{
		inv: inv, rules: inventory.Rules(), g: pl.emptyGraph(), ended: ended,
		stories: map[types.UID]*story{}, absent: map[graph.Identity]bool{},
		emptying: map[inventory.Scope]*container{}, emptied: map[types.UID]*container{}, prunings: map[types.UID]*pruning{},
	}
	s.g.Enable(inv.Graph.Features())
	s.findReach(ctx, pl.gitops, targets)
	s.copyReach(pl)
	return s
}

func (s *simulation) findReach(ctx context.Context, apps *gitops.Index, targets []graph.Node) {
	add := func(n graph.Node) {
		if uid := n.UID(); s.stories[uid] == nil && !s.ended.removes(n) {
			s.stories[uid] = &story{}
			s.reach = append(s.reach, n)
		}
	}
	for _, n := range targets {
		add(n)
	}
	for i := 0; i < len(s.reach); i++ {
		for e := range s.reach[i].Dependents() {
			add(e.Dependent())
		}
		s.reachDeployed(apps.App(ctx, s.reach[i]), add)
		for _, n := range s.inv.Contents(s.reach[i]) {
			add(n)
			for e := range n.Mismatches() { // the only way for a namespace's content to own something outside it
				add(e.Dependent())
			}
		}
	}
}

// copyReach also copies all owners, since one that is on its way out keeps nothing alive, and all users.
func (s *simulation) copyReach(pl *Planner) {
	pending := slices.Clone(s.reach)
	for record := range s.inv.Graph.Suspensions() {
		pending = append(pending, record)
	}
	var aliases []graph.Identity
	for i := 0; i < len(pending); i++ {
		n := pending[i]
		if _, copied := s.g.Node(n.UID()); copied || s.ended.removes(n) {
			continue
		}
		o, references := pl.references(n, s)
		pl.work += max(1, len(references))
		if inventory.IsContainer(o.Kind) {
			o.Finalizers = append(o.Finalizers, untilEmpty)
		}
		if o.Kind == inventory.Namespace && len(s.unreadable(n)) > 0 {
			o.Finalizers = append(o.Finalizers, untilReadable)
		}
		s.g.Put(o)
		pending = append(pending, n.Context()...)
		if n.Phase() != graph.Live {
			s.held = append(s.held, n.UID())
		}
		for _, e := range references {
			referent := e.Referent()
			s.g.SetKind(referent.Kind, e.OwnerKind())
			if owner, ok := e.Owner(); ok {
				pending = append(pending, owner)
				if owner.Kind() != referent.Kind {
					aliases = append(aliases, referent)
				}
			}
			s.absent[referent] = s.absent[referent] || propagation.StateOf(e) != propagation.Unknown
		}
	}
	for _, alias := range aliases {
		s.g.Alias(alias)
	}
}

// run plays the deletion until only finalizers hold it, notes who waits, and
// then plays on as if each finalizer were removed.
func (s *simulation) run(targets []graph.Node, policy Policy) error {
	// The deletion spreads from its targets, as in a cluster. Looking at every
	// object at once would have each link of a chain search all of it for a cycle.
	for range s.g.Changed() {
	}
	requests := make([]request, len(targets))
	for i, n := range targets {
		requests[i] = requestFor(n, policy.Propagation())
	}
	if err := s.send(requests, "it is a target"); err != nil {
		return err
	}
	if err := fixpoint.Run(s.g, s.rules, s.inv.Now, s); err != nil {
		return err
	}
	s.g.TouchAll()
	if err := s.settle(false); err != nil {
		return err
	}
	for _, n := range s.reach {
		if left, ok := s.g.Node(n.UID()); ok {
			s.stories[n.UID()].waits = s.whyWaiting(left)
		}
	}
	s.clearing = true
	return s.settle(true)
}

// settle lets the collector and the passing of time take turns until neither changes anything.
func (s *simulation) settle(clearFinalizers bool) error {
	var passedOver []types.UID
	for progress := true; progress; {
		if err := fixpoint.Run(s.g, s.rules, s.inv.Now, s); err != nil {
			return err
		}
		round := append(passedOver, s.held...)
		s.held, passedOver, progress = nil, nil, false
		for _, uid := range round {
			n, ok := s.g.Node(uid)
			if !ok {
				continue
			}
			if !s.partOfDeletion(n) {
				passedOver = append(passedOver, uid)
				continue
			}
			changed, err := s.release(n, clearFinalizers)
			if err != nil {
				return err
			}
			progress = progress || changed
			if !clearFinalizers && !changed {
				passedOver = append(passedOver, uid)
			}
		}
		progress = progress || len(s.held) > 0
	}
	s.held = passedOver
	return nil
}

// partOfDeletion tells, among objects that were terminating already, those
// that this deletion would have taken from those that it spares.
func (s *simulation) partOfDeletion(n graph.Node) bool {
	story := s.stories[n.UID()]
	if story == nil || story.deleted != "" {
		return true
	}
	owned := false
	for e := range n.Owners() {
		if state := propagation.StateOf(e); state != propagation.Absent && state != propagation.Waiting {
			return false
		}
		owned = true
	}
	if owned {
		story.deleted = alreadyDeleted
	}
	return owned
}

// whyWaiting says what keeps an object for now. It matters only if the object goes in the end.
func (s *simulation) whyWaiting(n graph.Node) string {
	o := n.Object()
	if n.Phase() == graph.Live {
		if step := s.rules.AsDependent(n, s.inv.Now); step.Hold == propagation.Needed {
			return step.Reason()
		}
		return cmp.Or(s.storyOf(o.UID).spared, "it goes only after its owner or container, which has to wait")
	}
	var reasons []string
	if foreign := s.foreignFinalizers(n); len(foreign) > 0 {
		reasons = append(reasons, "it waits for the finalizer "+strings.Join(foreign, " and "))
	}
	if o.Grace > 0 {
		reasons = append(reasons, "its grace period is over, and its node has not confirmed that it stopped")
	}
	if c := s.emptied[o.UID]; c != nil && c.left > 0 {
		reasons = append(reasons, "it waits for "+phrase.Count(c.left, "object")+" of its content")
	}
	if p := s.prunings[o.UID]; p != nil && p.Waits && p.left > 0 {
		reasons = append(reasons, p.Tool+" waits for "+phrase.Count(p.left, "object")+" that it deployed")
	}
	if record, suspended := s.suspension(n); suspended {
		reasons = append(reasons, suspendedBy(record.Identity()))
	}
	if n.HasFinalizer(untilReadable) {
		reasons = append(reasons, "it waits until "+strings.Join(s.unreadable(n), " and ")+" can be read")
	}
	if n.Phase().Cascading() {
		reasons = append(reasons, s.rules.AsOwner(n, s.inv.Now).Reason())
	}
	return strings.Join(reasons, "; ")
}

// foreignFinalizers takes an object of either graph.
func (s *simulation) foreignFinalizers(n graph.Node) []string {
	simulated := func(f string) bool { return f == untilEmpty || f == untilReadable }
	return slices.DeleteFunc(inventory.ForeignFinalizers(n.Object()), simulated)
}

// unreadable names the broken APIs that could hide a dependent of the object, or some of its
// content. An orphaning and an emptying wait for those, however long it takes.
func (s *simulation) unreadable(n graph.Node) (subjects []string) {
	for _, gap := range s.inv.Outages(n.Namespace() != "" || n.Kind() == inventory.Namespace) {
		if !gap.Harmless() {
			subjects = append(subjects, gap.Subject())
		}
	}
	return subjects
}

// Absent is true of what the inventory proved gone, and of what it held and the copy has lost.
func (s *simulation) Absent(owner graph.Identity) bool { return s.absent[owner] }

// Apply carries out a collector's step.
func (s *simulation) Apply(n graph.Node, step propagation.Step, write writes.Write) error {
	o, story := n.Object(), s.storyOf(n.UID())
	if step.Action == propagation.Delete {
		story.deleted = step.Reason()
		s.followUsers(n)
	}
	if write.Delete != nil {
		if o.Kind == inventory.CRD { // the server ignores it
			write.Delete.PropagationPolicy = nil
		}
		return s.delete(o, *write.Delete)
	}
	for e := range n.Owners() {
		state := propagation.StateOf(e)
		if step.Action == propagation.DropReferences && (state == propagation.Orphaning || state == propagation.Orphaned) {
			story.orphaned = propagation.Describe(e)
		}
	}
	o = writes.Edited(write, o)
	if write.Finalizer == graph.FinalizerOrphan && len(s.unreadable(n)) > 0 {
		o.Finalizers = append(o.Finalizers, untilReadable)
		s.held = append(s.held, o.UID)
	}
	s.store(o)
	return nil
}

// storyOf gives an object beyond reach a story that nobody reads.
func (s *simulation) storyOf(uid types.UID) *story {
	if story := s.stories[uid]; story != nil {
		return story
	}
	return &story{}
}
