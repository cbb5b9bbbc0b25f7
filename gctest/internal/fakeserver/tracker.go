package fakeserver

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Tracker is a server as client-go's ObjectTracker. It is safe for concurrent use.
type Tracker struct {
	Server *Server
	// Versioned says that the caller checks and raises resource versions itself.
	// Set it before the first use.
	Versioned bool

	scheme  *runtime.Scheme
	request *request // while it serves one action of a fake client
}

// Tracker gives objects in the scheme's Go types, and other kinds as unstructured.
func (s *Server) Tracker(scheme *runtime.Scheme) *Tracker { return &Tracker{Server: s, scheme: scheme} }

func (t *Tracker) lock() (unlock func()) {
	if t.request != nil {
		return func() {}
	}
	t.Server.mu.Lock()
	return t.Server.mu.Unlock
}

func first[T any](options []T) (chosen T) {
	if len(options) > 0 {
		chosen = options[0]
	}
	return chosen
}

// IsWatchListSemanticsUnSupported tells reflectors to list before they watch.
func (t *Tracker) IsWatchListSemanticsUnSupported() bool { return true }

// Add is [Server.Seed].
func (t *Tracker) Add(o runtime.Object) error { return t.Server.Seed(o) }

// Get returns a copy of an object.
func (t *Tracker) Get(resource schema.GroupVersionResource, namespace, name string, _ ...metav1.GetOptions) (runtime.Object, error) {
	defer t.lock()()
	o, err := t.Server.get(key{resource, namespace, name})
	if err != nil {
		return nil, err
	}
	return decode(t.scheme, o)
}

// List returns copies in the order of their namespaces and names.
func (t *Tracker) List(resource schema.GroupVersionResource, kind schema.GroupVersionKind, namespace string, _ ...metav1.ListOptions) (runtime.Object, error) {
	defer t.lock()()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	list.SetResourceVersion(strconv.FormatUint(t.Server.revision, 10))
	for _, k := range t.Server.find(func(k key) bool { return k.in(resource, namespace) }) {
		list.Items = append(list.Items, *t.Server.objects[k])
	}
	return decode(t.scheme, list)
}

// Delete finishes the cascade before it returns.
func (t *Tracker) Delete(resource schema.GroupVersionResource, namespace, name string, options ...metav1.DeleteOptions) error {
	defer t.lock()()
	if err := t.Server.delete(key{resource, namespace, name}, first(options)); err != nil {
		return err
	}
	return t.Server.collect()
}

// DeleteCollection deletes what the selectors match.
func (t *Tracker) DeleteCollection(resource schema.GroupVersionResource, namespace string, options metav1.DeleteOptions, list metav1.ListOptions) error {
	defer t.lock()()
	err := t.Server.deleteCollection(resource, namespace, options, list)
	if failed := t.Server.collect(); err == nil { // some may be deleted in spite of an error
		err = failed
	}
	return err
}

// Finalize removes all the finalizers of an object.
func (t *Tracker) Finalize(resource schema.GroupVersionResource, namespace, name string) error {
	defer t.lock()()
	k := key{resource, namespace, name}
	o, err := t.Server.get(k)
	if err != nil {
		return err
	}
	o = o.DeepCopy()
	o.SetFinalizers(nil)
	t.Server.commit(k, o)
	return t.Server.collect()
}

// Create gives the stored object a UID if it has none.
func (t *Tracker) Create(resource schema.GroupVersionResource, o runtime.Object, namespace string, options ...metav1.CreateOptions) error {
	return t.write(resource, o, namespace, write{mayCreate: true, manager: first(options).FieldManager, dryRun: first(options).DryRun})
}

// Update removes a terminating object along with its last finalizer.
func (t *Tracker) Update(resource schema.GroupVersionResource, o runtime.Object, namespace string, options ...metav1.UpdateOptions) error {
	return t.write(resource, o, namespace, write{mayReplace: true, manager: first(options).FieldManager, dryRun: first(options).DryRun})
}

// Patch takes the patched object.
func (t *Tracker) Patch(resource schema.GroupVersionResource, o runtime.Object, namespace string, options ...metav1.PatchOptions) error {
	return t.write(resource, o, namespace, write{mayReplace: true, manager: first(options).FieldManager, dryRun: first(options).DryRun})
}

// Apply is server-side apply.
func (t *Tracker) Apply(resource schema.GroupVersionResource, o runtime.Object, namespace string, options ...metav1.PatchOptions) error {
	given := first(options)
	return t.write(resource, o, namespace, write{
		mayCreate: true, mayReplace: true, apply: true, force: given.Force != nil && *given.Force, manager: given.FieldManager, dryRun: given.DryRun,
	})
}
