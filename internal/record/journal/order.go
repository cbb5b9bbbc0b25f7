package journal

import (
	"cmp"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

var namespaceKind = schema.GroupKind{Kind: "Namespace"}

// order knows when the deletions that are running began, so that none is blamed for an
// earlier one. It goes by resource versions, since each kind's watch has a lag of its own.
type order struct {
	terminating map[types.UID]deleted.Version
	namespaces  map[string]namespaceDeletion
}

// A namespaceDeletion took what went in that namespace between two versions.
type namespaceDeletion struct {
	cause        Cause
	began, ended deleted.Version
}

func newOrder() order {
	return order{terminating: map[types.UID]deleted.Version{}, namespaces: map[string]namespaceDeletion{}}
}

// sawTerminating takes in an object whose deletion has begun.
func (m *memory) sawTerminating(o graph.Object) {
	const most = 1 << 17 // an object whose kind is removed never shows its end
	if _, known := m.terminating[o.UID]; known {
		return
	}
	if len(m.terminating) >= most {
		clear(m.terminating)
	}
	m.terminating[o.UID] = deleted.ParseVersion(o.Version)
	if o.Kind == namespaceKind {
		own := Cause{Request: requestOf(o)}
		cause := cmp.Or(m.get(o.UID).cause, &own).through(objectOf(o.Identity))
		m.namespaces[o.Name] = namespaceDeletion{cause: cause, began: m.terminating[o.UID]}
	}
}

// sawGone returns when the object's deletion began.
func (m *memory) sawGone(o graph.Object) deleted.Version {
	if o.Kind == namespaceKind {
		m.sawTerminating(o)
		n := m.namespaces[o.Name]
		n.ended = deleted.ParseVersion(o.Version)
		m.namespaces[o.Name] = n
	}
	began := cmp.Or(m.terminating[o.UID], deleted.ParseVersion(o.Version))
	delete(m.terminating, o.UID)
	return began
}

// began is zero if it is not known.
func (m *memory) began(uid types.UID) deleted.Version {
	return cmp.Or(m.terminating[uid], m.get(uid).began)
}

// earlier reports whether one deletion is known to have begun before another.
func (m *memory) earlier(one, other types.UID) bool {
	began := m.began(one)
	return began != 0 && began < m.began(other)
}

// throughNamespace is the cause of an object that began to go while its namespace was terminating.
func (m *memory) throughNamespace(o graph.Object) (Cause, bool) {
	n, deleting := m.namespaces[o.Namespace]
	began := m.began(o.UID)
	return n.cause, deleting && began > n.began && (n.ended == 0 || began <= n.ended)
}

func (o order) forgetEndedNamespaces() {
	maps.DeleteFunc(o.namespaces, func(_ string, n namespaceDeletion) bool { return n.ended != 0 })
}
