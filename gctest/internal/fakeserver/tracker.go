package fakeserver

import (
	"cmp"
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
	request *request // within Do
}

// Tracker gives objects in the scheme's Go types, and other kinds as unstructured.
func (s *Server) Tracker(scheme *runtime.Scheme) *Tracker { return &Tracker{Server: s, scheme: scheme} }

// A request holds the server's lock from start to end.
type request struct {
	written *object
}

// Do runs the calls that make up one request, and then the cascade. Nothing else
// comes between them. They must use the tracker that they are given.
func (t *Tracker) Do(calls func(*Tracker) error) error {
	if t.request != nil {
		return calls(t)
	}
	defer t.lock()()
	within := *t
	within.request = &request{}
	err := calls(&within)
	return cmp.Or(err, t.Server.collect()) // some may be deleted in spite of an error
}

// Written is the object that the present request has created or updated, or nil. Do not change it.
func (t *Tracker) Written() *unstructured.Unstructured {
	if t.request == nil {
		return nil
	}
	return t.request.written
}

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

// Get returns a copy of an object. After a request's write, it gives what was
// written: the fake clients read their answer back, and it may not be stored.
func (t *Tracker) Get(resource schema.GroupVersionResource, namespace, name string, _ ...metav1.GetOptions) (runtime.Object, error) {
	defer t.lock()()
	if o := t.Written(); o != nil {
		return decode(t.scheme, o)
	}
	o, err := t.Server.get(keyFor(resource, namespace, name))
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
	for _, k := range t.Server.find(keyFor(resource, namespace, "").holds) {
		list.Items = append(list.Items, *t.Server.objects[k])
	}
	return decode(t.scheme, list)
}

// Delete follows the options as the server does.
func (t *Tracker) Delete(resource schema.GroupVersionResource, namespace, name string, options ...metav1.DeleteOptions) error {
	return t.Do(func(*Tracker) error { return t.Server.delete(keyFor(resource, namespace, name), first(options)) })
}

// DeleteCollection deletes what the selectors match.
func (t *Tracker) DeleteCollection(resource schema.GroupVersionResource, namespace string, options metav1.DeleteOptions, list metav1.ListOptions) error {
	return t.Do(func(*Tracker) error { return t.Server.deleteCollection(keyFor(resource, namespace, ""), options, list) })
}

// Finalize removes all the finalizers of an object.
func (t *Tracker) Finalize(resource schema.GroupVersionResource, namespace, name string) error {
	return t.Do(func(*Tracker) error {
		k := keyFor(resource, namespace, name)
		o, err := t.Server.get(k)
		if err != nil {
			return err
		}
		o = o.DeepCopy()
		o.SetFinalizers(nil)
		t.Server.commit(k, o)
		return nil
	})
}

// Create gives the stored object a UID, unless it brings one that was never used.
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
