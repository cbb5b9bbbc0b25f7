// Package objectmeta turns Kubernetes objects into those of package graph, and names the
// annotations that cascadegc reads. It does no I/O. docs/formats.md describes the annotations' values.
package objectmeta

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// The keys of the annotations.
const (
	// ProtectAnnotation, "cascadegc.io/protect", keeps an object out of every cascade unless it is "false".
	ProtectAnnotation = annotations.Protect
	// DeletionAnnotation, "cascadegc.io/deletion", holds the terms of a deletion, such as its reason and deadline.
	DeletionAnnotation = annotations.DeletionKey
	// SuspensionAnnotation, "cascadegc.io/suspension", holds a suspension on the Lease that records it.
	SuspensionAnnotation = annotations.SuspensionKey
	// AcknowledgedAnnotation, "cascadegc.io/acknowledged", says which deletion or suspension a collector has taken on.
	AcknowledgedAnnotation = annotations.Acknowledged
	// DependsOnAnnotation, "cascadegc.io/depends-on", lists what an object needs until it is gone.
	DependsOnAnnotation = annotations.DependsOn
	// OwnersAnnotation, "cascadegc.io/owners", lists owners in other namespaces.
	OwnersAnnotation = annotations.OwnersKey
	// AllowDependentsAnnotation, "cascadegc.io/allow-dependents", lets dependents elsewhere hold up deletions in a Namespace.
	AllowDependentsAnnotation = annotations.AllowDependents
)

// Convert keeps what collection needs of an object. Use it in place of a graph.Object made by
// hand, which would lose the object's protection. The kind is passed apart because typed objects
// from client-go leave theirs empty. The result shares the object's list of finalizers.
func Convert(kind schema.GroupKind, meta metav1.Object) graph.Object {
	o := graph.Object{
		Identity: graph.Identity{Kind: kind, Namespace: meta.GetNamespace(), Name: meta.GetName(), UID: meta.GetUID()},
		Version:  meta.GetResourceVersion(), Finalizers: meta.GetFinalizers(), Marks: annotations.Read(kind, meta),
	}
	if deadline := meta.GetDeletionTimestamp(); deadline != nil {
		o.Deadline = deadline.UTC()
		if grace := meta.GetDeletionGracePeriodSeconds(); grace != nil {
			o.Grace = *grace
		}
	}
	for _, ref := range meta.GetOwnerReferences() {
		o.Owners = append(o.Owners, graph.Reference{
			Kind: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), Name: ref.Name, UID: ref.UID,
			Blocking: ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion,
		})
	}
	return o
}
