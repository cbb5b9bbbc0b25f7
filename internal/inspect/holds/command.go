package holds

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// ResumeCommand spells the command that ends the suspension in a record, and no other hold.
func ResumeCommand(speller kubectl.Speller, inv *inventory.Inventory, record graph.Node) string {
	id := inventory.IDOf(record)
	lease := types.NamespacedName{Namespace: id.Namespace, Name: id.Name}
	switch scope, ours := scopeRecordedBy(lease, record.Marks().Suspension.Namespace, inv.SuspendedTarget(record)); {
	case !ours:
		return speller.Kubectl(kubectl.On("delete", id)...)
	case scope.Name != "":
		object := inventory.IDFrom(graph.Identity{Kind: scope.Kind, Namespace: scope.Namespace, Name: scope.Name})
		return speller.GC(kubectl.On("resume", object)...)
	case scope.Namespace != "":
		return speller.GC("resume", "namespace/"+scope.Namespace)
	}
	return speller.GC("resume", "--all", "--breaker=false")
}

// ReleaseCommand spells the command that ends the hold of a breaker's record in one namespace, and no other hold.
func ReleaseCommand(speller kubectl.Speller, record inventory.ID, namespace string) string {
	switch {
	case record.Name != annotations.BreakerRecord:
		return speller.Kubectl(kubectl.On("delete", record)...)
	case namespace == "":
		return speller.GC("resume", "--breaker", "--cluster-scoped")
	}
	return speller.GC("resume", "--breaker", "-n", namespace)
}

// Describe names the namespaces of a breaker's record, as in "in the namespace shop".
func Describe(namespaces ...string) string {
	const mostNamed = 5
	var parts []string
	named := slices.DeleteFunc(slices.Clone(namespaces), func(name string) bool { return name == "" })
	if len(named) == 1 {
		parts = append(parts, "in the namespace "+named[0])
	} else if len(named) > 1 {
		parts = append(parts, "in the namespaces "+phrase.Some(named, mostNamed))
	}
	if len(named) < len(namespaces) {
		parts = append(parts, "on cluster-scoped objects")
	}
	return strings.Join(parts, " and ")
}
