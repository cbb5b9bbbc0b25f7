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
func (t *Tracker) Get(gvr schema.GroupVersionResource, ns, name string, _ ...metav1.GetOptions) (runtime.Object, error) {
	defer t.lock()()
	if o := t.Written(); o != nil {
		return decode(t.scheme, o)
	}
	o, err := t.Server.get(keyFor(gvr, ns, name))
	if err != nil {
		return nil, err
	}
	return decode(t.scheme, o)
}

// List returns copies in the order of their namespaces and names.
func (t *Tracker) List(gvr schema.GroupVersionResource, kind schema.GroupVersionKind, ns string,
	opts ...metav1.ListOptions) (runtime.Object, error) {
	chosen, err := newSelection(keyFor(gvr, ns, ""), first(opts))
	if err != nil {
		return nil, err
	}
	defer t.lock()()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	list.SetResourceVersion(strconv.FormatUint(t.Server.revision, 10))
	for _, k := range t.Server.selected(chosen) {
		list.Items = append(list.Items, *t.Server.objects[k])
	}
	return decode(t.scheme, list)
}

// Delete follows the options as the server does.
func (t *Tracker) Delete(gvr schema.GroupVersionResource, ns, name string, opts ...metav1.DeleteOptions) error {
	return t.Do(func(*Tracker) error { return t.Server.delete(keyFor(gvr, ns, name), first(opts)) })
}

// DeleteCollection deletes what the selectors match.
func (t *Tracker) DeleteCollection(gvr schema.GroupVersionResource, ns string, opts metav1.DeleteOptions,
	list metav1.ListOptions) error {
	return t.Do(func(*Tracker) error { return t.Server.deleteCollection(keyFor(gvr, ns, ""), opts, list) })
}

// Finalize removes all the finalizers of an object.
func (t *Tracker) Finalize(gvr schema.GroupVersionResource, ns, name string) error {
	return t.Do(func(*Tracker) error {
		k := keyFor(gvr, ns, name)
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
func (t *Tracker) Create(gvr schema.GroupVersionResource, o runtime.Object, ns string, opts ...metav1.CreateOptions) error {
	return t.write(gvr, o, ns, write{mayCreate: true, manager: first(opts).FieldManager, dryRun: first(opts).DryRun})
}

// Update removes a terminating object along with its last finalizer.
func (t *Tracker) Update(gvr schema.GroupVersionResource, o runtime.Object, ns string, opts ...metav1.UpdateOptions) error {
	return t.write(gvr, o, ns, write{mayReplace: true, manager: first(opts).FieldManager, dryRun: first(opts).DryRun})
}

// Patch takes the patched object.
func (t *Tracker) Patch(gvr schema.GroupVersionResource, o runtime.Object, ns string, opts ...metav1.PatchOptions) error {
	return t.write(gvr, o, ns, write{mayReplace: true, manager: first(opts).FieldManager, dryRun: first(opts).DryRun})
}

// Apply is server-side apply.
func (t *Tracker) Apply(gvr schema.GroupVersionResource, o runtime.Object, ns string, opts ...metav1.PatchOptions) error {
	given := first(opts)
	return t.write(gvr, o, ns, write{
		mayCreate: true, mayReplace: true, apply: true, force: given.Force != nil && *given.Force,
		manager: given.FieldManager, dryRun: given.DryRun,
	})
}
