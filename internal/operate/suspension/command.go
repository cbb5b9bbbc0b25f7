package suspension

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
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
