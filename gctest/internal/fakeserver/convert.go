package fakeserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
)

// encode copies an object into the stored form. The zero version stands for any.
func encode(typer runtime.ObjectTyper, version schema.GroupVersion, in runtime.Object) (*object, error) {
	kinds, err := kindsOf(typer, in)
	if err != nil {
		return nil, err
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
		if o.Object["status"] == nil { // controller-runtime clears it with a null, which an apply would own
			delete(o.Object, "status")
		}
		o.SetGroupVersionKind(kind)
		return o, nil
	}
	message := fmt.Sprintf("a %s of %s cannot be stored under %s", kinds[0].Kind, kinds[0].GroupVersion(), version)
	return nil, apierrors.NewBadRequest(message)
}

// kindsOf trusts the scheme over a Go type's TypeMeta, as clients do. Tests often get that wrong.
func kindsOf(typer runtime.ObjectTyper, o runtime.Object) ([]schema.GroupVersionKind, error) {
	declared := o.GetObjectKind().GroupVersionKind()
	kinds, _, err := typer.ObjectKinds(o)
	_, partial := o.(*metav1.PartialObjectMetadata)
	if declared.Kind != "" && declared.Version != "" && (err != nil || partial || slices.Contains(kinds, declared)) {
		return []schema.GroupVersionKind{declared}, nil
	}
	return kinds, err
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
