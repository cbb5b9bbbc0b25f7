package gctest

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/cascadegc/cascadegc/gctest/internal/fakeserver"
)

type dynamicClient struct {
	*dynamicfake.FakeDynamicClient
	tracker *fakeserver.Tracker
}

func newDynamicClient(server *fakeserver.Server) *dynamicClient {
	c := &dynamicClient{dynamicfake.NewSimpleDynamicClient(runtime.NewScheme()), server.Tracker(runtime.NewScheme())}
	c.tracker.Serve(c)
	return c
}

// Tracker gives the store that is in use.
func (c *dynamicClient) Tracker() clienttesting.ObjectTracker { return c.tracker }

func (c *dynamicClient) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return dynamicResource{client: c, resource: resource}
}

// dynamicResource makes up for two faults of client-go's fake. That panics on a list of any resource that it
// was not told of at its start, and in 0.33 it drops the options of a write, the policy of a DELETE among them.
type dynamicResource struct {
	client    *dynamicClient
	resource  schema.GroupVersionResource
	namespace string
}

type writeOptions struct {
	create metav1.CreateOptions
	update metav1.UpdateOptions
	patch  metav1.PatchOptions
	delete metav1.DeleteOptions
}

func (o writeOptions) addTo(action clienttesting.Action) clienttesting.Action {
	switch a := action.(type) {
	case clienttesting.CreateActionImpl:
		a.CreateOptions = o.create
		return a
	case clienttesting.UpdateActionImpl:
		a.UpdateOptions = o.update
		return a
	case clienttesting.PatchActionImpl:
		a.PatchOptions = o.patch
		return a
	case clienttesting.DeleteActionImpl:
		a.DeleteOptions = o.delete
		return a
	case clienttesting.DeleteCollectionActionImpl:
		a.DeleteOptions = o.delete
		return a
	}
	return action
}

// with makes a client for one request, which passes its action on with the options.
func (r dynamicResource) with(options writeOptions) dynamic.ResourceInterface {
	listKinds := map[schema.GroupVersionResource]string{r.resource: r.client.tracker.Server.KindOf(r.resource) + "List"}
	front := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), listKinds)
	front.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		o, err := r.client.Invokes(options.addTo(action), nil)
		return true, o, err
	})
	front.PrependWatchReactor("*", func(action clienttesting.Action) (bool, watch.Interface, error) {
		w, err := r.client.InvokesWatch(action)
		return true, w, err
	})
	return front.Resource(r.resource).Namespace(r.namespace)
}

func (r dynamicResource) Namespace(namespace string) dynamic.ResourceInterface {
	r.namespace = namespace
	return r
}

func (r dynamicResource) Get(ctx context.Context, name string, options metav1.GetOptions,
	subresources ...string) (*unstructured.Unstructured, error) {
	return r.with(writeOptions{}).Get(ctx, name, options, subresources...)
}

func (r dynamicResource) List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return r.with(writeOptions{}).List(ctx, options)
}

func (r dynamicResource) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return r.with(writeOptions{}).Watch(ctx, options)
}

func (r dynamicResource) Create(ctx context.Context, o *unstructured.Unstructured, options metav1.CreateOptions,
	subresources ...string) (*unstructured.Unstructured, error) {
	return r.with(writeOptions{create: options}).Create(ctx, o, options, subresources...)
}

func (r dynamicResource) Update(ctx context.Context, o *unstructured.Unstructured, options metav1.UpdateOptions,
	subresources ...string) (*unstructured.Unstructured, error) {
	return r.with(writeOptions{update: options}).Update(ctx, o, options, subresources...)
}

func (r dynamicResource) UpdateStatus(ctx context.Context, o *unstructured.Unstructured,
	options metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	return r.with(writeOptions{update: options}).UpdateStatus(ctx, o, options)
}

func (r dynamicResource) Patch(ctx context.Context, name string, patchType types.PatchType, patch []byte,
	options metav1.PatchOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return r.with(writeOptions{patch: options}).Patch(ctx, name, patchType, patch, options, subresources...)
}

func (r dynamicResource) Apply(ctx context.Context, name string, o *unstructured.Unstructured, options metav1.ApplyOptions,
	subresources ...string) (*unstructured.Unstructured, error) {
	return r.with(writeOptions{patch: options.ToPatchOptions()}).Apply(ctx, name, o, options, subresources...)
}

func (r dynamicResource) ApplyStatus(ctx context.Context, name string, o *unstructured.Unstructured,
	options metav1.ApplyOptions) (*unstructured.Unstructured, error) {
	return r.Apply(ctx, name, o, options, "status")
}

func (r dynamicResource) Delete(ctx context.Context, name string, options metav1.DeleteOptions, subresources ...string) error {
	return r.with(writeOptions{delete: options}).Delete(ctx, name, options, subresources...)
}

func (r dynamicResource) DeleteCollection(ctx context.Context, options metav1.DeleteOptions, list metav1.ListOptions) error {
	return r.with(writeOptions{delete: options}).DeleteCollection(ctx, options, list)
}
