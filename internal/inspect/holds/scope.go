// Package holds names suspensions and the breaker's holds, and spells the commands that end them.
package holds

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Scope is what is suspended: the whole cluster if it is zero, a namespace if
// that is all it has, or else an object with its subtree. It has no UID, so that
// it still finds its record when the object is gone.
type Scope struct {
	Namespace string
	Kind      schema.GroupKind
	Name      string
}

func (s Scope) String() string {
	switch {
	case s.Name != "":
		return graph.Identity{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}.String()
	case s.Namespace != "":
		return "the namespace " + s.Namespace
	}
	return "the whole cluster"
}

func (s Scope) recordName() string {
	switch {
	case s.Name != "":
		return fmt.Sprintf("cascadegc-suspend-object-%.10x", sha256.Sum256([]byte(s.String())))
	case s.Namespace != "":
		return "cascadegc-suspend-namespace-" + s.Namespace
	}
	return "cascadegc-suspend-all"
}

// Leases lists where the scope is recorded. The first is for a collector that reads only that
// namespace. The second, the copy, is there while the namespace is not.
func (s Scope) Leases() []types.NamespacedName {
	inCluster := types.NamespacedName{Namespace: annotations.ClusterRecords, Name: s.recordName()}
	if s.Namespace == "" || s.Namespace == annotations.ClusterRecords {
		return []types.NamespacedName{inCluster}
	}
	return []types.NamespacedName{{Namespace: s.Namespace, Name: inCluster.Name}, inCluster}
}

// scopeRecordedBy reads a record's target. It fails for a record that Suspend did not write.
func scopeRecordedBy(lease types.NamespacedName, namespace, target string) (Scope, bool) {
	kind, path, _ := strings.Cut(target, " ")
	object := Scope{namespace, schema.ParseGroupKind(kind), strings.TrimPrefix(path, namespace+"/")}
	for _, scope := range []Scope{{Namespace: namespace}, object} {
		if slices.Contains(scope.Leases(), lease) {
			return scope, true
		}
	}
	return Scope{}, false
}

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
