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
	if n.Phase() != graph.Live {
		return x.examineTerminating(ctx, n)
	}
	step := x.rules.AsDependent(n, x.inv.Now)
	for _, container := range x.inv.Containers(n) {
		if container.Phase() != graph.Live {
			return x.examineContent(ctx, n, container, step)
		}
	}
	switch {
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
	return x.examineOwners(n, step)
}

func (x *explainer) examineOwners(n graph.Node, step propagation.Step) (string, []graph.Node) {
	var owners []graph.Node
	owned := false
	for e := range n.Owners() {
		owned = true
		if owner, ok := e.Owner(); ok {
			owners = append(owners, owner)
		} else {
			x.missingOwner(n, e)
		}
	}
	if !owned {
		x.notDeleted(n, "and it has no owner")
		return "not deleted, and it has no owner", nil
	}
	if slices.ContainsFunc(owners, func(owner graph.Node) bool { return x.seen[owner] && owns(n, owner) }) {
		x.notDeleted(n, "and it is in a cycle of objects that own each other")
	}
	return "not deleted: " + step.Reason(), owners
}

func owns(n, other graph.Node) bool {
	return n == other || slices.Contains(slices.Collect(other.Ancestors()), n)
}

func (x *explainer) notDeleted(n graph.Node, detail string) {
	id := inventory.IDOf(n)
	cause := Cause{
		Type: NotDeleted, Summary: fmt.Sprintf("Nobody has deleted %s, %s", id, detail),
		Advice: "See what would go with it: " + x.Speller.GC(kubectl.On("plan", id)...),
		Risk:   "All that it owns is deleted too.",
	}
	if n != x.top {
		cause.Type, cause.Summary = LivingOwner, fmt.Sprintf("Nobody has deleted the owner %s, %s", id, detail)
	}
	x.blame(n, cause, x.Speller.Kubectl(kubectl.On("delete", id)...))
}

func (x *explainer) missingOwner(n graph.Node, e graph.Edge) {
	id, kind := inventory.IDOf(n), e.Referent().Kind
	switch propagation.StateOf(e) {
	case propagation.Unresolvable:
		x.blame(n, Cause{
			Type: UnresolvableOwner, Summary: "The " + propagation.Describe(e),
			Advice: "No collector can prove that owner gone, so none deletes its dependents. " +
				"Install its kind again, or delete them yourself.",
			Risk: "The owner may still exist and need them, and all that they own is deleted too.",
		}, x.Speller.Kubectl(kubectl.On("delete", id)...))
	case propagation.Unknown:
		for _, gap := range x.inv.Gaps {
			if gap.Hides(kind) && x.outage(n, gap) {
				return
			}
		}
		x.blame(n, Cause{
			Type: UnknownOwner, Summary: fmt.Sprintf("The owner %s could not be read, so it may well exist", e.Referent()),
			Advice: "Look for it with rights, or in a dump, that cover its kind.", Risk: onlyReads,
		}, x.Speller.Kubectl(kubectl.On("get", inventory.IDFrom(e.Referent()))...))
	default:
	}
}

// overdue finds out why a step that the rules call for has not been taken.
func (x *explainer) overdue(ctx context.Context, n graph.Node, step propagation.Step) {
	if step.Action == propagation.ReleaseCycle { // the write that follows from it
		step.Action, step.Finalizer = propagation.RemoveFinalizer, graph.FinalizerForeground
	}
	var patch kube.Patch // nil tries a DELETE as a dry run, also if no write is due yet
	if write, err := writes.For(step); err == nil {
		patch = kube.PatchFor(n.Object(), write)
	}
	if x.refused(ctx, n, patch) || (n.Phase().Cascading() || awaited(n)) && x.outages(n, false) {
		return
	}
	if step.Dangling && x.repairable(n) {
		x.replacedOwner(n)
		return
	}
	cause := x.unattended(n, "No collector has taken the step that is due", notActing)
	if step.Dangling && !strings.Contains(cause.Advice, danglingWaits) {
		cause.Advice += " " + danglingWaits
	}
}
