package why

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// right is in the words of kubectl auth can-i. An empty namespace stands for all.
func (x *explainer) right(verb string, kind schema.GroupKind, namespace string) string {
	k := x.inv.Catalog.ByKind(kind)
	switch {
	case k == nil:
		return verb + " " + kind.String()
	case !k.Namespaced:
		return verb + " " + k.GroupResource().String()
	case namespace == "":
		return verb + " " + k.GroupResource().String() + " -A"
	}
	return verb + " " + k.GroupResource().String() + " -n " + namespace
}

// lackedRights lists those for want of which details of the kinds were not read.
func (x *explainer) lackedRights(namespace string, kinds ...schema.GroupKind) (rights []string) {
	for _, gap := range x.inv.DetailGaps() {
		for _, kind := range kinds {
			if gap.Cause == inventory.Forbidden && gap.Hides(kind) {
				rights = append(rights, x.right("list", kind, namespace))
			}
		}
	}
	return phrase.Unique(rights)
}

// unread reports whether details of one of the kinds were asked for in vain.
func (x *explainer) unread(kinds ...schema.GroupKind) bool {
	gaps := x.inv.DetailGaps()
	return slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool {
		unknown := !x.inv.Catalog.Discovered && x.inv.Catalog.ByKind(kind) == nil
		return unknown || slices.ContainsFunc(gaps, func(g inventory.Gap) bool { return g.Hides(kind) })
	})
}

// hidden blames no more than the asker's own lack of sight. It offers no fix, since any would rest on a guess.
func (x *explainer) hidden(n graph.Node, summary string, rights []string) *Held {
	advice := "Ask someone who has those rights to run the command."
	if len(rights) == 0 {
		advice = "Ask a cluster that answers, or a dump that has those objects in full."
	}
	return x.blame(n, Cause{Type: Hidden, Summary: summary, Advice: advice, Rights: rights},
		look("", x.Speller.GC(kubectl.On("why", inventory.IDOf(n))...)))
}

// hiddenDependents blames the kinds that the asker may not list, if the object could be waiting for one of theirs.
func (x *explainer) hiddenDependents(ctx context.Context, n graph.Node) bool {
	scope, isContainer := x.inv.Holds(n)
	if !isContainer {
		scope.Namespace = n.Namespace()
	}
	var rights []string
	for _, gap := range x.inv.Gaps {
		kind := x.inv.Catalog.ByKind(schema.GroupKind{Group: gap.Group, Kind: gap.Kind})
		if gap.Cause != inventory.Forbidden || gap.Harmless() || kind == nil {
			continue
		}
		if (kind.Namespaced || scope.Namespace == "") && (scope.Kind.Empty() || gap.Hides(scope.Kind)) {
			rights = append(rights, x.right("list", kind.GroupKind(), scope.Namespace))
			x.stress(kind.GroupKind())
		}
	}
	if len(rights) == 0 {
		return false
	}
	held := x.hidden(n, "Nothing that you may read holds it, but an object of a kind that you may not list could",
		append(rights, x.rightToHolds()...))
	held.note(x.complaints(ctx, held.ID)...)
	return true
}

func (x *explainer) rightToHolds() []string {
	if !x.inv.HoldsHidden {
		return nil
	}
	return []string{x.right("list", uses.Lease, metav1.NamespaceSystem)}
}

// weighGaps marks the forbidden kinds that cannot be why these objects still exist. That is
// any, unless one of them waits for dependents or content, or the kind was of use on the way.
func (x *explainer) weighGaps() {
	involved := map[schema.GroupKind]bool{uses.Lease: true}
	for n := range x.seen {
		if n.Phase().Cascading() || n.Phase() != graph.Live && inventory.IsContainer(n.Kind()) {
			return
		}
		for e := range n.Owners() {
			involved[e.Referent().Kind] = true
		}
	}
	for i, gap := range x.report.Partial {
		kind := schema.GroupKind{Group: gap.Group, Kind: gap.Kind}
		if gap.Cause == inventory.Forbidden && !involved[kind] && !x.needed[kind] && !x.unread(kind) {
			x.report.Partial[i].Minor = true
		}
	}
}

// stress is for a kind that has become a suspect, however unlikely it was.
func (x *explainer) stress(kind schema.GroupKind) {
	for i, gap := range x.report.Partial {
		x.report.Partial[i].Minor = gap.Minor && !gap.Hides(kind)
	}
}
