package undo

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

// draft is an object as it is to be created, but for its owners, and what is to be done besides.
type draft struct {
	was, object        *unstructured.Unstructured
	cluster            *cluster
	options            Options
	controllerReplaced bool

	volume       string         // to reserve for it first
	status       map[string]any // to write afterwards
	statusYields bool           // to one that a controller has written by then
	unsuspend    bool           // afterwards

	notes, warnings []string
}

var serverSet = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields", "ownerReferences",
	"deletionTimestamp", "deletionGracePeriodSeconds",
}

// write fills in the draft from the deleted state.
func (d *draft) write() {
	d.object = d.was.DeepCopy()
	d.remove("status")
	for _, field := range serverSet {
		d.remove("metadata", field)
	}
	d.remove("metadata", "annotations", annotations.DeletionKey)
	d.remove("metadata", "annotations", annotations.Acknowledged)
	if len(annotations.OwnersOf(d.was)) > 0 { // they are written anew, and a collector then ties them to the new UID
		annotations.SetOwners(d.object, "")
	}
	if d.was.GetDeletionTimestamp() != nil { // or else they were its own choice of policy
		d.object.SetFinalizers(slices.DeleteFunc(d.was.GetFinalizers(), isPolicy))
	}
	if foreign := slices.DeleteFunc(d.was.GetFinalizers(), isKubernetes); len(foreign) > 0 {
		d.warn("whatever the finalizer %s removed outside the cluster cannot come back", strings.Join(foreign, ", "))
	}
	if adjust := ruleFor(d.was.GroupVersionKind().GroupKind()).adjust; adjust != nil {
		adjust(d)
	}
}

func isPolicy(finalizer string) bool {
	return finalizer == metav1.FinalizerOrphanDependents || finalizer == metav1.FinalizerDeleteDependents
}

// isKubernetes is for the finalizers that act only inside the cluster.
func isKubernetes(finalizer string) bool {
	return isPolicy(finalizer) || strings.HasPrefix(finalizer, "kubernetes.io/") ||
		finalizer == "customresourcecleanup.apiextensions.k8s.io" || finalizer == "batch.kubernetes.io/job-tracking"
}

// applied reports whether a server-side apply managed the object. Whoever creates an object manages
// all its fields, so the next apply would conflict unless the old managers are put back.
func (d *draft) applied() bool {
	return slices.ContainsFunc(d.was.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply
	})
}

// manager is the field manager to create the object as. Its old one keeps a later migration to server-side apply working.
func (d *draft) manager() string {
	for _, entry := range d.was.GetManagedFields() {
		if entry.Subresource == "" && entry.Manager != "" {
			return entry.Manager
		}
	}
	return fieldManager
}

func (d *draft) remove(path ...string) { unstructured.RemoveNestedField(d.object.Object, path...) }

func (d *draft) set(value any, path ...string) {
	_ = unstructured.SetNestedField(d.object.Object, value, path...) // the server will refuse an object of another shape
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

func (d *draft) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

// text is empty if the object has no string there.
func text(o *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(o.Object, path...)
	return value
}
