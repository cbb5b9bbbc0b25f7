package compat

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// Spelled out, since the product's own constants would follow a change.
const (
	keyPrefix       = "cascadegc.io/"
	protectKey      = keyPrefix + "protect"
	deletionKey     = keyPrefix + "deletion"
	acknowledgedKey = keyPrefix + "acknowledged"
	suspensionKey   = keyPrefix + "suspension"
)

var lease = world.Kind{GroupVersionResource: coordinationv1.SchemeGroupVersion.WithResource("leases"), Kind: "Lease"}

// openShop gives a test the namespace shop, since pins hold its name, and clears it up for the next.
func openShop(t *testing.T) *world.World {
	t.Helper()
	w := world.New(t)
	w.Namespace = "shop"
	_, err := w.Client.Resource(world.Namespace.GroupVersionResource).Get(t.Context(), w.Namespace, metav1.GetOptions{})
	if err != nil {
		w.CreateWith(world.Namespace, metav1.ObjectMeta{Name: w.Namespace})
	}
	t.Cleanup(func() {
		ctx := context.Background()
		remove := func(kind world.Kind, options metav1.ListOptions) {
			objects, err := w.Client.Resource(kind.GroupVersionResource).List(ctx, options)
			require.NoError(t, err)
			for _, o := range objects.Items {
				api := w.Client.Resource(kind.GroupVersionResource).Namespace(o.GetNamespace())
				assert.NoError(t, api.Delete(ctx, o.GetName(), *metav1.NewDeleteOptions(0)))
				if len(o.GetFinalizers()) > 0 {
					release := []byte(`{"metadata": {"finalizers": null}}`)
					_, err = api.Patch(ctx, o.GetName(), types.MergePatchType, release, metav1.PatchOptions{})
					assert.NoError(t, err)
				}
			}
		}
		inShop := metav1.ListOptions{FieldSelector: "metadata.namespace=" + w.Namespace}
		remove(world.BoundPod, inShop)
		remove(world.ConfigMap, inShop)
		remove(lease, metav1.ListOptions{LabelSelector: suspensionKey})
	})
	return w
}

// listAnnotated returns the objects of a kind that have an annotation of cascadegc, in any namespace.
func listAnnotated(w *world.World, kind world.Kind) (found []metav1.PartialObjectMetadata) {
	w.T.Helper()
	objects, err := w.Client.Resource(kind.GroupVersionResource).List(w.T.Context(), metav1.ListOptions{})
	require.NoError(w.T, err)
	for _, o := range objects.Items {
		keys := slices.Collect(maps.Keys(o.GetAnnotations()))
		if slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, keyPrefix) }) {
			found = append(found, metav1.PartialObjectMetadata{
				TypeMeta: metav1.TypeMeta{APIVersion: o.GetAPIVersion(), Kind: o.GetKind()},
				ObjectMeta: metav1.ObjectMeta{
					Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(),
					Labels: o.GetLabels(), Annotations: o.GetAnnotations(),
				},
			})
		}
	}
	return found
}
