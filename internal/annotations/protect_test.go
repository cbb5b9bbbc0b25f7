package annotations

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

func TestOnlyAProvenCopyDoesNotProtect(t *testing.T) {
	entry := func(manager, annotation string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{
			Manager: manager, FieldsV1: NewFields([]byte(`{"f:metadata": {"f:annotations": {".": {}, "f:` + annotation + `": {}}}}`)),
		}
	}
	type entries = []metav1.ManagedFieldsEntry
	copied, byHand := entry("kube-controller-manager", Protect), entry("kubectl-annotate", Protect)
	for name, c := range map[string]struct {
		kind, owner string
		fields      entries
		want        bool
	}{
		"a copy":                   {"ReplicaSet", "Deployment", entries{copied, entry("kubectl-annotate", "note")}, false},
		"a copy on a revision":     {"ControllerRevision", "DaemonSet", entries{copied}, false},
		"by hand":                  {"ReplicaSet", "Deployment", entries{entry("kube-controller-manager", "note"), byHand}, true},
		"a copy, and by hand too":  {"ReplicaSet", "Deployment", entries{copied, byHand}, true},
		"no managed fields":        {"ReplicaSet", "Deployment", nil, true},
		"fields that are broken":   {"ReplicaSet", "Deployment", entries{copied, {Manager: "x", FieldsV1: NewFields([]byte("["))}}, true},
		"a copy that was orphaned": {"ReplicaSet", "", entries{copied}, true},
		"another kind of owner":    {"ReplicaSet", "StatefulSet", entries{copied}, true},
		"a kind that gets no copy": {"Deployment", "Deployment", entries{copied}, true},
	} {
		o := &metav1.ObjectMeta{Annotations: map[string]string{Protect: "true"}, ManagedFields: c.fields}
		if c.owner != "" {
			o.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: c.owner, Controller: ptr.To(true)}}
		}
		assert.Equal(t, c.want, protected(schema.GroupKind{Group: "apps", Kind: c.kind}, o), name)
	}
}
