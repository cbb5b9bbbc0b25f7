package why

import (
	"context"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/propagation"
)

// unresolvable blames a reference whose owner no collector can prove gone.
func (x *explainer) unresolvable(ctx context.Context, n graph.Node, e graph.Edge) {
	cause := Cause{
		Type: UnresolvableOwner, Summary: "The " + propagation.Describe(e),
		Advice: "No collector can prove that owner gone, so none deletes its dependents. " +
			"Install its kind again, or delete them yourself.",
	}
	remove := cure("", "The owner may still exist and need them, and all that they own is deleted too.",
		x.Speller.Kubectl(kubectl.On("delete", inventory.IDOf(n))...)).ending(n)
	if propagation.ImpossibleName(e) {
		cause.Advice = "No object can have that name, so no collector can look the owner up. " +
			"Correct the reference, or delete the object."
	}
	if !propagation.InvalidNamespace(e) {
		x.blame(n, cause, remove)
		return
	}
	cause.Advice = "A cluster-scoped object cannot have a namespaced owner, so no collector ever deletes it. " +
		"Whatever made it has to delete it, or you do."
	owner := e.Referent()
	candidates, complete := x.inv.Headers(ctx, inventory.Scope{Kind: owner.Kind})
	i := slices.IndexFunc(candidates, func(h inventory.Header) bool { return h.ID.UID == owner.UID })
	switch {
	case i >= 0:
		remove.Stage, remove.Action = LastResort, "If its owner no longer needs it, delete it."
		remove.Risk = "Its owner loses it, and all that it owns is deleted too."
		x.blame(n, cause, remove).note("its owner still exists: " + candidates[i].ID.String())
	case complete:
		remove.Risk = "All that it owns is deleted too."
		x.blame(n, cause, remove).note("no namespace has its owner " + owner.String())
	default:
		x.blame(n, cause, remove)
	}
}
