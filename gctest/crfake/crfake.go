// Package crfake gives controller-runtime's fake client the deletion rules and
// the cascades of a cluster. See [gctest.Fake] for what they are.
package crfake

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/gctest/internal/fakeserver"
	"github.com/cascadegc/cascadegc/graph"
)

// Client is a fake client whose deletions cascade. It is safe for concurrent use.
type Client struct {
	client.WithWatch
	// Cluster loads trees into the client's store, and pauses its cascades.
	Cluster *gctest.Cluster

	plain client.WithWatch
	fake  *gctest.Fake
}

// SkipGracePeriods is [gctest.Fake.SkipGracePeriods].
func (c *Client) SkipGracePeriods() { c.fake.SkipGracePeriods() }

// Enable is [gctest.Fake.Enable].
func (c *Client) Enable(features graph.Features) { c.fake.Enable(features) }

// AddIndex is [fake.AddIndex], which before controller-runtime 0.25 takes no client but the plain one.
func (c *Client) AddIndex(o runtime.Object, field string, extract client.IndexerFunc) error {
	return fake.AddIndex(c.plain, o, field, extract)
}

// Unwrap lets [fake.AddIndex] find the fake client underneath.
func (c *Client) Unwrap() client.WithWatch { return c.WithWatch }

// Build takes the place of the builder's own Build. It supplies the object
// tracker, so the builder must have neither one nor type converters.
// Its interceptors see your requests, and not those of a cascade.
func Build(t testing.TB, builder *fake.ClientBuilder) *Client {
	t.Helper()
	interceptors, store := takeInterceptors(builder), &tracker{}
	plain := builder.WithObjectTracker(store).Build()
	if isIntercepted(plain) {
		t.Fatal("crfake: cannot find the builder's interceptors in this version of controller-runtime: " +
			"pass them to interceptor.NewClient(crfake.Build(t, builder), funcs)")
	}
	f := gctest.NewFake(t, plain.Scheme(), store.seeds...)
	store.Tracker = f.Clientset.Tracker().(*fakeserver.Tracker).Server.Tracker(plain.Scheme())
	store.Versioned, store.Server.Unmanaged = true, !hasApply()
	c := requests{store.Tracker, store}.intercept(plain)
	if interceptors != nil {
		c = interceptor.NewClient(c, *interceptors)
		builder.WithInterceptorFuncs(*interceptors) // before 0.22, a builder can be used again
	}
	return &Client{WithWatch: c, Cluster: f.Cluster, plain: plain, fake: f}
}

func isIntercepted(c client.WithWatch) bool {
	return reflect.TypeOf(c) == reflect.TypeOf(interceptor.NewClient(c, interceptor.Funcs{}))
}

// takeInterceptors removes them from the builder, which would put them under ours, where they would see no deletion.
// The builder has no method for that, so this is the one private field that is touched. It is found by
// its type, and Build fails if a version keeps the interceptors in another way.
func takeInterceptors(builder *fake.ClientBuilder) (taken *interceptor.Funcs) {
	fields := reflect.ValueOf(builder).Elem()
	for i := range fields.NumField() {
		if value := fields.Field(i); value.Type() == reflect.TypeOf(taken) {
			slot := (**interceptor.Funcs)(value.Addr().UnsafePointer())
			taken, *slot = *slot, nil
		}
	}
	return taken
}
