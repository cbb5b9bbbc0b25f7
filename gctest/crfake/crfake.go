// Package crfake gives controller-runtime's fake client the deletion rules and
// the cascades of a cluster. See [gctest.Fake] for what they are.
package crfake

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/gctest/internal/fakeserver"
)

// Client is a fake client whose deletions cascade. It is safe for concurrent use.
type Client struct {
	client.WithWatch
	// Cluster loads trees into the client's store.
	Cluster *gctest.Cluster
}

// Unwrap lets [fake.AddIndex] find the fake client underneath.
func (c *Client) Unwrap() client.WithWatch { return c.WithWatch }

// Build takes the place of the builder's own Build. It supplies the object
// tracker, so the builder must have neither one nor type converters. To inject
// errors, wrap the result with interceptor.NewClient.
func Build(t testing.TB, builder *fake.ClientBuilder) *Client {
	t.Helper()
	store := &tracker{}
	plain := builder.WithObjectTracker(store).Build()
	if _, wrapped := plain.(interface{ Unwrap() client.WithWatch }); wrapped {
		t.Fatal("crfake: the builder's interceptors would not see deletions: pass them to interceptor.NewClient(crfake.Build(t, builder), funcs)")
	}
	f := gctest.NewFake(t, plain.Scheme(), store.seeds...)
	store.Tracker = f.Clientset.Tracker().(*fakeserver.Tracker).Server.Tracker(plain.Scheme())
	store.Versioned = true
	return &Client{WithWatch: (&writer{store: store.Tracker}).intercept(plain), Cluster: f.Cluster}
}

// tracker is what the plain fake client stores its objects in.
type tracker struct {
	*fakeserver.Tracker
	seeds []runtime.Object
}

// Add is called only while the client is built, when its scheme cannot be read yet.
func (t *tracker) Add(o runtime.Object) error {
	t.seeds = append(t.seeds, o)
	return nil
}

// Delete is how the plain client passes on an update that removes the last
// finalizer. Real deletions never reach it, since it would drop their options.
func (t *tracker) Delete(resource schema.GroupVersionResource, namespace, name string, _ ...metav1.DeleteOptions) error {
	return t.Finalize(resource, namespace, name)
}
