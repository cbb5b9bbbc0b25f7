package why

import (
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/propagation"
)

// annotatedOwner blames an entry of cascadegc.io/owners that keeps an object although no owner has been found for it.
func (x *explainer) annotatedOwner(n graph.Node, e graph.Edge) (blamed bool) {
	cause := Cause{Type: UnresolvableOwner, Summary: "The annotated " + propagation.Describe(e)}
	switch {
	case propagation.Unvouched(e):
		cause.Advice = "The owner may have orphaned it, or never have been in this cluster, so no collector deletes it."
	case e.Annotated() && propagation.InvalidNamespace(e):
		cause.Advice = "Give the owner again with gc own, which writes its namespace."
	default:
		return false
	}
	id := inventory.IDOf(n)
	x.blame(n, cause, cure("If it is no longer needed, delete it.", "All that it owns is deleted too.",
		x.Speller.Kubectl(kubectl.On("delete", id)...)).ending(n))
	return true
}

// unreadableOwners blames an annotation that could name any owner.
func (x *explainer) unreadableOwners(n graph.Node) (blamed bool) {
	owners := n.Marks().Owners
	if owners == nil || owners.Fault == "" {
		return false
	}
	x.blame(n, Cause{
		Type: UnresolvableOwner, Summary: "No collector deletes it while " + owners.Fault,
		Advice: "Correct the annotation " + annotations.OwnersKey + ", or remove it and give each owner with gc own.",
	}, cure("Remove the annotation.", "An owner that it was meant to name no longer keeps the object.",
		x.Speller.GC(kubectl.On("disown", inventory.IDOf(n), "--all")...)))
	return true
}
