// Package world is the steps and assertions that the end-to-end tests are written in.
package world

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/test/controlplane"
)

const (
	// Patience is how long a test waits for a condition. Only a failing test takes that long.
	Patience = 2 * time.Minute
	// Hold is a finalizer that no controller removes.
	Hold = "example.com/hold"

	pollInterval = 20 * time.Millisecond
)

// Plane is the control plane that Main started.
var Plane *controlplane.Plane

// Main runs a package's tests on a control plane of their own. Call it from TestMain.
func Main(m interface{ Run() int }) int { return run(m, controlplane.Start) }

// MainOn is Main with another program as etcd. Without it the tests are skipped, or fail if CI=true.
func MainOn(etcd string, m interface{ Run() int }) int {
	path, err := findProgram(etcd)
	if err != nil && !skipsNothing() {
		fmt.Println("skipped:", err)
		return 0
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return run(m, func() (*controlplane.Plane, error) { return controlplane.StartOn(path) })
}

func run(m interface{ Run() int }, start func() (*controlplane.Plane, error)) int {
	var err error
	Plane, err = start()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	code := m.Run()
	if err := Plane.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

// World is one test's namespace. Its methods fail the test on an error.
type World struct {
	T         *testing.T
	Client    dynamic.Interface
	Namespace string
}

var worlds atomic.Int64

// New makes a fresh namespace.
func New(t *testing.T) *World {
	t.Helper()
	client, err := dynamic.NewForConfig(Plane.Config)
	require.NoError(t, err)
	w := &World{T: t, Client: client, Namespace: fmt.Sprint("test-", worlds.Add(1))}
	w.CreateWith(Namespace, metav1.ObjectMeta{Name: w.Namespace})
	return w
}

// Kind is a resource and the least that one of its objects needs besides metadata.
type Kind struct {
	schema.GroupVersionResource
	Kind          string
	ClusterScoped bool
	Body          string // JSON members, as in `"spec": {}`
}

// The kinds that most tests use.
var (
	ConfigMap      = Kind{GroupVersionResource: core("configmaps"), Kind: "ConfigMap"}
	Secret         = Kind{GroupVersionResource: core("secrets"), Kind: "Secret"}
	ServiceAccount = Kind{GroupVersionResource: core("serviceaccounts"), Kind: "ServiceAccount"}
	Namespace      = Kind{GroupVersionResource: core("namespaces"), Kind: "Namespace", ClusterScoped: true}
	ClusterRole    = Kind{
		GroupVersionResource: schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "clusterroles"},
		Kind:                 "ClusterRole", ClusterScoped: true,
	}
	// BoundPod stays terminating until it is deleted with no grace, since there is no kubelet.
	BoundPod = Kind{
		GroupVersionResource: core("pods"), Kind: "Pod",
		Body: `"spec": {"nodeName": "node", "terminationGracePeriodSeconds": 300, "containers": [{"name": "c", "image": "none"}]}`,
	}
)

func core(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: resource}
}

// Object is an object as it was created.
type Object struct {
	*unstructured.Unstructured
	Of Kind
}

func (o Object) String() string { return o.Of.Kind + " " + o.GetName() }

// Ref is a reference to the object that does not block its deletion.
func (o Object) Ref() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Name: o.GetName(), UID: o.GetUID()}
}

// Blocking is a reference to the object with blockOwnerDeletion.
func (o Object) Blocking() metav1.OwnerReference {
	ref := o.Ref()
	ref.BlockOwnerDeletion = ptr.To(true)
	return ref
}

// Create makes an object. A cluster-scoped one gets the namespace as a prefix to its name.
func (w *World) Create(kind Kind, name string, owners ...metav1.OwnerReference) Object {
	w.T.Helper()
	return w.Held(kind, name, nil, owners...)
}

// Held is Create with finalizers.
func (w *World) Held(kind Kind, name string, finalizers []string, owners ...metav1.OwnerReference) Object {
	w.T.Helper()
	if kind.ClusterScoped {
		name = w.Namespace + "-" + name
	}
	return w.CreateWith(kind, metav1.ObjectMeta{Name: name, Finalizers: finalizers, OwnerReferences: owners})
}

// CreateWith makes an object with the given name, labels, annotations, finalizers and owners.
func (w *World) CreateWith(kind Kind, meta metav1.ObjectMeta) Object {
	w.T.Helper()
	body := kind.Body
	if body != "" {
		body = ", " + body
	}
	o := Object{&unstructured.Unstructured{}, kind}
	require.NoError(w.T, o.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q%s}`, kind.GroupVersion(), kind.Kind, body)))
	if !kind.ClusterScoped {
		o.SetNamespace(w.Namespace)
	}
	o.SetName(meta.Name)
	o.SetLabels(meta.Labels)
	o.SetAnnotations(meta.Annotations)
	o.SetFinalizers(meta.Finalizers)
	o.SetOwnerReferences(meta.OwnerReferences)
	created, err := w.API(o).Create(w.T.Context(), o.Unstructured, metav1.CreateOptions{})
	require.NoError(w.T, err)
	return Object{created, kind}
}

// API is the client for the object's resource and namespace.
func (w *World) API(o Object) dynamic.ResourceInterface {
	return w.Client.Resource(o.Of.GroupVersionResource).Namespace(o.GetNamespace())
}

// Get returns the object as it is now, or nil if it is gone.
func (w *World) Get(o Object) *unstructured.Unstructured {
	w.T.Helper()
	now, err := w.API(o).Get(w.T.Context(), o.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && now.GetUID() != o.GetUID() {
		return nil
	}
	require.NoError(w.T, err)
	return now
}

// Edit changes an object that must exist.
func (w *World) Edit(o Object, edit func(*unstructured.Unstructured)) {
	w.T.Helper()
	require.NoError(w.T, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		now := w.Get(o)
		require.NotNil(w.T, now, "%s is gone", o)
		edit(now)
		_, err := w.API(o).Update(w.T.Context(), now, metav1.UpdateOptions{})
		return err
	}))
}

// Release removes the Hold finalizer.
func (w *World) Release(o Object) {
	w.T.Helper()
	w.Edit(o, func(u *unstructured.Unstructured) {
		u.SetFinalizers(slices.DeleteFunc(u.GetFinalizers(), func(f string) bool { return f == Hold }))
	})
}

// Delete sends one DELETE.
func (w *World) Delete(o Object, policy metav1.DeletionPropagation) {
	w.T.Helper()
	require.NoError(w.T, w.API(o).Delete(w.T.Context(), o.GetName(), metav1.DeleteOptions{PropagationPolicy: &policy}))
}

// Await polls on the test's own goroutine, so that the condition may fail the test.
func (w *World) Await(what string, condition func() bool) {
	w.T.Helper()
	timeout, poll := time.After(Patience), time.Tick(pollInterval)
	for !condition() {
		select {
		case <-poll:
		case <-timeout:
			w.T.Fatalf("not within %s: %s", Patience, what)
		}
	}
}

// AwaitGone waits until each object is gone.
func (w *World) AwaitGone(objects ...Object) {
	w.T.Helper()
	for _, o := range objects {
		w.Await(o.String()+" is gone", func() bool { return w.Get(o) == nil })
	}
}

// AwaitTerminating waits until each object is marked for deletion, and fails if one is gone.
func (w *World) AwaitTerminating(objects ...Object) {
	w.T.Helper()
	for _, o := range objects {
		w.Await(o.String()+" is terminating", func() bool {
			now := w.Get(o)
			require.NotNil(w.T, now, "%s went too early", o)
			return now.GetDeletionTimestamp() != nil
		})
	}
}

// AwaitOwners waits until the object has exactly these owners, and fails if it is gone.
func (w *World) AwaitOwners(o Object, owners ...Object) {
	w.T.Helper()
	var wanted []types.UID
	for _, owner := range owners {
		wanted = append(wanted, owner.GetUID())
	}
	w.Await(fmt.Sprintf("%s is owned by %v", o, owners), func() bool {
		now := w.Get(o)
		require.NotNil(w.T, now, "%s was deleted", o)
		return slices.EqualFunc(now.GetOwnerReferences(), wanted,
			func(r metav1.OwnerReference, uid types.UID) bool { return r.UID == uid })
	})
}

// AssertAlive checks that nobody has deleted the objects.
func (w *World) AssertAlive(objects ...Object) {
	w.T.Helper()
	for _, o := range objects {
		now := w.Get(o)
		assert.True(w.T, now != nil && now.GetDeletionTimestamp() == nil, "%s was deleted", o)
	}
}
