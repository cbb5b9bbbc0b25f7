package deletion

import (
	"context"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
)

// Tree is what to follow. It is finished when each root is gone and nothing
// refers any longer to a member that is gone. That is the end under every
// policy, since a dependent that survives loses its reference.
type Tree struct {
	// Namespace holds all of the tree, unless it is empty.
	Namespace string
	Roots     []graph.Identity
	// Features is what the collector honours.
	Features graph.Features
	// Expected is what the roots will take with them. It gives the progress its
	// total, and keeps the chain whole if a member goes before the watch begins.
	Expected []graph.Object
	// Departed is owners that are gone already, and whose dependents are part of the tree.
	Departed []graph.Identity
}

func (t Tree) scope() string {
	if t.Namespace == "" {
		return "the whole cluster"
	}
	return "namespace " + t.Namespace
}

// namespaces is the roots that are namespaces, by name.
func (t Tree) namespaces() map[string]graph.Identity {
	namespaces := map[string]graph.Identity{}
	for _, id := range t.Roots {
		if id.Kind == inventory.Namespace {
			namespaces[id.Name] = id
		}
	}
	return namespaces
}

// namespaceOf is the object's namespace, or its name if it is one.
func namespaceOf(id graph.Identity) string {
	if id.Kind == inventory.Namespace {
		return id.Name
	}
	return id.Namespace
}

// kinds is those that must be watched to see the tree's end. The end of a namespace vouches for all that was in it.
func (t Tree) kinds() map[schema.GroupKind]bool {
	kinds, namespaces := map[schema.GroupKind]bool{}, t.namespaces()
	add := func(id graph.Identity) {
		if _, vouched := namespaces[namespaceOf(id)]; !vouched {
			kinds[id.Kind] = true
		}
	}
	for _, id := range t.Roots {
		add(id)
	}
	for _, o := range t.Expected {
		add(o.Identity)
	}
	return kinds
}

// members holds each object of a tree as it was last seen.
type members map[types.UID]graph.Object

func (t Tree) members() members {
	m := members{}
	for _, id := range slices.Concat(t.Roots, t.Departed) {
		m[id.UID] = graph.Object{Identity: id}
	}
	for _, o := range t.Expected {
		m[o.UID] = o
	}
	return m
}

// include reports whether an object is a member or lies below one. Watches of
// different kinds do not keep in step, so its owner may not have gone yet.
func (m members) include(n graph.Node) bool {
	if _, member := m[n.UID()]; member {
		return true
	}
	for _, above := range append(slices.Collect(n.Ancestors()), n) {
		for e := range above.Owners() {
			if owner, member := m[e.Referent().UID]; member && owner.Identity == e.Referent() {
				return true
			}
		}
	}
	return false
}

// gone yields the members that the graph lacks.
func (m members) gone(g *graph.Graph) iter.Seq[graph.Object] {
	return func(yield func(graph.Object) bool) {
		for uid, o := range m {
			if _, there := g.Node(uid); !there && !yield(o) {
				return
			}
		}
	}
}

// pending lists the objects that keep the tree from being finished. A protected
// dependent is not one: it keeps its reference for good.
func (m members) pending(g *graph.Graph, roots []graph.Identity) []graph.Node {
	var found []graph.Node
	seen := map[graph.Node]bool{}
	add := func(n graph.Node) {
		if !seen[n] {
			seen[n], found = true, append(found, n)
		}
	}
	for _, root := range roots {
		if n, there := g.Node(root.UID); there {
			add(n)
		}
	}
	for o := range m.gone(g) {
		for e := range g.ReferencesTo(o.Identity) {
			if n := e.Dependent(); !n.Marks().Protected || n.Phase() != graph.Live {
				add(n)
			}
		}
	}
	return found
}

// Planned is the tree of a deletion that is about to be sent.
func Planned(inv *inventory.Inventory, preview *plan.Plan) Tree {
	tree := Tree{Namespace: inv.Namespace, Features: inv.Graph.Features()}
	for item := range preview.Fates() {
		if tree.Features.CrossNamespaceOwners && item.Namespace != inv.Namespace {
			tree.Namespace = ""
		}
	}
	for _, id := range preview.Targets {
		n, _ := inv.Graph.Node(id.UID)
		tree.Roots = append(tree.Roots, n.Identity())
	}
	for _, item := range preview.Deleted {
		n, _ := inv.Graph.Node(item.UID)
		tree.Expected = append(tree.Expected, n.Object())
	}
	return tree
}

// Awaited is the tree of a deletion that somebody else has sent or will send, and its likely plan.
// The loose ends are references to owners in it that are gone already.
func Awaited(ctx context.Context, inv *inventory.Inventory, roots []graph.Node, ends []graph.Edge) (Tree, *plan.Plan, error) {
	tops := slices.Concat(roots, target.Doomed(inv, ends))
	tops = slices.DeleteFunc(tops, func(n graph.Node) bool { return n.Phase() == graph.Orphaning })
	preview, err := plan.NewPlanner(inv).Cascade(ctx, tops, plan.Background)
	if err != nil {
		return Tree{}, nil, err
	}
	tree := Planned(inv, preview)
	tree.Roots = nil
	for _, n := range roots {
		tree.Roots = append(tree.Roots, n.Identity())
	}
	seen := map[graph.Identity]bool{}
	for _, e := range ends {
		if owner := e.Referent(); !seen[owner] {
			seen[owner], tree.Departed = true, append(tree.Departed, owner)
		}
	}
	return tree, preview, nil
}
