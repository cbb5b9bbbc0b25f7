package inventory

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// inertKinds are records that hold no data and run nothing, and that Kubernetes gives neither
// dependents nor finalizers. The built-in roles leave them out, so no tenant can read them.
var inertKinds = []schema.GroupKind{
	{Kind: "PodTemplate"},
	{Group: "storage.k8s.io", Kind: "CSIStorageCapacity"},
	{Group: "coordination.k8s.io", Kind: "LeaseCandidate"},
	{Group: "certificates.k8s.io", Kind: "PodCertificateRequest"},
}

// Matters reports whether the user should doubt the answer because of the gap.
func (g Gap) Matters() bool { return !g.Minor && !g.Accepted }

// Mattering leaves out the gaps that do not.
func Mattering(gaps []Gap) []Gap {
	return slices.DeleteFunc(slices.Clone(gaps), func(g Gap) bool { return !g.Matters() })
}

// findIdleKinds finds the inert kinds that are forbidden, and that no object here names as its owner.
func (inv *Inventory) findIdleKinds() {
	inv.idleKinds = map[schema.GroupKind]bool{}
	for _, g := range inv.Gaps {
		if g.Cause == Forbidden && slices.Contains(inertKinds, g.groupKind()) {
			inv.idleKinds[g.groupKind()] = true
		}
	}
	if len(inv.idleKinds) == 0 {
		return
	}
	for n := range inv.Graph.Nodes() {
		for e := range n.Owners() {
			delete(inv.idleKinds, e.Referent().Kind)
		}
	}
}

// weigh marks only what is forbidden. A kind that fails also holds up collectors, so it always matters.
func (inv *Inventory) weigh(gaps []Gap) []Gap {
	for i, g := range gaps {
		if g.Cause == Forbidden {
			gaps[i].Minor, gaps[i].Accepted = inv.idleKinds[g.groupKind()], inv.accepts(g.groupKind())
		}
	}
	return gaps
}

// PartialWithin is Partial for an answer that is only about what lies in those namespaces.
func (inv *Inventory) PartialWithin(namespaces []string) []Gap {
	gaps := inv.Partial()
	for i, g := range gaps {
		kind := inv.Catalog.ByKind(g.groupKind())
		if g.Cause != Forbidden || kind == nil {
			continue
		}
		unread := func(namespace string) bool { return !inv.Listed(Scope{Kind: g.groupKind(), Namespace: namespace}) }
		gaps[i].Minor = g.Minor || !kind.Namespaced || !slices.ContainsFunc(namespaces, unread)
	}
	return gaps
}

// elsewhere accepts all that lies outside the namespaces that were read.
const elsewhere = "elsewhere"

// Acceptance is types as in a target, groups as in "*.example.com", "elsewhere", or "*" for all. It is the value of a flag.
type Acceptance []string

// Set adds a list with commas. A type need not be served, so that one list suits several clusters.
func (a *Acceptance) Set(list string) error {
	for pattern := range strings.SplitSeq(list, ",") {
		pattern = strings.TrimSpace(pattern)
		if pattern != "*" && kube.CheckPattern(pattern) != nil {
			return fmt.Errorf("%q is not a type such as secrets, a group such as *.example.com, elsewhere, or *", pattern)
		}
		*a = append(*a, pattern)
	}
	return nil
}

func (a *Acceptance) String() string { return strings.Join(*a, ",") }

// Type names the value in a command's help.
func (*Acceptance) Type() string { return "types" }

func (inv *Inventory) accepts(kind schema.GroupKind) bool {
	return slices.ContainsFunc(inv.Accepted, func(pattern string) bool {
		if pattern == elsewhere {
			return inv.hiddenOnlyElsewhere(kind)
		}
		if group, whole := strings.CutPrefix(pattern, "*"); whole {
			return strings.HasSuffix("."+kind.Group, strings.ToLower(group))
		}
		matches := inv.Catalog.Match(pattern)
		return len(matches) > 0 && matches[0].GroupKind() == kind
	})
}

// hiddenOnlyElsewhere is true of a cluster-scoped kind, and of one that was listed in each namespace in which any was.
func (inv *Inventory) hiddenOnlyElsewhere(kind schema.GroupKind) bool {
	if known := inv.Catalog.ByKind(kind); known == nil || !known.Namespaced {
		return known != nil
	}
	for scope := range inv.listed {
		if scope.Namespace != "" && !inv.Listed(Scope{Kind: kind, Namespace: scope.Namespace}) {
			return false
		}
	}
	return inv.LeavesNamespacesOut()
}
