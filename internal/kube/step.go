package kube

import (
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/model/writes"
)

// PatchFor spells a write as a JSON Patch. It is nil for a DELETE.
func PatchFor(o graph.Object, w writes.Write) Patch {
	switch {
	case w.Delete != nil:
		return nil
	case w.Finalizer != "":
		return RemoveFinalizer(o, w.Finalizer)
	}
	return DropReferences(o, w.References)
}
