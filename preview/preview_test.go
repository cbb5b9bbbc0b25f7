package preview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/objectmeta"
	"github.com/cascadegc/cascadegc/preview"
)

var db = graph.Identity{Kind: schema.GroupKind{Group: "apps", Kind: "StatefulSet"}, Namespace: "shop", Name: "db"}

func TestThePolicyIsFollowedAndATargetCountsOnce(t *testing.T) {
	exact := db
	exact.UID = "db"
	request := preview.Request{Targets: []graph.Identity{db, exact}, Policy: metav1.DeletePropagationOrphan}
	plan, err := preview.Deletion(t.Context(), preview.FromObjects(database()), request)
	require.NoError(t, err)
	assert.Len(t, plan.Targets, 1)
	assert.Len(t, plan.Deleted, 1)
	assert.Len(t, plan.Orphaned, 2)
}

func TestAMissingOwnerIsGoneOnlyIfItsKindWasGiven(t *testing.T) {
	for kind, deleted := range map[string]int{"StatefulSet": 2, "DaemonSet": 1} {
		objects := database()
		pod := objects[1]
		pod.OwnerReferences = append(pod.OwnerReferences, metav1.OwnerReference{APIVersion: "apps/v1", Kind: kind, Name: "x", UID: "x"})
		plan, err := preview.Deletion(t.Context(), preview.FromObjects(objects), preview.Request{Targets: []graph.Identity{db}})
		require.NoError(t, err)
		assert.Len(t, plan.Deleted, deleted, kind)
		assert.Equal(t, kind == "DaemonSet", len(plan.Partial) > 0, kind)
	}
}

func TestAnAnnotatedOwnerCountsOnlyIfTheRequestSaysSo(t *testing.T) {
	objects := database()
	elsewhere := objects[1].DeepCopy()
	elsewhere.Namespace, elsewhere.UID, elsewhere.OwnerReferences = "team", "elsewhere", nil
	require.NoError(t, objectmeta.SetOwnerReference(objects[0], elsewhere, nil))
	for features, deleted := range map[*graph.Features]int{nil: 2, {CrossNamespaceOwners: true}: 3} {
		request := preview.Request{Targets: []graph.Identity{db}, Features: features}
		plan, err := preview.Deletion(t.Context(), preview.FromObjects(append(objects, elsewhere)), request)
		require.NoError(t, err)
		assert.Len(t, plan.Deleted, deleted)
	}
}

func TestABadRequestIsRefused(t *testing.T) {
	for message, target := range map[string]graph.Identity{
		`"dc" not found`:        {Kind: db.Kind, Namespace: "shop", Name: "dc"},
		`"db" not found`:        {Kind: db.Kind, Namespace: "shop", Name: "db", UID: "earlier"},
		"needs a namespace":     {Kind: db.Kind, Name: "db"},
		"has no name":           {Kind: db.Kind, Namespace: "shop"},
		"is cluster-scoped":     {Kind: schema.GroupKind{Kind: "Node"}, Namespace: "shop", Name: "db"},
		`no kind "StatefulSet"`: {Kind: schema.GroupKind{Kind: "StatefulSet"}, Namespace: "shop", Name: "db"},
	} {
		_, err := preview.Deletion(t.Context(), preview.FromObjects(database()), preview.Request{Targets: []graph.Identity{target}})
		assert.ErrorContains(t, err, message)
		assert.Equal(t, message[0] == '"', apierrors.IsNotFound(err), message)
	}
	_, err := preview.Deletion(t.Context(), preview.FromObjects(database()), preview.Request{Policy: "Sideways"})
	assert.ErrorContains(t, err, `"Sideways" is no propagation policy`)
}

func TestABadSourceIsRefused(t *testing.T) {
	manifests := database()
	manifests[1].UID = ""
	for message, source := range map[string]preview.Source{
		"no source":                  nil,
		"no client configuration":    preview.FromCluster(nil),
		"no objects":                 preview.FromObjects([]*corev1.Pod{}),
		"apiVersion and kind":        preview.FromObjects([]*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a"}}}),
		`index 1: "db-0" has no UID`: preview.FromObjects(manifests),
	} {
		_, err := preview.Deletion(t.Context(), source, preview.Request{Targets: []graph.Identity{db}})
		assert.ErrorContains(t, err, message)
	}
}
