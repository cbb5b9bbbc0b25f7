package apiserver

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var metadata = field.NewPath("metadata")

// Validate checks the references and the finalizers of an object that is about to be stored.
func Validate(kind schema.GroupKind, o metav1.Object) error {
	return invalid(kind, o, append(
		validation.ValidateOwnerReferences(o.GetOwnerReferences(), metadata.Child("ownerReferences")),
		validation.ValidateFinalizers(o.GetFinalizers(), metadata.Child("finalizers"))...))
}

// Update checks an object that is to replace a stored one, and gives it the UID
// and the deletion state of that one. If it is then [Finished], it is removed.
func Update(kind schema.GroupKind, stored, next metav1.Object) error {
	var expected metav1.Preconditions
	if uid := next.GetUID(); uid != "" {
		expected.UID = &uid
	}
	if version := next.GetResourceVersion(); version != "" {
		expected.ResourceVersion = &version
	}
	if err := checkPreconditions(stored, &expected); err != nil {
		return err
	}
	next.SetUID(stored.GetUID())

	var errs field.ErrorList
	if deadline := stored.GetDeletionTimestamp(); deadline != nil {
		next.SetDeletionTimestamp(deadline)
		errs = validation.ValidateNoNewFinalizers(next.GetFinalizers(), stored.GetFinalizers(), metadata.Child("finalizers"))
	}
	if next.GetDeletionGracePeriodSeconds() == nil {
		next.SetDeletionGracePeriodSeconds(stored.GetDeletionGracePeriodSeconds())
	}
	errs = append(errs, validation.ValidateImmutableField(
		next.GetDeletionTimestamp(), stored.GetDeletionTimestamp(), metadata.Child("deletionTimestamp"))...)
	errs = append(errs, validation.ValidateImmutableField(
		next.GetDeletionGracePeriodSeconds(), stored.GetDeletionGracePeriodSeconds(),
		metadata.Child("deletionGracePeriodSeconds"))...)
	if err := invalid(kind, next, errs); err != nil {
		return err
	}
	return Validate(kind, next)
}

func invalid(kind schema.GroupKind, o metav1.Object, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(kind, o.GetName(), errs)
}
