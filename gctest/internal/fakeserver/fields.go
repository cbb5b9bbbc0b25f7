package fakeserver

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"
)

// fieldManager keeps managedFields, which server-side apply needs.
func fieldManager(kind schema.GroupVersionKind) *managedfields.FieldManager {
	if applyconfigurations.ForKind(kind) != nil { // some built-in kinds have no schema
		return managedfieldstest.NewFakeFieldManager(applyconfigurations.NewTypeConverter(Builtin()), kind)
	}
	return managedfieldstest.NewFakeFieldManager(customConverter(kind), kind)
}

// customSchema merges a custom object's finalizers and references one by one,
// as the server does. An apply replaces any other list whole.
const customSchema = `
type: object
x-kubernetes-preserve-unknown-fields: true
properties:
  metadata:
    type: object
    x-kubernetes-preserve-unknown-fields: true
    properties:
      finalizers:
        type: array
        x-kubernetes-list-type: set
        items: {type: string}
      ownerReferences:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [uid]
        items:
          type: object
          x-kubernetes-map-type: atomic
          x-kubernetes-preserve-unknown-fields: true
          properties:
            uid: {type: string, default: ""}
`

func customConverter(kind schema.GroupVersionKind) managedfields.TypeConverter {
	var object spec.Schema
	utilruntime.Must(yaml.Unmarshal([]byte(customSchema), &object))
	object.AddExtension("x-kubernetes-group-version-kind", []any{
		map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind},
	})
	converter, err := managedfields.NewTypeConverter(map[string]*spec.Schema{"object": &object}, true)
	utilruntime.Must(err)
	return converter
}
