package objectmeta

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

// OwnerOption adjusts the entry that SetOwnerReference writes.
type OwnerOption struct{ blocking bool }

// WithBlockOwnerDeletion makes a foreground deletion of the owner wait for the object,
// if the owner's namespace allows that with [AllowDependentsAnnotation].
func WithBlockOwnerDeletion(block bool) OwnerOption { return OwnerOption{blocking: block} }

// SetOwnerReference is controller-runtime's function of that name for an owner in any namespace.
// It edits the object's [OwnersAnnotation], which counts under gc run --cross-namespace-owners,
// and the caller then creates or updates the object. An entry with the owner's kind, namespace and
// name is replaced, as is a list that was copied from another object. A second call changes nothing.
//
// The owner must have been read from the cluster, and must not be terminating unless the object
// has it already. The scheme may be nil if the owner states its kind.
func SetOwnerReference(owner, object metav1.Object, scheme *runtime.Scheme, options ...OwnerOption) error {
	entry, err := entryFor(owner, scheme)
	switch {
	case err != nil:
		return err
	case entry.UID == "":
		return fmt.Errorf("the owner %s has no UID: create it, or read it from the cluster, first", entry.Identity())
	case entry.UID == object.GetUID():
		return errors.New("an object cannot own itself")
	}
	owners, err := annotations.CountedOwners(object)
	if err != nil {
		return err
	}
	known := slices.ContainsFunc(owners, func(o annotations.Owner) bool { return o.UID == entry.UID })
	if owner.GetDeletionTimestamp() != nil && !known {
		return fmt.Errorf("the owner %s is being deleted", entry.Identity())
	}
	for _, option := range options {
		entry.BlockOwnerDeletion = option.blocking
	}
	unshareAnnotations(object)
	return annotations.AddOwner(object, entry)
}

// RemoveOwnerReference undoes SetOwnerReference. It is an error if the object has no such owner.
func RemoveOwnerReference(owner, object metav1.Object, scheme *runtime.Scheme) error {
	entry, err := entryFor(owner, scheme)
	if err != nil {
		return err
	}
	unshareAnnotations(object)
	found, err := annotations.RemoveOwner(object, entry.Identity().Named())
	if err == nil && !found {
		return fmt.Errorf("%s does not list %s", OwnersAnnotation, entry.Identity())
	}
	return err
}

// unshareAnnotations spares the owner: a copy is often made with its source's own map.
func unshareAnnotations(object metav1.Object) {
	object.SetAnnotations(maps.Clone(object.GetAnnotations()))
}

func entryFor(owner metav1.Object, scheme *runtime.Scheme) (annotations.Owner, error) {
	kind, err := kindOf(owner, scheme)
	return annotations.Owner{
		APIVersion: kind.GroupVersion().String(), Kind: kind.Kind,
		Namespace: owner.GetNamespace(), Name: owner.GetName(), UID: owner.GetUID(),
	}, err
}

func kindOf(owner metav1.Object, scheme *runtime.Scheme) (none schema.GroupVersionKind, _ error) {
	object, ok := owner.(runtime.Object)
	if !ok {
		return none, fmt.Errorf("the owner is a %T, which is not a runtime.Object", owner)
	}
	if kind := object.GetObjectKind().GroupVersionKind(); kind.Kind != "" && kind.Version != "" {
		return kind, nil
	}
	if scheme == nil {
		return none, errors.New("the owner does not state its kind, and there is no scheme")
	}
	kinds, _, err := scheme.ObjectKinds(object)
	if err != nil {
		return none, fmt.Errorf("find the owner's kind: %w", err)
	}
	if len(kinds) > 1 {
		return none, fmt.Errorf("the scheme has several kinds for a %T, so set the owner's apiVersion and kind", owner)
	}
	return kinds[0], nil
}
