//go:build go1.25

package memtest

import (
	"context"
	"slices"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

// Request is one call of a client. Its verb is spelled as in RBAC, or is "discover" or "review".
type Request struct {
	Verb            string
	Resource        kube.Resource
	Namespace, Name string
	List            kube.ListOptions
	Delete          metav1.DeleteOptions
}

// Is reports whether the request has the verb, and is for the kind at any version.
func (r Request) Is(verb string, kind memcluster.Kind) bool {
	return r.Verb == verb && r.Resource.GroupKind() == kind.GroupKind()
}

// Intercept has f called before each request, which fails with its error. It accepts nil.
func (c *Cluster) Intercept(f func(context.Context, Request) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.intercept = f
}

// Break makes every request for a kind fail, and ends its watches.
func (c *Cluster) Break(kind memcluster.Kind, err error) {
	c.Intercept(func(_ context.Context, r Request) error {
		if r.Is(r.Verb, kind) {
			return err
		}
		return nil
	})
	c.Expire(kind.GroupKind())
	synctest.Wait()
}

// Deny sets whether every access review is answered with a no. It makes no request fail.
func (c *Cluster) Deny(denied bool) { c.denied.Store(denied) }

// Lag holds back the events of a kind's watches.
func (c *Cluster) Lag(kind memcluster.Kind) (release func()) {
	synctest.Wait()
	gate := make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lags[kind.GroupKind()] = gate
	return func() {
		close(gate)
		synctest.Wait()
	}
}

// SlowReplies delays the answer to each DELETE and patch, though not its effect.
func (c *Cluster) SlowReplies(delay time.Duration) { c.replyDelay.Store(int64(delay)) }

func (c *Cluster) delayReply() {
	if delay := time.Duration(c.replyDelay.Load()); delay > 0 {
		<-time.After(delay)
	}
}

// Requests returns those with the verb for the kind, once all goroutines rest.
func (c *Cluster) Requests(verb string, kind memcluster.Kind) []Request {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.requests), func(r Request) bool { return !r.Is(verb, kind) })
}

// Faulty is a client whose requests are counted, and meet the faults.
func (c *Cluster) Faulty() kube.Client { return faulty{c.Client("collector"), c} }

type faulty struct {
	kube.Client
	cluster *Cluster
}

func (f faulty) admit(ctx context.Context, r Request) error {
	f.cluster.mu.Lock()
	f.cluster.requests = append(f.cluster.requests, r)
	intercept := f.cluster.intercept
	f.cluster.mu.Unlock()
	if intercept == nil {
		return ctx.Err()
	}
	return intercept(ctx, r)
}

func (f faulty) Discover(ctx context.Context) (kube.Discovery, error) {
	if err := f.admit(ctx, Request{Verb: "discover"}); err != nil {
		return kube.Discovery{}, err
	}
	return f.Client.Discover(ctx)
}

func (f faulty) List(ctx context.Context, r kube.Resource, options kube.ListOptions) (kube.Page, error) {
	if err := f.admit(ctx, Request{Verb: "list", Resource: r, Namespace: options.Namespace, List: options}); err != nil {
		return kube.Page{}, err
	}
	return f.Client.List(ctx, r, options)
}

func (f faulty) Watch(ctx context.Context, r kube.Resource, options kube.WatchOptions, deliver func(kube.WatchEvent)) error {
	if err := f.admit(ctx, Request{Verb: "watch", Resource: r, Namespace: options.Namespace}); err != nil {
		return err
	}
	return f.Client.Watch(ctx, r, options, func(event kube.WatchEvent) {
		f.cluster.mu.Lock()
		gate := f.cluster.lags[r.GroupKind()]
		f.cluster.mu.Unlock()
		if gate != nil {
			select {
			case <-gate:
			case <-ctx.Done():
			}
		}
		if ctx.Err() == nil {
			deliver(event)
		}
	})
}

func (f faulty) Get(ctx context.Context, r kube.Resource, namespace, name string) (graph.Object, error) {
	if err := f.admit(ctx, Request{Verb: "get", Resource: r, Namespace: namespace, Name: name}); err != nil {
		return graph.Object{}, err
	}
	return f.Client.Get(ctx, r, namespace, name)
}

func (f faulty) MayList(ctx context.Context, _ kube.Resource, namespace string) (bool, error) {
	if err := f.admit(ctx, Request{Verb: "review", Namespace: namespace}); err != nil {
		return false, err
	}
	return !f.cluster.denied.Load(), nil
}

func (f faulty) Delete(
	ctx context.Context, r kube.Resource, namespace, name string, options metav1.DeleteOptions,
) (*graph.Object, error) {
	if err := f.admit(ctx, Request{Verb: "delete", Resource: r, Namespace: namespace, Name: name, Delete: options}); err != nil {
		return nil, err
	}
	defer f.cluster.delayReply()
	return f.Client.Delete(ctx, r, namespace, name, options)
}

func (f faulty) Patch(ctx context.Context, r kube.Resource, namespace, name string, patch kube.Patch) (graph.Object, error) {
	if err := f.admit(ctx, Request{Verb: "patch", Resource: r, Namespace: namespace, Name: name}); err != nil {
		return graph.Object{}, err
	}
	defer f.cluster.delayReply()
	return f.Client.Patch(ctx, r, namespace, name, patch)
}

func (f faulty) Create(ctx context.Context, r kube.Resource, meta metav1.ObjectMeta) (graph.Object, error) {
	if err := f.admit(ctx, Request{Verb: "create", Resource: r, Namespace: meta.Namespace, Name: meta.Name}); err != nil {
		return graph.Object{}, err
	}
	return f.Client.Create(ctx, r, meta)
}
