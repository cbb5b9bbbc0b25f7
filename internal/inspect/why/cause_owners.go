package why

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/writes"
	"github.com/cascadegc/cascadegc/propagation"
)

// examine blames the causes that hold the object itself, and returns its state
// in words and the objects that it waits for.
func (x *explainer) examine(ctx context.Context, n graph.Node) (string, []graph.Node) {
	if x.stranded(ctx, n) && n.Phase() == graph.Live {
		return "left behind by its namespace", nil
	}
	if n.Phase() != graph.Live {
		return x.examineTerminating(ctx, n)
	}
	step := x.rules.AsDependent(n, x.inv.Now)
	if container, emptying := x.terminatingContainer(n); emptying {
		return x.examineContent(ctx, n, container, step)
	}
	switch {
	case step.Hold == propagation.Needed:
		return step.Reason(), []graph.Node{step.User}
	case step.Hold != propagation.NotHeld:
		x.guarded(n, step.Hold, step.Record)
		return step.Reason(), nil
	case step.Action == propagation.Delete:
		x.overdue(ctx, n, step)
		return "due for deletion: " + step.Reason(), nil
	case step.Action.Writes() && awaited(n) && (n != x.top || len(step.Confirm) == 0): // else a living owner is the better answer
		x.overdue(ctx, n, step)
		return "it stays, and has yet to be freed: " + step.Reason(), nil
	}
	return x.examineOwners(ctx, n, step)
}

func (x *explainer) examineOwners(ctx context.Context, n graph.Node, step propagation.Step) (string, []graph.Node) {
	var owners []graph.Node
	owned := false
	for e := range n.Owners() {
		owned = true
		if owner, ok := e.Owner(); ok {
			owners = append(owners, owner)
		} else {
			x.missingOwner(ctx, n, e)
		}
	}
	if x.unreadableOwners(n) {
		return "not deleted: its annotated owners cannot be read", owners
	}
	if !owned {
		x.notDeleted(n, "and it has no owner")
		return "not deleted, and it has no owner", nil
	}
	if slices.ContainsFunc(owners, func(owner graph.Node) bool { return x.seen[owner] && x.ownEachOther(n, owner) }) {
		x.notDeleted(n, "and it is in a cycle of objects that own each other")
	}
	return "not deleted: " + step.Reason(), owners
}

func (x *explainer) ownEachOther(a, b graph.Node) bool {
	if x.cycleOf == nil {
		x.cycleOf = map[graph.Node]int{}
		for i, members := range x.inv.Graph.Cycles() {
			for _, member := range members {
				x.cycleOf[member] = i + 1
			}
		}
	}
	return x.cycleOf[a] != 0 && x.cycleOf[a] == x.cycleOf[b]
}

func (x *explainer) notDeleted(n graph.Node, detail string) {
	if r, ok := x.releaseOf[n]; ok {
		x.installed(n, r)
		return
	}
	id := inventory.IDOf(n)
	cause := Cause{
		Type: NotDeleted, Summary: fmt.Sprintf("Nobody has deleted %s, %s", id, detail),
		Advice: "See what would go with it: " + x.Speller.GC(kubectl.On("plan", id)...), expected: true,
	}
	if n != x.top {
		cause.Type, cause.Summary = LivingOwner, fmt.Sprintf("Nobody has deleted the owner %s, %s", id, detail)
	}
	x.blame(n, cause, cure("", "All that it owns is deleted too.", x.Speller.Kubectl(kubectl.On("delete", id)...)).ending(n))
}

func (x *explainer) missingOwner(ctx context.Context, n graph.Node, e graph.Edge) {
	kind := e.Referent().Kind
	switch propagation.StateOf(e) {
	case propagation.Unresolvable:
		if !x.annotatedOwner(n, e) {
			x.unresolvable(ctx, n, e)
		}
	case propagation.Unknown:
		var rights []string
		for _, gap := range x.inv.Gaps {
			if gap.Hides(kind) && x.outage(n, gap) {
				return
			}
			if gap.Hides(kind) && gap.Cause == inventory.Forbidden {
				rights = append(rights, x.right("list", kind, n.Namespace()))
			}
		}
		x.blame(n, Cause{
			Type: UnknownOwner, Summary: fmt.Sprintf("The owner %s could not be read, so it may well exist", e.Referent()),
			Advice: "Look for it with rights, or in a dump, that cover its kind.", Rights: rights, expected: true,
		}, look("", x.Speller.Kubectl(kubectl.On("get", inventory.IDFrom(e.Referent()))...)))
	default:
	}
}

// overdue finds out why a step that the rules call for has not been taken.
func (x *explainer) overdue(ctx context.Context, n graph.Node, step propagation.Step) {
	if step.Action == propagation.ReleaseCycle { // the write that follows from it
		step.Action, step.Finalizer = propagation.RemoveFinalizer, graph.FinalizerForeground
	}
	w := write{byCollector: true} // a DELETE, also if no write is due yet
	if due, err := writes.For(step); err == nil {
		w.patch, w.finalizer = kube.PatchFor(n.Object(), due), due.Finalizer
	}
	if x.refused(ctx, n, w) || (n.Phase().Cascading() || awaited(n)) && x.outages(n, false) {
		return
	}
	if step.Dangling && x.repairable(n) {
		x.replacedOwner(n)
		return
	}
	if x.collectorRefused(ctx, n) || n.Phase().Cascading() && x.hiddenDependents(ctx, n) {
		return
	}
	held := x.unattended(n, "No collector has taken the step that is due", notActing)
	held.note(x.warnings(ctx, held.ID)...)
	if step.Dangling && !strings.Contains(held.cause.Advice, danglingWaits) {
		held.cause.Advice += " " + danglingWaits
	}
}
