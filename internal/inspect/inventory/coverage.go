package inventory

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
)

// Scope is the objects of a kind in a namespace. An empty field stands for all.
type Scope struct {
	Kind      schema.GroupKind
	Namespace string
}

// Gap is something that the reading missed, which makes every answer partial.
type Gap struct {
	// Kind is empty if all of Version of Group is missing, and all three are
	// empty if nobody knows what is.
	Group   string   `json:"group,omitempty"`
	Version string   `json:"version,omitempty"`
	Kind    string   `json:"kind,omitempty"`
	Cause   GapCause `json:"cause"`
	Reason  string   `json:"reason"`
	// Bypassed means that the kind's objects were read at another version after all.
	Bypassed bool `json:"bypassed,omitempty"`
	// Minor means that the answer does not turn on the kind, and Accepted that the user takes it as unread.
	Minor    bool `json:"minor,omitempty"`
	Accepted bool `json:"accepted,omitempty"`
}

// GapCause is why something was missed.
type GapCause string

// The causes of a gap.
const (
	Forbidden        GapCause = "forbidden"
	APIUnavailable   GapCause = "api-unavailable"
	ConversionFailed GapCause = "conversion-failed"
	ReadFailed       GapCause = "read-failed"
	NotInDump        GapCause = "not-in-dump"
)

// Subject names what is missing.
func (g Gap) Subject() string {
	if g.Kind != "" {
		return g.groupKind().String()
	}
	return schema.GroupVersion{Group: g.Group, Version: g.Version}.String()
}

// Subjects names what the gaps miss, as far as that is known.
func Subjects(gaps []Gap) (subjects []string) {
	for _, g := range gaps {
		if g.Subject() != "" {
			subjects = append(subjects, g.Subject())
		}
	}
	return slices.Compact(subjects)
}

// Hides reports whether objects of the kind may be missing because of the gap.
func (g Gap) Hides(kind schema.GroupKind) bool {
	return !g.Bypassed && g.Subject() != "" && g.Group == kind.Group && (g.Kind == "" || g.Kind == kind.Kind)
}

// Harmless reports whether collectors pay the gap no heed.
func (g Gap) Harmless() bool { return g.Bypassed || kube.IgnoredByDefault(g.groupKind()) }

func (g Gap) groupKind() schema.GroupKind { return schema.GroupKind{Group: g.Group, Kind: g.Kind} }

// Outages lists the gaps that are the server's own, and so a collector's too.
// Within a namespace, those of cluster-scoped kinds do not count.
func (inv *Inventory) Outages(withinNamespace bool) []Gap {
	return slices.DeleteFunc(slices.Clone(inv.Gaps), func(g Gap) bool {
		kind := inv.Catalog.ByKind(g.groupKind())
		return g.Cause != APIUnavailable && g.Cause != ConversionFailed || withinNamespace && kind != nil && !kind.Namespaced
	})
}

// Partial lists the gaps that may hide objects.
func (inv *Inventory) Partial() []Gap {
	return inv.weigh(slices.DeleteFunc(slices.Clone(inv.Gaps), func(g Gap) bool { return g.Bypassed }))
}

// MarkListed records that the inventory has every object of the scope.
func (inv *Inventory) MarkListed(s Scope) { inv.listed[s] = true }

// Listed reports whether the inventory has every object of the scope.
func (inv *Inventory) Listed(s Scope) bool { return inv.listed[s] || inv.listed[Scope{Kind: s.Kind}] }

// LeavesNamespacesOut reports whether some kind was listed only in some namespaces.
func (inv *Inventory) LeavesNamespacesOut() bool {
	for s := range inv.listed {
		if !inv.listed[Scope{Kind: s.Kind}] {
			return true
		}
	}
	return false
}

// ListedScopes yields what MarkListed was given.
func (inv *Inventory) ListedScopes() iter.Seq[Scope] { return maps.Keys(inv.listed) }

// Unresolved yields each reference whose owner is not in the graph.
func (inv *Inventory) Unresolved() iter.Seq[graph.Edge] {
	return func(yield func(graph.Edge) bool) {
		for n := range inv.Graph.Nodes() {
			for e := range n.Owners() {
				if _, ok := e.Owner(); !ok && !yield(e) {
					return
				}
			}
		}
	}
}

// Link tells the graph which kinds are served, and binds the references that
// name an object by the other kind that it was read under.
func (inv *Inventory) Link() {
	for _, kind := range inv.Catalog.Kinds {
		inv.Graph.SetKind(kind.GroupKind(), graph.Kind{Served: true, Namespaced: kind.Namespaced, Ignored: kind.Ignored})
	}
	for _, alias := range inv.aliases {
		inv.Graph.Alias(alias.Identity)
	}
	// A kind that the catalog lacks may be served all the same, unless discovery says otherwise.
	doubted := map[schema.GroupKind]graph.Kind{}
	for e := range inv.Unresolved() {
		kind := e.Referent().Kind
		if e.OwnerKind().Served || inv.Catalog.Discovered && !inv.Hidden(kind) {
			continue
		}
		guess, seen := doubted[kind]
		doubted[kind] = graph.Kind{Served: true, Namespaced: e.Dependent().Namespace() != "" && (guess.Namespaced || !seen)}
	}
	for kind, guess := range doubted {
		inv.Graph.SetKind(kind, guess)
	}
}

// Hidden reports whether some gap may hide objects of the kind.
func (inv *Inventory) Hidden(kind schema.GroupKind) bool {
	return slices.ContainsFunc(inv.Gaps, func(g Gap) bool { return g.Hides(kind) })
}

// AddGap adds the gap of one kind, unless another gap hides that kind already.
func (inv *Inventory) AddGap(gap Gap) {
	if !inv.Hidden(gap.groupKind()) {
		inv.Gaps = append(inv.Gaps, gap)
	}
}

// Finish ends the reading, after Link. The owners for which absent is true are
// gone, and the other missing ones are unknown.
func (inv *Inventory) Finish(absent func(owner graph.Identity) bool) {
	for e := range inv.Unresolved() {
		if owner := e.Referent(); propagation.StateOf(e) == propagation.Unknown && absent(owner) {
			inv.Graph.ProveAbsent(owner)
		}
	}
	inv.markCopies()
	for n := range inv.Graph.Nodes() {
		if n.Phase().Cascading() {
			inv.Graph.PassBarrier(n.Request())
		}
	}
	MarkNeedCycles(inv.Graph, inv.Now)
	inv.Gaps = sortedGaps(inv.Gaps)
	inv.findIdleKinds()
}

func sortedGaps(gaps []Gap) []Gap {
	slices.SortStableFunc(gaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), strings.Compare(a.Subject(), b.Subject()))
	})
	return slices.Compact(gaps)
}

// MarkNoNode records that the server has no Node of that name.
func (inv *Inventory) MarkNoNode(name string) { inv.noNodes = append(inv.noNodes, name) }

// NoNode reports whether a Node is known not to exist.
func (inv *Inventory) NoNode(name string) bool {
	_, exists := inv.Named(Node, name)
	return !exists && (inv.Listed(Scope{Kind: Node}) || slices.Contains(inv.noNodes, name))
}

// MarkNoNamespace records that the server has no namespace of that name, although they may not be listed.
func (inv *Inventory) MarkNoNamespace(name string) { inv.noNamespaces = append(inv.noNamespaces, name) }
