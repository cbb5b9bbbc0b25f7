// Package writes is the one translation of a step into what a server is asked to do.
package writes

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// Write is a DELETE, or else a patch that removes references or a finalizer.
type Write struct {
	Delete     *metav1.DeleteOptions
	References []int            // indexes, ascending
	Disowned   []graph.Identity // annotated owners, with or without References
	Finalizer  string
}

// For translates a step. An action that is no write, or is unknown, is an error and never a DELETE.
func For(step propagation.Step) (Write, error) {
	switch step.Action {
	case propagation.Delete:
		return Write{Delete: &metav1.DeleteOptions{PropagationPolicy: ptr.To(step.Policy), GracePeriodSeconds: step.Grace}}, nil
	case propagation.Shorten:
		return Write{Delete: &metav1.DeleteOptions{GracePeriodSeconds: step.Grace}}, nil
	case propagation.DropReferences:
		return Write{References: step.References, Disowned: step.Disowned}, nil
	case propagation.RemoveFinalizer:
		return Write{Finalizer: step.Finalizer}, nil
	case propagation.None, propagation.AwaitBarrier, propagation.ReleaseCycle:
	}
	return Write{}, fmt.Errorf("no request carries out action %d", step.Action)
}

// Patched returns what a patch leaves of an object's references and finalizers. It reuses their storage.
func Patched[Reference any](w Write, references []Reference, finalizers []string) ([]Reference, []string) {
	for _, i := range slices.Backward(w.References) {
		references = slices.Delete(references, i, i+1)
	}
	return references, slices.DeleteFunc(finalizers, func(f string) bool { return f != "" && f == w.Finalizer })
}

// Edited returns what a patch leaves of an object of the graph. It reuses its storage.
func Edited(w Write, o graph.Object) graph.Object {
	o.Owners, o.Finalizers = Patched(w, o.Owners, o.Finalizers)
	if len(w.Disowned) > 0 {
		marks, annotated := *o.Marks, *o.Marks.Owners
		annotated.Entries = slices.DeleteFunc(slices.Clone(annotated.Entries), func(entry graph.AnnotatedOwner) bool {
			return slices.Contains(w.Disowned, entry.Identity)
		})
		marks.Owners, o.Marks = &annotated, &marks
	}
	return o
}
