package world

import (
	"context"
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Define makes a namespaced custom kind, Widget, in a group of the test's own,
// and removes it when the test ends. The first version is the stored one.
func (w *World) Define(versions ...string) (widget Kind, definition Object) {
	w.T.Helper()
	group := w.Namespace + ".example.com"
	var specs []string
	for i, version := range versions {
		specs = append(specs, fmt.Sprintf(`{"name": %q, "served": true, "storage": %t,
			"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}`, version, i == 0))
	}
	definition = w.CreateWith(Kind{
		GroupVersionResource: schema.GroupVersionResource{
			Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
		},
		Kind: "CustomResourceDefinition", ClusterScoped: true,
		Body: fmt.Sprintf(`"spec": {"group": %q, "scope": "Namespaced", "names": {"plural": "widgets", "kind": "Widget"},`+
			` "versions": [%s]}`,
			group, strings.Join(specs, ",")),
	}, metav1.ObjectMeta{Name: "widgets." + group})
	w.T.Cleanup(func() {
		err := w.API(definition).Delete(context.Background(), definition.GetName(), metav1.DeleteOptions{})
		if !apierrors.IsNotFound(err) {
			assert.NoError(w.T, err)
		}
	})

	widget = Kind{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: versions[0], Resource: "widgets"},
		Kind: "Widget"}
	w.Await("the new kind is served", func() bool {
		_, err := w.Client.Resource(widget.GroupVersionResource).List(w.T.Context(), metav1.ListOptions{})
		return err == nil
	})
	return widget, definition
}
