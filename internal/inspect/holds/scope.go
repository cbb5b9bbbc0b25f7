// Package holds names suspensions and the breaker's holds, and spells the commands that end them.
package holds

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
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
