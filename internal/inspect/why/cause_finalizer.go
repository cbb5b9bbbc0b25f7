package why

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const cleanUpSkipped = "The clean-up is skipped, so what the object stands for outside the cluster may be left behind."

// finalizer blames what keeps a finalizer on the object. It returns that in words, and the holders that are stuck in turn.
func (x *explainer) finalizer(ctx context.Context, n graph.Node, finalizer string) (string, []graph.Node) {
	// Whatever refuses the removal stops its controller too.
	x.refused(ctx, n, write{patch: kube.RemoveFinalizer(n.Object(), finalizer), finalizer: finalizer})
	reason := "held by the finalizer " + finalizer
	k, isKnown := knownAs(finalizer)
	if k.holders != nil {
		if holders := k.holders(x, ctx, n); len(holders) > 0 {
			return reason + ", for " + holders[0].Short() + andMore(len(holders)-1), x.inUse(ctx, n, finalizer, k, holders)
		}
		if x.holdersHidden(n, finalizer, k) {
			return reason, nil
		}
	}
	if !isKnown {
		x.drainHeld(ctx, n)
	}
	x.unserved(ctx, n, finalizer, k)
	return reason, x.prunedAndStuck(ctx, n, finalizer)
}

// holdersHidden keeps a holder that could not be read from passing for none.
func (x *explainer) holdersHidden(n graph.Node, finalizer string, k known) bool {
	kinds := append([]schema.GroupKind{n.Kind()}, k.among...)
	if !x.unread(kinds...) {
		return false
	}
	for _, kind := range kinds {
		x.needed[kind] = true
	}
	x.hidden(n, fmt.Sprintf("The finalizer %s stays while %s, and whether that is so could not be read", finalizer, k.while),
		x.lackedRights(n.Namespace(), kinds...))
	return true
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

func (x *explainer) removal(n graph.Node, finalizer, risk string) Fix {
	return lastResort("Remove the finalizer "+finalizer+".", cmp.Or(risk, cleanUpSkipped),
		x.Speller.RemoveFinalizer(n.Object(), finalizer)).completing(n)
}

// inUse blames the objects that a finalizer waits for, and returns those that have causes of their own.
func (x *explainer) inUse(ctx context.Context, n graph.Node, finalizer string, k known, holders []holder) (stuck []graph.Node) {
	fixes := x.keepData(ctx, inventory.IDOf(n))
	var ids []inventory.ID
	var evidence []string
	for _, h := range holders {
		ids = append(ids, h.ID)
		fact := h.String() + " " + h.does
		node, inGraph := x.inv.NodeOf(h.ID)
		header, _ := x.inv.Lookup(ctx, h.ID)
		switch {
		case inGraph && x.isLeaving(node):
			stuck = append(stuck, node)
			fact += ", and is on its way out"
			fixes = append(fixes, look("", x.Speller.GC(kubectl.On("why", h.ID)...)))
		case header.Terminating:
			fact += ", and is being deleted"
			fixes = append(fixes, look("See what holds that in turn.", x.Speller.GC(kubectl.On("why", h.ID)...)))
		default:
			fixes = append(fixes, h.fixes...)
		}
		evidence = append(evidence, fact)
	}
	if len(stuck) < len(holders) {
		fixes = append(fixes, x.removal(n, finalizer, k.skipped))
	}
	held := x.blame(n, Cause{
		Type: Finalizer, Summary: "The finalizer " + finalizer + " stays while " + k.while,
		alone: fmt.Sprintf("%s %s, so the finalizer %s stays", holders[0], holders[0].does, finalizer),
	}, fixes...)
	held.Holders = ids
	held.note(evidence...)
	return stuck
}

// isLeaving is true of an object that nobody need delete, as that has been asked for.
func (x *explainer) isLeaving(n graph.Node) bool {
	_, emptying := x.terminatingContainer(n)
	return emptying || x.isStuck(n)
}
