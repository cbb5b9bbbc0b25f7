package kube

import (
	"slices"
	"strconv"
	"strings"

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
}

func onlyFor(o graph.Object) Patch { return Patch{{"test", "/metadata/uid", string(o.UID)}} }

// DropReferences removes the references at the ascending indexes, provided
// that the object has just the references that it had, where they were.
func DropReferences(o graph.Object, indexes []int) Patch {
	path := func(i int) string { return "/metadata/ownerReferences/" + strconv.Itoa(i) }
	patch := onlyFor(o)
	for i, ref := range o.Owners {
		patch = append(patch,
			Operation{"test", path(i) + "/uid", string(ref.UID)},
			Operation{"test", path(i) + "/name", ref.Name},
			Operation{"test", path(i) + "/kind", ref.Kind.Kind})
	}
	// A patch cannot test a list's length, but it can test where an appended entry lands.
	end := path(len(o.Owners))
	patch = append(patch, Operation{"add", "/metadata/ownerReferences/-", "end"}, Operation{"test", end, "end"}, Operation{Op: "remove", Path: end})
	for _, i := range slices.Backward(indexes) {
		patch = append(patch, Operation{Op: "remove", Path: path(i)})
	}
	return patch
}

// RemoveFinalizer removes each copy of a finalizer, provided that it is still where it was.
func RemoveFinalizer(o graph.Object, finalizer string) Patch {
	patch := onlyFor(o)
	for i, f := range slices.Backward(o.Finalizers) {
		if path := "/metadata/finalizers/" + strconv.Itoa(i); f == finalizer {
			patch = append(patch, Operation{"test", path, finalizer}, Operation{Op: "remove", Path: path})
		}
	}
	return patch
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Annotate sets an annotation on an object that has some already.
func Annotate(o graph.Object, key, value string) Patch {
	return append(onlyFor(o), Operation{"add", "/metadata/annotations/" + pointerEscapes.Replace(key), value})
}
