package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/cascadegc/cascadegc/graph"
)

// Patch is a JSON Patch. Unlike a merge patch it can remove one entry of a
// list without knowing the others in full, and test what a decision rested on.
type Patch []Operation

// Operation is one step of a Patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value string `json:"value,omitempty"`
	From  string `json:"from,omitempty"`
}

func operation(op, path, value string) Operation { return Operation{Op: op, Path: path, Value: value} }

func onlyFor(o graph.Object) Patch { return Patch{operation("test", "/metadata/uid", string(o.UID))} }

func sameVersion(o graph.Object) Operation {
	return operation("test", "/metadata/resourceVersion", o.Version)
}

// MostOperations is the longest patch that the API server takes.
const MostOperations = 10000

const referencesPath = "/metadata/ownerReferences"

func referencePath(i int) string { return referencesPath + "/" + strconv.Itoa(i) }

// DropReferences removes the references at the ascending indexes, provided
// that the object has just the references that it had, where they were.
//
// Of thousands it may leave some for the next patch, but only beside a reference that
// is to stay. Left on their own, those to absent owners would have the object deleted.
func DropReferences(o graph.Object, indexes []int) Patch {
	const mostTested = MostOperations / 5 // three tests and a removal each
	const annotationOperations = 4        // that PatchFor may add
	patch := onlyFor(o)
	if len(o.Owners) <= mostTested || o.Version == "" {
		patch = append(patch, sameReferences(o)...)
	} else {
		if len(indexes) == len(o.Owners) {
			return DropAllReferences(o)
		}
		patch = append(patch, sameVersion(o))
		indexes = indexes[:min(len(indexes), MostOperations-len(patch)-annotationOperations)]
	}
	for _, i := range slices.Backward(indexes) {
		patch = append(patch, Operation{Op: "remove", Path: referencePath(i)})
	}
	return patch
}

// DropAllReferences holds only for the object's version. It costs the server less than the tests of [DropReferences].
func DropAllReferences(o graph.Object) Patch {
	return append(onlyFor(o), sameVersion(o), Operation{Op: "remove", Path: referencesPath})
}

// sameReferences passes whatever else has changed, so that a busy object is freed too.
func sameReferences(o graph.Object) (patch Patch) {
	for i, ref := range o.Owners {
		patch = append(patch,
			operation("test", referencePath(i)+"/uid", string(ref.UID)),
			operation("test", referencePath(i)+"/name", ref.Name),
			operation("test", referencePath(i)+"/kind", ref.Kind.Kind))
	}
	// A patch cannot test a list's length, but it can test where an appended entry lands.
	end := referencePath(len(o.Owners))
	return append(patch,
		operation("add", referencesPath+"/-", "end"), operation("test", end, "end"), Operation{Op: "remove", Path: end})
}

// RemoveFinalizer removes each copy of a finalizer, provided that it is still where it was.
func RemoveFinalizer(o graph.Object, finalizer string) Patch {
	patch := onlyFor(o)
	for i, f := range slices.Backward(o.Finalizers) {
		if path := "/metadata/finalizers/" + strconv.Itoa(i); f == finalizer {
			patch = append(patch, operation("test", path, finalizer), Operation{Op: "remove", Path: path})
		}
	}
	return patch
}

// SetSecondReference gives an object with one or two references that one as its second, provided that the first is as it was.
// A value can only be a string, so the new one begins as a copy of the first, whose flags it keeps.
func SetSecondReference(o graph.Object, ref metav1.OwnerReference) Patch {
	first, second := referencePath(0), referencePath(1)
	patch := append(onlyFor(o), operation("test", first+"/uid", string(o.Owners[0].UID)))
	if len(o.Owners) == 1 {
		patch = append(patch, Operation{Op: "copy", From: first, Path: second})
	}
	return append(patch,
		operation("replace", second+"/apiVersion", ref.APIVersion), operation("replace", second+"/kind", ref.Kind),
		operation("replace", second+"/name", ref.Name), operation("replace", second+"/uid", string(ref.UID)))
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Annotate sets an annotation on an object that has some already.
func Annotate(o graph.Object, key, value string) Patch {
	return append(onlyFor(o), setAnnotation(key, value))
}

func annotationPath(key string) string { return "/metadata/annotations/" + pointerEscapes.Replace(key) }

func setAnnotation(key, value string) Operation { return operation("add", annotationPath(key), value) }
func testAnnotation(key, value string) Operation {
	return operation("test", annotationPath(key), value)
}
func removeAnnotation(key string) Operation {
	return Operation{Op: "remove", Path: annotationPath(key)}
}

// Send applies the patch through one of client-go's clients. With [metav1.DryRunAll] it changes nothing.
func (p Patch) Send(ctx context.Context, client metadata.ResourceInterface, name string, dryRun ...string) error {
	body, err := json.Marshal(p)
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, name, types.JSONPatchType, body, metav1.PatchOptions{DryRun: dryRun, FieldManager: "cascadegc"})
	return err
}
