//go:build go1.25

// Package memtest sets up an in-memory cluster for tests that run under
// testing/synctest, and puts chosen faults between it and its client.
package memtest

import (
	"context"
	"log/slog"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

// The kinds that New serves, beside Namespace.
var (
	Widget = memcluster.NamespacedKind("example.com/v1", "Widget")
	Gadget = memcluster.NamespacedKind("parts.example.com/v1", "Gadget")
	Pod    = memcluster.NamespacedKind("v1", "Pod")
	// An APIService makes its group an aggregated one.
	APIService = memcluster.Kind{Resource: kube.APIServices}
)

// Cluster fails the test when one of its own methods fails.
type Cluster struct {
	*memcluster.Cluster
	t          *testing.T
	replyDelay atomic.Int64
	denied     atomic.Bool

	mu        sync.Mutex
	requests  []Request
	intercept func(context.Context, Request) error
	lags      map[schema.GroupKind]chan struct{}
}

// New returns an empty cluster.
func New(t *testing.T) *Cluster {
	cluster := memcluster.New(Widget, Gadget, Pod, APIService, memcluster.Namespace)
	return &Cluster{Cluster: cluster, t: t, lags: map[schema.GroupKind]chan struct{}{}}
}

// Meta names an object, in the namespace "shop" unless it is given as "namespace/name". Each reference blocks.
func Meta(kind memcluster.Kind, name string, owners ...graph.Object) metav1.ObjectMeta {
	namespace, name := path.Split(name)
	meta := metav1.ObjectMeta{Namespace: strings.TrimSuffix(namespace, "/"), Name: name}
	if namespace == "" && kind.Namespaced {
		meta.Namespace = "shop"
	}
	for _, owner := range owners {
		meta.OwnerReferences = append(meta.OwnerReferences, metav1.OwnerReference{
			APIVersion: owner.Kind.WithVersion("v1").GroupVersion().String(),
			Kind:       owner.Kind.Kind, Name: owner.Name, UID: owner.UID, BlockOwnerDeletion: ptr.To(true),
		})
	}
	return meta
}

// Make creates the object that Meta describes.
func (c *Cluster) Make(kind memcluster.Kind, name string, owners ...graph.Object) graph.Object {
	c.t.Helper()
	return c.Put(kind, Meta(kind, name, owners...))
}

// Put creates an object.
func (c *Cluster) Put(kind memcluster.Kind, meta metav1.ObjectMeta) graph.Object {
	c.t.Helper()
	o, err := c.Create(kind.GroupKind(), meta)
	require.NoError(c.t, err)
	return o
}

// Remove sends a DELETE.
func (c *Cluster) Remove(o graph.Object, policy metav1.DeletionPropagation) {
	c.t.Helper()
	require.NoError(c.t, c.Delete(o.Identity, metav1.DeleteOptions{PropagationPolicy: &policy}))
}

// SetFinalizers replaces an object's finalizers.
func (c *Cluster) SetFinalizers(o graph.Object, finalizers ...string) {
	c.t.Helper()
	require.NoError(c.t, c.Update(o.Identity, func(meta *metav1.ObjectMeta) { meta.Finalizers = finalizers }))
}

// Annotate sets an annotation.
func (c *Cluster) Annotate(o graph.Object, key, value string) {
	c.t.Helper()
	require.NoError(c.t, c.Update(o.Identity, func(meta *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(meta, key, value) }))
}

// RecordDeletion marks an object as `gc delete` and `gc stop` do.
func (c *Cluster) RecordDeletion(o graph.Object, d annotations.Deletion) {
	c.t.Helper()
	d.UID = o.UID
	text, err := d.Encode()
	require.NoError(c.t, err)
	c.Annotate(o, annotations.DeletionKey, text)
}

// Left names those of the objects that exist, once all goroutines rest.
func (c *Cluster) Left(objects ...graph.Object) (names []string) {
	synctest.Wait()
	for _, o := range objects {
		if _, exists := c.Get(o.Identity); exists {
			names = append(names, o.Name)
		}
	}
	return names
}

// Logger writes to the test's output.
func (c *Cluster) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(c.t.Output(), nil)) }

// Go calls run until stop is called or the test ends, and returns once all goroutines rest.
func (c *Cluster) Go(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	result := make(chan error, 1)
	go func() { result <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(c.t, <-result)
	})
	c.t.Cleanup(stop)
	synctest.Wait()
	return stop
}

// Pass moves the bubble's clock on, and returns once all goroutines rest.
func Pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}
