package fakeserver

import (
	"encoding/json"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/applyconfigurations"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
)

// encode copies an object into the stored form. The zero version stands for any.
func encode(typer runtime.ObjectTyper, version schema.GroupVersion, in runtime.Object) (*object, error) {
	kinds := []schema.GroupVersionKind{in.GetObjectKind().GroupVersionKind()}
	if kinds[0].Kind == "" || kinds[0].Version == "" {
		var err error
		if kinds, _, err = typer.ObjectKinds(in); err != nil {
			return nil, err
		}
	}
	for _, kind := range kinds {
		if !version.Empty() && kind.GroupVersion() != version {
			continue
		}
		text, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		o := &object{}
		if err := utiljson.Unmarshal(text, &o.Object); err != nil {
			return nil, err
		}
		o.SetGroupVersionKind(kind)
		return o, nil
	}
	return nil, apierrors.NewBadRequest(fmt.Sprintf("a %s of %s cannot be stored under %s", kinds[0].Kind, kinds[0].GroupVersion(), version))
}

// decode copies a stored object or list into the Go type that the scheme has for it, if any.
func decode(scheme *runtime.Scheme, in runtime.Unstructured) (runtime.Object, error) {
	out, err := scheme.New(in.GetObjectKind().GroupVersionKind())
	switch out.(type) {
	case nil, runtime.Unstructured, *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return in.DeepCopyObject(), nil
	}
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(in.UnstructuredContent(), out)
	}
	if _, isList := out.(metav1.ListInterface); !isList {
		out.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{}) // as from a real typed client
	}
	return out, err
}

// Builtin has the built-in kinds and no others. Tests often add their own to client-go's global scheme.
var Builtin = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientscheme.AddToScheme(scheme))
	return scheme
})

// fieldManager keeps managedFields, which server-side apply needs.
func fieldManager(kind schema.GroupVersionKind) *managedfields.FieldManager {
	if Builtin().Recognizes(kind) {
		return managedfieldstest.NewFakeFieldManager(applyconfigurations.NewTypeConverter(Builtin()), kind)
	}
	return managedfieldstest.NewFakeFieldManager(managedfields.NewDeducedTypeConverter(), kind)
}
