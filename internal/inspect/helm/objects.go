package helm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Objects is a release as a cluster has it now.
type Objects struct {
	// Deleted is what `helm uninstall` sends a DELETE.
	Deleted []graph.Node
	// Left is what it does not. Some of those may go all the same, with an owner or a namespace.
	Left []Leftover
	// Incomplete means that some of what it would delete is gone already.
	Incomplete bool
	// Unread is the objects that the inventory could not have had.
	Unread []graph.Identity
}

// Leftover is an object that an uninstall leaves behind.
type Leftover struct {
	graph.Node
	Reason string
}

// identify gives the identity that an object of the release has, but for its UID.
func (r *Release) identify(catalog *inventory.Catalog, m manifest) graph.Identity {
	namespace := cmp.Or(m.Metadata.Namespace, r.Namespace)
	id := graph.Identity{Kind: m.GroupVersionKind().GroupKind(), Namespace: namespace, Name: m.Metadata.Name}
	if kind := catalog.ByKind(id.Kind); kind != nil && !kind.Namespaced {
		id.Namespace = ""
	}
	return id
}

// ReachesBeyondNamespace reports whether the release has objects outside its own.
func (r *Release) ReachesBeyondNamespace(catalog *inventory.Catalog) bool {
	return slices.ContainsFunc(slices.Concat(r.resources, r.hooks, r.crds), func(m manifest) bool {
		return r.identify(catalog, m).Namespace != r.Namespace
	})
}

// Find looks the release's objects up.
func (r *Release) Find(inv *inventory.Inventory) (o Objects) {
	o.Incomplete = r.Uninstalled
	byName := map[graph.Identity]graph.Node{}
	for n := range inv.Graph.Nodes() {
		id := n.Identity()
		id.UID = ""
		byName[id] = n
	}
	placed := map[graph.Node]bool{}
	place := func(n graph.Node, leftBecause string) {
		switch {
		case placed[n]:
		case leftBecause == "":
			o.Deleted = append(o.Deleted, n)
		default:
			o.Left = append(o.Left, Leftover{n, leftBecause})
		}
		placed[n] = true
	}
	look := func(m manifest, leftBecause string) {
		id := r.identify(inv.Catalog, m)
		switch n, exists := byName[id]; {
		case exists:
			place(n, leftBecause)
		case leftBecause != "":
		case unread(inv, id):
			o.Unread = append(o.Unread, id)
		default:
			o.Incomplete = true
		}
	}

	for _, m := range r.resources {
		if m.policy != nil {
			look(m, "helm uninstall leaves it: the chart gives it "+resourcePolicy+": "+cmp.Or(*m.policy, `""`))
		} else {
			look(m, "")
		}
	}
	for _, m := range r.hooks {
		look(m, "helm uninstall leaves it: it is a hook")
	}
	for _, m := range r.crds {
		look(m, "helm uninstall leaves it: it is a CRD from the chart's crds folder")
	}
	pvcs := inventory.Sorted(inv.Graph.NodesOf(inventory.PVC))
	for _, m := range r.resources {
		set := r.identify(inv.Catalog, m)
		for _, prefix := range m.pvcPrefixes() {
			for _, n := range pvcs {
				ordinal, named := strings.CutPrefix(n.Identity().Name, prefix)
				if _, err := strconv.ParseUint(ordinal, 10, 31); named && err == nil && n.Namespace() == set.Namespace {
					place(n, "helm uninstall leaves it, and its data: it is a PVC of "+set.String())
				}
			}
		}
	}
	return o
}

func unread(inv *inventory.Inventory, id graph.Identity) bool {
	if kind := inv.Catalog.ByKind(id.Kind); kind != nil {
		return !kind.Ignored && !inv.Listed(inventory.Scope{Kind: id.Kind, Namespace: id.Namespace})
	}
	return slices.ContainsFunc(inv.Gaps, func(g inventory.Gap) bool { return g.Hides(id.Kind) })
}

// Named lists what the release installs, with no UIDs.
func (r *Release) Named(catalog *inventory.Catalog) (ids []graph.Identity) {
	for _, m := range slices.Concat(r.resources, r.hooks) {
		ids = append(ids, r.identify(catalog, m))
	}
	return ids
}
