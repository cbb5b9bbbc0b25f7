package crfake

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/gctest/internal/fakeserver"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// tracker is what the plain fake client stores its objects in.
type tracker struct {
	*fakeserver.Tracker
	hints
	seeds []runtime.Object
}

// hints are what the plain client does not pass on about the present request.
type hints struct {
	// hideDeletion keeps the plain client from its own rules for a terminating object.
	// By those, it removes one when an apply names no finalizer, whoever else has one.
	hideDeletion bool
	// rewrite hides the deletion only of a Pod in its grace period, which the plain client would remove on any write.
	rewrite     bool
	subresource bool
	selectors   metav1.ListOptions // of a watch
}

// Add is called only while the client is built, when its scheme cannot be read yet.
func (t *tracker) Add(o runtime.Object) error {
	if err := managedfields.ValidateManagedFields(o.(metav1.Object).GetManagedFields()); err != nil && hasApply() {
		return fmt.Errorf("invalid managedFields: %w", err)
	}
	t.seeds = append(t.seeds, o)
	return nil
}

func (t *tracker) Get(gvr schema.GroupVersionResource, ns, name string, _ ...metav1.GetOptions) (runtime.Object, error) {
	o, err := t.Tracker.Get(gvr, ns, name)
	if err != nil || t.Written() != nil {
		return o, err
	}
	if stored := o.(metav1.Object); t.hideDeletion || t.rewrite && inGracePeriod(stored) {
		stored.SetDeletionTimestamp(nil)
	}
	return o, nil
}

func inGracePeriod(o metav1.Object) bool { return ptr.Deref(o.GetDeletionGracePeriodSeconds(), 0) > 0 }

func (t *tracker) Watch(gvr schema.GroupVersionResource, ns string, _ ...metav1.ListOptions) (watch.Interface, error) {
	return t.WatchChanges(gvr, ns, t.selectors)
}

func (t *tracker) Create(gvr schema.GroupVersionResource, o runtime.Object, ns string, opts ...metav1.CreateOptions) error {
	defer t.returnManagedFields(o)
	return t.Tracker.Create(gvr, o, ns, opts...)
}

func (t *tracker) Update(gvr schema.GroupVersionResource, o runtime.Object, ns string, opts ...metav1.UpdateOptions) error {
	defer t.returnManagedFields(o)
	return t.Tracker.Update(gvr, o, ns, opts...)
}

// returnManagedFields does as client-go's tracker. The plain client clears them unless its builder asks for them.
func (t *tracker) returnManagedFields(o runtime.Object) {
	if stored := t.Written(); stored != nil {
		o.(metav1.Object).SetManagedFields(stored.GetManagedFields())
	}
}

// Delete is how the plain client passes on an update that removes the last
// finalizer. Real deletions never reach it, since it would drop their options.
func (t *tracker) Delete(gvr schema.GroupVersionResource, ns, name string, _ ...metav1.DeleteOptions) error {
	return t.Finalize(gvr, ns, name)
}

// Apply gets the whole stored object for an apply of the status. Its manager
// must not come to share the others' finalizers and references, or they could never remove them.
func (t *tracker) Apply(gvr schema.GroupVersionResource, o runtime.Object, ns string, opts ...metav1.PatchOptions) error {
	if t.subresource {
		o = o.DeepCopyObject()
		given := o.(metav1.Object)
		if stored, err := t.Tracker.Get(gvr, ns, given.GetName()); err == nil {
			if err := keepOwn(given, stored.(metav1.Object).GetManagedFields(), opts[0].FieldManager); err != nil {
				return err
			}
		}
	}
	return t.Tracker.Apply(gvr, o, ns, opts...)
}

// keepOwn leaves an object only the finalizers and references that the manager has applied.
func keepOwn(o metav1.Object, entries []metav1.ManagedFieldsEntry, manager string) error {
	var own struct {
		Metadata struct {
			Finalizers map[string]any `json:"f:finalizers"`
			Owners     map[string]any `json:"f:ownerReferences"`
		} `json:"f:metadata"`
	}
	for _, entry := range entries {
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply {
			if err := json.Unmarshal(annotations.FieldsJSON(entry), &own); err != nil {
				return err
			}
		}
	}
	o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), func(f string) bool {
		return own.Metadata.Finalizers[fmt.Sprintf("v:%q", f)] == nil
	}))
	o.SetOwnerReferences(slices.DeleteFunc(o.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return own.Metadata.Owners[fmt.Sprintf(`k:{"uid":%q}`, ref.UID)] == nil
	}))
	return nil
}
