package propagation

import (
	"fmt"
	"strings"

	"github.com/cascadegc/cascadegc/graph"
)

// State is what an owner reference comes to.
type State uint8

const (
	// Unknown is an owner that is neither in the graph nor proven gone.
	Unknown State = iota
	// Present is an owner that exists. It may be terminating.
	Present
	// Waiting is an owner that is being deleted in the foreground.
	Waiting
	// Orphaning is an owner that is being deleted with the orphan policy.
	Orphaning
	// Orphaned is an owner that is gone and was seen to orphan its dependents.
	Orphaned
	// Absent is an owner that is proven gone.
	Absent
	// Unresolvable is an owner that nobody can be asked about, or an annotated one that is missing and was not seen to go.
	Unresolvable
)

func (s State) String() string {
	return [...]string{"unknown", "present", "waiting", "orphaning", "orphaned", "absent", "unresolvable"}[s]
}

// StateOf classifies a reference.
func StateOf(e graph.Edge) State {
	if owner, ok := e.Owner(); ok {
		switch owner.Phase() {
		case graph.Orphaning:
			return Orphaning
		case graph.Waiting:
			return Waiting
		default:
			return Present
		}
	}
	kind := e.OwnerKind()
	switch {
	case outOfReach(e):
		return Unresolvable
	case e.Orphaned():
		return Orphaned
	case kind.Ignored:
		return Unresolvable
	case e.Proof() == graph.Proven, e.Proof() == graph.Recalled && !kind.Served:
		if !e.Vouched() {
			return Unresolvable
		}
		return Absent
	case !kind.Served, ImpossibleName(e):
		return Unresolvable
	}
	return Unknown
}

// outOfReach reports a reference to a namespaced kind that has no namespace to look in.
func outOfReach(e graph.Edge) bool {
	return e.OwnerKind().Namespaced && e.Referent().Namespace == ""
}

// ImpossibleName reports whether a reference has a name that cannot be part of a URL. The server
// accepts such a reference, but no object has that name, and no request can ask about it.
func ImpossibleName(e graph.Edge) bool {
	name := e.Referent().Name
	return name == "." || name == ".." || strings.ContainsAny(name, "/%")
}

// InvalidNamespace reports whether a reference reaches for an owner in a
// namespace that is not the dependent's own, which Kubernetes does not allow.
func InvalidNamespace(e graph.Edge) bool {
	other, ok := e.Mismatch()
	return outOfReach(e) || ok && other.Namespace() != "" && other.Namespace() != e.Referent().Namespace
}

// Unvouched reports an annotated owner that does not exist, and still keeps its dependent.
func Unvouched(e graph.Edge) bool {
	return e.Annotated() && e.Proof() == graph.Proven && !e.Vouched() && !e.Orphaned()
}

// Describe says in words what a reference comes to, as in "owner Secret shop/key is gone".
func Describe(e graph.Edge) string {
	return fmt.Sprintf("owner %s %s", e.Referent(), predicate(e))
}

func predicate(e graph.Edge) string {
	switch StateOf(e) {
	case Present:
		return "exists"
	case Waiting:
		return "is being deleted in the foreground"
	case Orphaning:
		return "is orphaning its dependents"
	case Orphaned:
		return "orphaned its dependents"
	case Absent:
		if other, ok := e.Mismatch(); ok {
			return fmt.Sprintf("does not exist (its UID is that of %s)", other.Identity())
		}
		return "is gone"
	case Unresolvable:
		switch {
		case outOfReach(e) && e.Annotated():
			return "is namespaced, but the annotation gives no namespace"
		case outOfReach(e):
			return "is namespaced and cannot own a cluster-scoped object"
		case ImpossibleName(e):
			return "has a name that no object can have"
		case e.OwnerKind().Ignored:
			return "is of an ignored kind"
		case Unvouched(e):
			return "is missing, but nobody saw its deletion, so the annotation may come from another cluster"
		}
		return "is of a kind that is not served"
	default:
		return "has not been seen and is not proven gone"
	}
}
