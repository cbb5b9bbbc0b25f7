package gctest

import (
	"iter"
	"slices"
	"strconv"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// Tree is a set of synthetic objects and who owns whom. In spite of its name it
// may have several roots, shared owners and cycles. Each object has a name of
// its own, whatever its kind.
//
// Make one with [Parse] or a generator. It never changes, so it can be loaded
// any number of times, also concurrently.
type Tree struct {
	members []member
}

type member struct {
	name       string
	kind       *kind
	owners     []link
	finalizers []string
	protected  bool
}

// A link is one end's record of an owner reference: the index of the other end.
type link struct {
	to       int
	blocking bool
}

func (t *Tree) add(k *kind, name string) int {
	t.members = append(t.members, member{name: name, kind: k})
	return len(t.members) - 1
}

// own adds a reference, and reports whether it is a new one.
func (t *Tree) own(owner, dependent int, blocking bool) bool {
	m := &t.members[dependent]
	if slices.ContainsFunc(m.owners, func(l link) bool { return l.to == owner }) {
		return false
	}
	m.owners = append(m.owners, link{owner, blocking})
	return true
}

// Len is the number of objects.
func (t *Tree) Len() int { return len(t.members) }

// Names returns the name of each object, in the order in which they were written or generated.
func (t *Tree) Names() []string {
	names := make([]string, len(t.members))
	for i, m := range t.members {
		names[i] = m.name
	}
	return names
}

// Objects yields the tree as a [graph.Graph] takes it, in the order of [Tree.Names].
// The UIDs are UUIDs that depend only on the namespace and the name.
func (t *Tree) Objects(namespace string) iter.Seq[graph.Object] {
	return func(yield func(graph.Object) bool) {
		ids := make([]graph.Identity, len(t.members))
		for i, m := range t.members {
			ids[i] = m.identity(namespace)
			ids[i].UID = types.UID(uuid.NewSHA1(uuid.Nil, []byte(namespace+"/"+m.name)).String())
		}
		for i, m := range t.members {
			o := graph.Object{Identity: ids[i], Version: strconv.Itoa(i + 1), Finalizers: slices.Clone(m.finalizers)}
			if m.protected {
				o.Marks = &graph.Marks{Protected: true}
			}
			for _, l := range m.owners {
				owner := ids[l.to]
				o.Owners = append(o.Owners, graph.Reference{Kind: owner.Kind, Name: owner.Name, UID: owner.UID, Blocking: l.blocking})
			}
			if !yield(o) {
				return
			}
		}
	}
}

// identity puts the namespace into a cluster-scoped name, so that tests do not collide.
func (m member) identity(namespace string) graph.Identity {
	if m.kind.clusterScoped {
		return graph.Identity{Kind: m.kind.GroupKind(), Name: namespace + "-" + m.name}
	}
	return graph.Identity{Kind: m.kind.GroupKind(), Namespace: namespace, Name: m.name}
}
