package simulation

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

var (
	pod    = memcluster.NamespacedKind("v1", "Pod")
	widget = memcluster.NamespacedKind("example.com/v1", "Widget") // served only once it is defined
	kinds  = []memcluster.Kind{
		memcluster.NamespacedKind("v1", "ConfigMap"), memcluster.NamespacedKind("batch/v1", "Job"), pod, widget,
		memcluster.ClusterKind("rbac.authorization.k8s.io/v1", "ClusterRole"),
	}
	faultyKinds = append(slices.Clone(kinds), memcluster.Lease, memcluster.Namespace)
	namespaces  = []string{"main", "other"}

	podKind, namespaceKind = pod.GroupKind(), memcluster.Namespace.GroupKind()
)

// Indexes into faultyKinds.
const (
	aConfigMap, aJob, aWidget, aClusterRole = 0, 1, 3, 4
	leases                                  = 5
)

func kindOf(name schema.GroupKind) memcluster.Kind {
	return faultyKinds[slices.IndexFunc(faultyKinds, func(k memcluster.Kind) bool { return k.GroupKind() == name })]
}

func (s setup) ignores(kind schema.GroupKind) bool {
	return len(s.Ignored) > 0 && slices.Contains(s.Ignored, kindOf(kind).String())
}

func (s setup) coversKind(kind schema.GroupKind) bool {
	k := kindOf(kind)
	return !s.ignores(kind) && (s.Forbidden == "" || s.Forbidden != k.String()) && (k.Namespaced || len(s.Namespaces) == 0)
}

func (s setup) covers(id graph.Identity) bool {
	return s.coversKind(id.Kind) && (len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, id.Namespace))
}

func (s setup) emptiesNamespaces() bool { return !s.KeepNamespaces && s.coversKind(namespaceKind) }

func (s setup) readsRecords() bool { return !s.ignores(annotations.RecordKind) }

func (s setup) obeys(record graph.Identity) bool {
	return s.covers(record) || s.readsRecords() && record.Namespace == annotations.ClusterRecords && !s.Tenant
}
