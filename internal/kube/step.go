package kube

import (
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/model/writes"
	"github.com/cascadegc/cascadegc/propagation"
)

// PatchFor spells a write as a JSON Patch. It is nil for a DELETE.
func PatchFor(o graph.Object, w writes.Write) Patch {
	switch {
	case w.Delete != nil:
		return nil
	case w.Finalizer != "":
		return RemoveFinalizer(o, w.Finalizer)
	}
	patch := append(onlyFor(o), sameVersion(o)) // nothing else can test that it has gained no reference
	if len(o.Owners) > 0 {
		patch = DropReferences(o, w.References)
	}
	if o.Marks == nil || o.Marks.Owners == nil {
		return patch
	}
	text := o.Marks.Owners.Text
	patch = append(patch, testAnnotation(annotations.OwnersKey, text))
	if len(w.Disowned) == 0 {
		return patch
	}
	if left := annotations.WithoutOwners(text, w.Disowned); left != "" {
		return append(patch, setAnnotation(annotations.OwnersKey, left))
	}
	// A patch can remove only what is there, and owners-seen may not be.
	return append(patch, setAnnotation(annotations.OwnersSeenKey, "gone"),
		removeAnnotation(annotations.OwnersSeenKey), removeAnnotation(annotations.OwnersKey))
}

// RecordSighting writes owners-seen, provided that the annotated owners are as they were.
func RecordSighting(o graph.Object, s propagation.Sighting) Patch {
	seen := annotations.OwnersSeen{UID: s.For, Owners: s.Owners}.Encode()
	return append(onlyFor(o), testAnnotation(annotations.OwnersKey, o.Marks.Owners.Text),
		setAnnotation(annotations.OwnersSeenKey, seen))
}
