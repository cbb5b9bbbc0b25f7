package crfake

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/cascadegc/cascadegc/gctest/internal/fakeserver"
)

// writer sends deletions straight to the store. It lets one write through at
// a time, or a cascade could fall between an update's version check and its write.
type writer struct {
	mu    sync.Mutex
	store *fakeserver.Tracker
}

func (w *writer) lock() (unlock func()) {
	w.mu.Lock()
	return w.mu.Unlock
}

func (w *writer) intercept(plain client.WithWatch) client.WithWatch {
	return interceptor.NewClient(plain, interceptor.Funcs{
		Create: w.create, Delete: w.delete, DeleteAllOf: w.deleteAllOf, SubResourceCreate: w.createSubresource,
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
			defer w.lock()()
			return c.Update(ctx, o, options...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			defer w.lock()()
			return c.Patch(ctx, o, patch, options...)
		},
		Apply: func(ctx context.Context, c client.WithWatch, o runtime.ApplyConfiguration, options ...client.ApplyOption) error {
			defer w.lock()()
			return c.Apply(ctx, o, options...)
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, o client.Object, options ...client.SubResourceUpdateOption) error {
			defer w.lock()()
			return c.SubResource(name).Update(ctx, o, options...)
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, o client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
			defer w.lock()()
			return c.SubResource(name).Patch(ctx, o, patch, options...)
		},
		SubResourceApply: func(ctx context.Context, c client.Client, name string, o runtime.ApplyConfiguration, options ...client.SubResourceApplyOption) error {
			defer w.lock()()
			return c.SubResource(name).Apply(ctx, o, options...)
		},
	})
}

// create sets the UID beforehand, since the plain client does not read its object back.
func (w *writer) create(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
	defer w.lock()()
	given := o.GetUID()
	if given == "" {
		o.SetUID(w.store.Server.NewUID())
	}
	err := c.Create(ctx, o, options...)
	if err != nil {
		o.SetUID(given)
	}
	return err
}

func (w *writer) delete(_ context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
	defer w.lock()()
	resource, err := resourceOf(c, o)
	if err != nil {
		return err
	}
	return w.store.Delete(resource, o.GetNamespace(), o.GetName(), *new(client.DeleteOptions).ApplyOptions(options).AsDeleteOptions())
}

func (w *writer) deleteAllOf(_ context.Context, c client.WithWatch, o client.Object, options ...client.DeleteAllOfOption) error {
	defer w.lock()()
	resource, err := resourceOf(c, o)
	if err != nil {
		return err
	}
	all := new(client.DeleteAllOfOptions).ApplyOptions(options)
	return w.store.DeleteCollection(resource, all.Namespace, *all.AsDeleteOptions(), *all.AsListOptions())
}

func (w *writer) createSubresource(ctx context.Context, c client.Client, name string, o, body client.Object, options ...client.SubResourceCreateOption) error {
	defer w.lock()()
	_, isPod := o.(*corev1.Pod)
	if _, deletion, evicts := fakeserver.Eviction(body); evicts && isPod && name == "eviction" {
		return w.store.Delete(corev1.SchemeGroupVersion.WithResource("pods"), o.GetNamespace(), o.GetName(), deletion)
	}
	return c.SubResource(name).Create(ctx, o, body, options...)
}

func resourceOf(c client.Client, o client.Object) (schema.GroupVersionResource, error) {
	kind, err := c.GroupVersionKindFor(o)
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return resource, err
}
