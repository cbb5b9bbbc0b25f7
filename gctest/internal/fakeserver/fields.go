package fakeserver

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// fieldManager keeps managedFields, which server-side apply needs.
func fieldManager(kind schema.GroupVersionKind) *managedfields.FieldManager {
	if applyconfigurations.ForKind(kind) != nil { // some built-in kinds have no schema
		return managedfieldstest.NewFakeFieldManager(applyconfigurations.NewTypeConverter(Builtin()), kind)
	}
	return managedfieldstest.NewFakeFieldManager(customConverter{managedfields.NewDeducedTypeConverter()}, kind)
}

// customConverter merges a custom object's finalizers and references one by one,
// as the server does. The deduced converter lets an apply replace any list whole.
type customConverter struct{ managedfields.TypeConverter }

func (customConverter) ObjectToTyped(o runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	return customType().FromUnstructured(o.(*object).Object, options...)
}

var customType = sync.OnceValue(func() typed.ParseableType {
	parser, err := typed.NewParser(`types:
- name: object
  map:
    fields: [{name: metadata, type: {namedType: metadata}}]
    elementType: {namedType: any}
- name: metadata
  map:
    fields:
    - {name: finalizers, type: {list: {elementType: {scalar: string}, elementRelationship: associative}}}
    - {name: ownerReferences, type: {list: {elementType: {namedType: reference}, elementRelationship: associative, keys: [uid]}}}
    elementType: {namedType: any}
- name: reference
  map:
    fields: [{name: uid, type: {scalar: string}, default: ""}]
    elementType: {namedType: any}
    elementRelationship: atomic
- name: any
  scalar: untyped
  list: {elementType: {namedType: any}, elementRelationship: atomic}
  map: {elementType: {namedType: any}, elementRelationship: separable}
`)
	utilruntime.Must(err)
	return parser.Type("object")
})
