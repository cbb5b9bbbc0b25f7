package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// Manifests is the objects that files name.
type Manifests struct {
	Objects []dump.Manifest
	// Namespace is what -n says. Unless it is empty, no manifest may name another.
	Namespace string
}

// WithManifests chooses the objects that the manifests name. As in kubectl, a selector goes by their labels, not the cluster's.
func (c Choice) WithManifests(m Manifests) Choice {
	if c.Selector != nil {
		unselected := func(o dump.Manifest) bool { return !c.Selector.Matches(labels.Set(o.Labels)) }
		m.Objects = slices.DeleteFunc(slices.Clone(m.Objects), unselected)
	}
	return Choice{Manifests: &m}
}

// reach is the one namespace that has to be read, or else none and those to read if the whole cluster is forbidden.
func (m *Manifests) reach(catalog *inventory.Catalog, present string) (only string, several []string) {
	beyond := false
	for _, o := range m.Objects {
		switch kind := catalog.ByKind(o.Kind); {
		case kind == nil || kind.Namespaced:
			several = append(several, cmp.Or(m.Namespace, o.Namespace, present))
		case o.Kind == inventory.Namespace:
			several = append(several, o.Name)
			beyond = true
		default:
			beyond = true
		}
	}
	slices.Sort(several)
	several = slices.Compact(several)
	switch {
	case beyond || len(several) > 1:
		return "", several
	case len(several) == 1:
		return several[0], nil
	}
	return present, nil
}

// byName has the objects of the kinds that were asked for, in all namespaces.
type byName map[schema.GroupKind]map[string][]graph.Node

func (index byName) find(g *graph.Graph, id graph.Identity) []graph.Node {
	if index[id.Kind] == nil {
		index[id.Kind] = map[string][]graph.Node{}
		for n := range g.NodesOf(id.Kind) {
			name := n.Identity().Name
			index[id.Kind][name] = append(index[id.Kind][name], n)
		}
	}
	elsewhere := func(n graph.Node) bool { return id.Namespace != "" && n.Namespace() != id.Namespace }
	return slices.DeleteFunc(slices.Clone(index[id.Kind][id.Name]), elsewhere)
}

// findManifests keeps the order of the manifests, in which kubectl deletes.
func (v *View) findManifests(needs Needs) error {
	index, seen := byName{}, map[graph.Node]bool{}
	var missing []string
	for _, m := range v.Manifests.Objects {
		id, err := v.identityOf(m)
		if err != nil {
			return fmt.Errorf("%s: %w", m.Place, err)
		}
		switch found := index.find(v.Inventory.Graph, id); {
		case len(found) > 1:
			return fmt.Errorf("%s: the dump has %s as %s and as %s: choose a namespace with -n",
				m.Place, id, found[0].Identity(), found[1].Identity())
		case len(found) == 0:
			if err := v.unread(id); err != nil {
				return fmt.Errorf("%s: %w", m.Place, err)
			}
			v.missingManifests = append(v.missingManifests, id)
			missing = append(missing, fmt.Sprintf("%s (%s)", id, m.Place))
		case !seen[found[0]]:
			seen[found[0]] = true
			v.Objects = append(v.Objects, found[0])
		}
	}
	if len(missing) > 0 && !needs.IgnoreNotFound {
		return fmt.Errorf("not found: %s. --ignore-not-found passes over what does not exist", phrase.Some(missing, mostMissingNamed))
	}
	return nil
}

const mostMissingNamed = 5

// identityOf leaves the namespace empty if only a dump can tell it.
func (v *View) identityOf(m dump.Manifest) (graph.Identity, error) {
	id := graph.Identity{Kind: m.Kind, Namespace: cmp.Or(m.Namespace, v.Namespace), Name: m.Name}
	switch kind, given := v.Inventory.Catalog.ByKind(m.Kind), v.Manifests.Namespace; {
	case kind == nil && !strings.Contains(m.Kind.Group, "."): // no CRD can have that group, so it is a mistake
		return id, fmt.Errorf("there is no kind %q%s", m.Kind, v.otherGroupHint(m.Kind))
	case kind != nil && !kind.Namespaced:
		id.Namespace = ""
	case given != "" && id.Namespace != given:
		return id, fmt.Errorf("%s is not in namespace %s, which -n names: leave -n out, or change one of the two", id, given)
	}
	return id, nil
}

func (v *View) otherGroupHint(kind schema.GroupKind) string {
	if others := v.Inventory.Catalog.Match(kind.Kind); len(others) > 0 {
		return fmt.Sprintf(": check the apiVersion and the kind, as there is %q", others[0].GroupKind())
	}
	return ""
}

// unread says why an object may exist although it was not found. A kind whose CRD is gone has no objects.
func (v *View) unread(id graph.Identity) error {
	inv := v.Inventory
	if inv.Listed(inventory.Scope{Kind: id.Kind, Namespace: id.Namespace}) {
		return nil
	}
	unknown := &inventory.Kind{Group: id.Kind.Group, Kind: id.Kind.Kind}
	return inv.Unread(cmp.Or(inv.Catalog.ByKind(id.Kind), unknown))
}

// looseEndsOfManifests treats each missing object as a target that is gone.
func (v *View) looseEndsOfManifests() []graph.Edge {
	if len(v.missingManifests) == 0 {
		return nil
	}
	namespaces, owners := map[string]bool{}, map[graph.Identity]bool{}
	for _, id := range v.missingManifests {
		if id.Namespace != "" {
			namespaces[id.Namespace] = true
		}
		owners[id] = true
	}
	return looseEnds(v.Inventory, func(e graph.Edge) bool {
		owner := e.Referent()
		return namespaces[e.Dependent().Namespace()] || owners[graph.Identity{Kind: owner.Kind, Name: owner.Name}]
	})
}
