package objectmeta_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/objectmeta"
)

func secret(name string, uid types.UID) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: uid}}
}

// owners lists the UIDs that a collector would count.
func owners(o metav1.Object) (uids []types.UID) {
	if marks := objectmeta.Convert(schema.GroupKind{}, o).Marks; marks != nil {
		for _, entry := range marks.Owners.Entries {
			uids = append(uids, entry.UID)
		}
	}
	return uids
}

func TestOwnersAreAddedReplacedAndRemoved(t *testing.T) {
	object := &unstructured.Unstructured{}
	object.SetUID("object")
	for _, owner := range []*corev1.Secret{secret("a", "1"), secret("b", "2"), secret("a", "3")} {
		require.NoError(t, objectmeta.SetOwnerReference(owner, object, scheme.Scheme))
	}
	assert.Equal(t, []types.UID{"3", "2"}, owners(object))

	require.NoError(t, objectmeta.RemoveOwnerReference(secret("a", ""), object, scheme.Scheme))
	assert.Equal(t, []types.UID{"2"}, owners(object))
	require.ErrorContains(t, objectmeta.RemoveOwnerReference(secret("a", ""), object, scheme.Scheme), "does not list Secret shop/a")
	require.NoError(t, objectmeta.RemoveOwnerReference(secret("b", ""), object, scheme.Scheme))
	assert.Empty(t, object.GetAnnotations())
}

func TestAReconcilerDoesNotUndoWhatTheCollectorWrote(t *testing.T) {
	owner, object := secret("owner", "1"), secret("object", "2")
	require.NoError(t, objectmeta.SetOwnerReference(owner, object, scheme.Scheme))
	assert.JSONEq(t, `{"version": 1, "uid": "2"}`, object.Annotations[annotations.OwnersSeenKey])

	object.Annotations[annotations.OwnersSeenKey] = annotations.OwnersSeen{UID: "2", Owners: []types.UID{"1"}}.Encode()
	before := maps.Clone(object.Annotations)
	owner.DeletionTimestamp = ptr.To(metav1.Now())
	require.NoError(t, objectmeta.SetOwnerReference(owner, object, scheme.Scheme))
	assert.Equal(t, before, object.Annotations)
}

func TestACopyLosesItsSourcesOwners(t *testing.T) {
	for _, uid := range []types.UID{"", "created"} {
		source, copied := secret("source", "2"), secret("copy", uid)
		require.NoError(t, objectmeta.SetOwnerReference(secret("top", "1"), source, scheme.Scheme))
		copied.Annotations = source.Annotations

		require.NoError(t, objectmeta.SetOwnerReference(source, copied, scheme.Scheme))
		copied.UID = "created"
		assert.Equal(t, []types.UID{"2"}, owners(copied))
		assert.Equal(t, []types.UID{"1"}, owners(source))
	}
}

func TestABadOwnerChangesNothing(t *testing.T) {
	terminating := secret("owner", "1")
	terminating.DeletionTimestamp = ptr.To(metav1.Now())
	for message, c := range map[string]struct {
		owner  metav1.Object
		scheme *runtime.Scheme
		list   string
	}{
		"has no UID":           {owner: secret("owner", ""), scheme: scheme.Scheme},
		"cannot own itself":    {owner: secret("object", "2"), scheme: scheme.Scheme},
		"is being deleted":     {owner: terminating, scheme: scheme.Scheme},
		"there is no scheme":   {owner: secret("owner", "1")},
		"no kind is register":  {owner: secret("owner", "1"), scheme: runtime.NewScheme()},
		"not a runtime.Object": {owner: &metav1.ObjectMeta{}},
		"is not JSON":          {owner: secret("owner", "1"), scheme: scheme.Scheme, list: "[{"},
	} {
		object := secret("object", "2")
		object.Annotations = map[string]string{objectmeta.OwnersAnnotation: c.list}
		require.ErrorContains(t, objectmeta.SetOwnerReference(c.owner, object, c.scheme), message)
		assert.Equal(t, map[string]string{objectmeta.OwnersAnnotation: c.list}, object.Annotations)
	}
}
