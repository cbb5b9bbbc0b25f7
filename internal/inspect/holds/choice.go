package holds

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Choice is a scope, and for an object the roots of its subtree.
type Choice struct {
	Scope
	// Roots is the object and every owner below it, nearest first. With those, a
	// suspension still finds the leaves after the objects in between are deleted.
	Roots []types.UID
}

// ByName chooses the targets for which a name will do, since a namespace may be yet to come and an
// object may be gone. The rest must be read from the cluster, as must every object if roots are wanted.
func ByName(c *inventory.Catalog, targets []inventory.Target, namespace string, withRoots bool) ([]Choice, []string, error) {
	var chosen []Choice
	var rest []string
	for _, t := range targets {
		switch kinds := c.Match(t.Type); {
		case len(kinds) > 0 && kinds[0].GroupKind() == inventory.Namespace:
			if len(validation.IsDNS1123Label(t.Name)) > 0 {
				return nil, nil, fmt.Errorf("%q is not the name of a namespace", t.Name)
			}
			chosen = append(chosen, Choice{Scope: Scope{Namespace: t.Name}})
		case len(kinds) == 0, withRoots, kinds[0].Namespaced && namespace == "":
			rest = append(rest, t.String())
		case kinds[0].Namespaced:
			chosen = append(chosen, Choice{Scope: Scope{namespace, kinds[0].GroupKind(), t.Name}})
		default:
			chosen = append(chosen, Choice{Scope: Scope{"", kinds[0].GroupKind(), t.Name}})
		}
	}
	return chosen, rest, nil
}

// Of chooses an object. A Namespace stands for all that is in it.
func Of(n graph.Node) Choice {
	id := n.Identity()
	if id.Kind == inventory.Namespace {
		return Choice{Scope: Scope{Namespace: id.Name}}
	}
	c := Choice{Scope{id.Namespace, id.Kind, id.Name}, []types.UID{id.UID}}
	for below := range n.Descendants() {
		if below.HasDependents() {
			c.Roots = append(c.Roots, below.UID())
		}
	}
	return c
}
