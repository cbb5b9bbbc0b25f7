// Package apiserver is what kube-apiserver does to an object on a DELETE, and
// on an update of a deleted object. It does no I/O.
package apiserver

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// Outcome is what a request did to the stored object.
type Outcome uint8

const (
	// Unchanged means that nothing is written.
	Unchanged Outcome = iota
	// Updated means that the edited object is stored under a new version.
	Updated
	// Removed means that the object is gone.
	Removed
)

// Traits is what an object's kind and content mean for its deletion.
// The zero value fits most kinds.
type Traits struct {
	OrphansByDefault bool
	Graceful         bool  // a Pod
	Running          bool  // a Pod that is on a node and not finished
	DefaultGrace     int64 // its terminationGracePeriodSeconds
}

// TraitsOf gives the traits that follow from the kind alone. A Pod counts as not running.
func TraitsOf(kind schema.GroupKind) Traits {
	switch kind {
	case schema.GroupKind{Kind: "Pod"}:
		return Traits{Graceful: true}
	case schema.GroupKind{Kind: "ReplicationController"}, schema.GroupKind{Group: "batch", Kind: "Job"}:
		return Traits{OrphansByDefault: true}
	}
	return Traits{}
}

// Delete applies a DELETE to the object, in place. After an error it is untouched.
func Delete(o metav1.Object, traits Traits, options metav1.DeleteOptions, now time.Time) (Outcome, error) {
	if errs := validation.ValidateDeleteOptions(&options); len(errs) > 0 {
		return Unchanged, apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "DeleteOptions"}, "", errs)
	}
	if err := checkPreconditions(o, options.Preconditions); err != nil {
		return Unchanged, err
	}
	if losesVersion(o, traits, options) {
		return Unchanged, conflict(o, errors.New("a DELETE that removes the last finalizer cannot have a version precondition"))
	}
	asked := options.GracePeriodSeconds
	if asked != nil && *asked < 0 {
		asked = ptr.To(int64(1))
	}

	changed := true
	switch left := graceOf(o); {
	case left > 0 && (asked == nil || *asked >= left):
		return Unchanged, nil // the policy is ignored too
	case left > 0:
		shorten(o, *asked, now)
	case o.GetDeletionTimestamp() == nil:
		begin(o, traits.grace(asked), now)
	default:
		changed = false
	}
	if finalizers, differ := finalizersFor(o.GetFinalizers(), traits, options); differ {
		o.SetFinalizers(finalizers)
		changed = true
	}
	switch {
	case Finished(o):
		return Removed, nil
	case changed:
		return Updated, nil
	}
	return Unchanged, nil
}

// CRDFinalizer keeps a deleted CRD until the server has removed its objects.
const CRDFinalizer = "customresourcecleanup.apiextensions.k8s.io"

// DeleteCRD is Delete for a CRD, whose first DELETE ignores the policy.
func DeleteCRD(o metav1.Object, options metav1.DeleteOptions, now time.Time) (Outcome, error) {
	if o.GetDeletionTimestamp() != nil {
		return Delete(o, Traits{}, options, now)
	}
	if err := checkPreconditions(o, options.Preconditions); err != nil {
		return Unchanged, err
	}
	o.SetDeletionTimestamp(ptr.To(metav1.NewTime(now.Truncate(time.Second))))
	if !slices.Contains(o.GetFinalizers(), CRDFinalizer) {
		o.SetFinalizers(append(o.GetFinalizers(), CRDFinalizer))
	}
	return Updated, nil
}

// Finished reports whether nothing holds a deleted object any longer, so that
// the server removes it in place of storing it.
func Finished(o metav1.Object) bool {
	return o.GetDeletionTimestamp() != nil && len(o.GetFinalizers()) == 0 && graceOf(o) == 0
}

func checkPreconditions(o metav1.Object, p *metav1.Preconditions) error {
	var err error
	switch {
	case p == nil:
		return nil
	case p.UID != nil && *p.UID != o.GetUID():
		err = fmt.Errorf("the precondition names UID %s, and the object has %s", *p.UID, o.GetUID())
	case p.ResourceVersion != nil && *p.ResourceVersion != o.GetResourceVersion():
		err = fmt.Errorf("the precondition names version %s, and the object has %s", *p.ResourceVersion, o.GetResourceVersion())
	default:
		return nil
	}
	return conflict(o, err)
}

// losesVersion finds a fault of kube-apiserver 1.34. When a DELETE removes an
// object by taking its policy finalizer away, and starts or shortens no grace
// period, the server checks the object against an empty version and answers 409.
func losesVersion(o metav1.Object, traits Traits, options metav1.DeleteOptions) bool {
	graceful := traits.Graceful && (o.GetDeletionTimestamp() == nil || graceOf(o) > 0)
	if graceful || options.Preconditions == nil || options.Preconditions.ResourceVersion == nil {
		return false
	}
	next, differs := finalizersFor(o.GetFinalizers(), traits, options)
	return differs && len(next) == 0
}

func conflict(o metav1.Object, cause error) error {
	return apierrors.NewConflict(schema.GroupResource{Resource: "object"}, o.GetName(), cause)
}

func graceOf(o metav1.Object) int64 {
	if grace := o.GetDeletionGracePeriodSeconds(); grace != nil && o.GetDeletionTimestamp() != nil {
		return *grace
	}
	return 0
}

func (t Traits) grace(asked *int64) int64 {
	switch {
	case !t.Graceful || !t.Running:
		return 0
	case asked != nil:
		return *asked
	case t.DefaultGrace < 0:
		return 1
	}
	return t.DefaultGrace
}

func begin(o metav1.Object, grace int64, now time.Time) {
	setDeadline(o, now.Add(time.Duration(grace)*time.Second), grace)
	if generation := o.GetGeneration(); generation > 0 {
		o.SetGeneration(generation + 1)
	}
}

// shorten counts the new grace period from the first DELETE.
func shorten(o metav1.Object, grace int64, now time.Time) {
	deadline := o.GetDeletionTimestamp().Add(time.Duration(grace-graceOf(o)) * time.Second)
	if deadline.Before(now) {
		deadline, grace = now, min(grace, 1)
	}
	setDeadline(o, deadline, grace)
}

func setDeadline(o metav1.Object, deadline time.Time, grace int64) {
	o.SetDeletionTimestamp(ptr.To(metav1.NewTime(deadline.Truncate(time.Second))))
	o.SetDeletionGracePeriodSeconds(&grace)
}

// finalizersFor returns the finalizers that the request's policy calls for, and
// whether they differ from those the object has in more than their order.
func finalizersFor(have []string, traits Traits, options metav1.DeleteOptions) (next []string, differs bool) {
	wanted := policyFinalizer(have, traits, options)
	differs = wanted != "" && !slices.Contains(have, wanted)
	for _, f := range have {
		if isPolicyFinalizer(f) {
			differs = differs || f != wanted
		} else {
			next = append(next, f)
		}
	}
	if wanted != "" {
		next = append(next, wanted)
	}
	return next, differs
}

func isPolicyFinalizer(f string) bool {
	return f == metav1.FinalizerOrphanDependents || f == metav1.FinalizerDeleteDependents
}

func policyFinalizer(have []string, traits Traits, options metav1.DeleteOptions) string {
	if orphan := options.OrphanDependents; orphan != nil {
		if *orphan {
			return metav1.FinalizerOrphanDependents
		}
		return ""
	}
	if policy := options.PropagationPolicy; policy != nil {
		switch *policy {
		case metav1.DeletePropagationOrphan:
			return metav1.FinalizerOrphanDependents
		case metav1.DeletePropagationForeground:
			return metav1.FinalizerDeleteDependents
		default:
			return ""
		}
	}
	if i := slices.IndexFunc(have, isPolicyFinalizer); i >= 0 {
		return have[i]
	}
	if traits.OrphansByDefault {
		return metav1.FinalizerOrphanDependents
	}
	return ""
}
