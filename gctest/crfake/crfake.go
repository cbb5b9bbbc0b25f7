// Package crfake gives controller-runtime's fake client the deletion rules and
// the cascades of a cluster. See [gctest.Fake] for what they are.
package crfake

import (
	"reflect"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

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
// tracker, so the builder must have neither one nor type converters.
// Its interceptors see your requests, and not those of a cascade.
func Build(t testing.TB, builder *fake.ClientBuilder) *Client {
	t.Helper()
	interceptors, store := takeInterceptors(builder), &tracker{}
	plain := builder.WithObjectTracker(store).Build()
	if _, wrapped := plain.(interface{ Unwrap() client.WithWatch }); wrapped {
		t.Fatal("crfake: this version of controller-runtime hides the builder's interceptors: " +
			"pass them to interceptor.NewClient(crfake.Build(t, builder), funcs)")
	}
	f := gctest.NewFake(t, plain.Scheme(), store.seeds...)
	store.Tracker = f.Clientset.Tracker().(*fakeserver.Tracker).Server.Tracker(plain.Scheme())
	store.Versioned = true
	c := requests{store.Tracker, store}.intercept(plain)
	if interceptors != nil {
		c = interceptor.NewClient(c, *interceptors)
	}
	return &Client{WithWatch: c, Cluster: f.Cluster}
}

// takeInterceptors removes them from the builder, which has no method for that.
// It would put them under ours, where they would see no deletion.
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
