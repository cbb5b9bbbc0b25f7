package crfake

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/cascadegc/cascadegc/gctest/internal/fakeserver"
)

// requests makes each call of the plain client one request to the server, so
// that no cascade falls between its steps. Deletions go straight to the server.
type requests struct {
	server *fakeserver.Tracker
	store  *tracker
}

// do holds the server's lock, which so guards the store's fields and the client's scheme too.
func (r requests) do(h hints, call func() error) error {
	return r.server.Do(func(within *fakeserver.Tracker) error {
		r.store.Tracker, r.store.hints = within, h
		defer func() { r.store.Tracker, r.store.hints = r.server, hints{} }()
		return call()
	})
}

// write completes the caller's object, which the plain client does not read back.
func (r requests) write(h hints, o client.Object, call func() error) error {
	return r.do(h, func() error {
		version, deadline := o.GetResourceVersion(), o.GetDeletionTimestamp()
		if h.hideDeletion {
			o.SetDeletionTimestamp(nil)
		}
		if err := call(); err != nil {
			o.SetResourceVersion(version)
			o.SetDeletionTimestamp(deadline)
			return err
		}
		if stored := r.store.Written(); stored != nil {
			o.SetUID(stored.GetUID())
			o.SetDeletionTimestamp(stored.GetDeletionTimestamp())
			o.SetDeletionGracePeriodSeconds(stored.GetDeletionGracePeriodSeconds())
		}
		return nil
	})
}

// forUpdate lets an update leave out the deletionTimestamp, as the server does.
func forUpdate(o client.Object) hints {
	return hints{hideDeletion: o.GetDeletionTimestamp() == nil || inGracePeriod(o)}
}

func (r requests) intercept(plain client.WithWatch) client.WithWatch {
	funcs := interceptor.Funcs{
		Watch: r.watch, Delete: r.delete, DeleteAllOf: r.deleteAllOf, SubResourceCreate: r.createSubresource,
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, opts ...client.GetOption) error {
			return r.do(hints{}, func() error { return c.Get(ctx, key, o, opts...) })
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			return r.do(hints{}, func() error { return c.List(ctx, list, opts...) })
		},
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			return r.write(hints{}, o, func() error { return c.Create(ctx, o, opts...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.UpdateOption) error {
			return r.write(forUpdate(o), o, func() error { return c.Update(ctx, o, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, opts ...client.PatchOption) error {
			h := hints{hideDeletion: patch.Type() == types.ApplyPatchType, rewrite: true}
			return r.write(h, o, func() error { return c.Patch(ctx, o, patch, opts...) })
		},
		SubResourceGet: func(ctx context.Context, c client.Client, name string, o, body client.Object,
			opts ...client.SubResourceGetOption) error {
			return r.do(hints{}, func() error { return c.SubResource(name).Get(ctx, o, body, opts...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, o client.Object,
			opts ...client.SubResourceUpdateOption) error {
			stored := o
			if body := new(client.SubResourceUpdateOptions).ApplyOptions(opts).SubResourceBody; body != nil && name != "scale" {
				stored = body
			}
			return r.write(forUpdate(stored), stored, func() error { return c.SubResource(name).Update(ctx, o, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, o client.Object, patch client.Patch,
			opts ...client.SubResourcePatchOption) error {
			h := hints{subresource: true, rewrite: true}
			return r.write(h, o, func() error { return c.SubResource(name).Patch(ctx, o, patch, opts...) })
		},
	}
	r.interceptApplies(&funcs)
	return interceptor.NewClient(plain, funcs)
}

func (r requests) watch(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption,
) (w watch.Interface, err error) {
	h := hints{selectors: *new(client.ListOptions).ApplyOptions(opts).AsListOptions()}
	err = r.do(h, func() (err error) {
		w, err = c.Watch(ctx, list, opts...)
		return err
	})
	return w, err
}

func (r requests) delete(_ context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
	return r.onResource(c, o, func(resource schema.GroupVersionResource) error {
		all := new(client.DeleteOptions).ApplyOptions(opts)
		return r.store.Tracker.Delete(resource, o.GetNamespace(), o.GetName(), *all.AsDeleteOptions())
	})
}

func (r requests) deleteAllOf(_ context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteAllOfOption) error {
	all := new(client.DeleteAllOfOptions).ApplyOptions(opts)
	return r.onResource(c, o, func(resource schema.GroupVersionResource) error {
		return r.store.DeleteCollection(resource, all.Namespace, *all.AsDeleteOptions(), *all.AsListOptions())
	})
}

func (r requests) createSubresource(ctx context.Context, c client.Client, name string, o, body client.Object,
	opts ...client.SubResourceCreateOption) error {
	_, isPod := o.(*corev1.Pod)
	if _, deletion, evicts := fakeserver.Eviction(body); evicts && isPod && name == "eviction" {
		return r.server.Delete(corev1.SchemeGroupVersion.WithResource("pods"), o.GetNamespace(), o.GetName(), deletion)
	}
	return r.do(hints{}, func() error { return c.SubResource(name).Create(ctx, o, body, opts...) })
}

func (r requests) onResource(c client.Client, o client.Object, call func(schema.GroupVersionResource) error) error {
	return r.do(hints{}, func() error {
		kind, err := c.GroupVersionKindFor(o)
		if err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		return call(resource)
	})
}
