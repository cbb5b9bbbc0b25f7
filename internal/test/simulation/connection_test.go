package simulation

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// A connection carries one process's requests over the network, and tells the checker of each.
type connection struct {
	kube.Client
	*network
	process *process
}

// denied is whether RBAC refuses the request for good.
func (c *connection) denied(r kube.Resource, namespace string) bool {
	s := c.setup
	return s.Forbidden != "" && s.Forbidden == r.String() || s.Tenant && !slices.Contains(s.Namespaces, namespace)
}

func (c *connection) fate(r kube.Resource, namespace string) fate {
	f := c.fateOf(r.GroupKind())
	if f.refusal == nil && c.denied(r, namespace) {
		f.refusal = errForbidden
	}
	return f
}

// carry makes one request. One that is on its way lands even if its sender has crashed.
func carry[Reply any](ctx context.Context, c *connection, f fate, request func() (Reply, error)) (none Reply, _ error) {
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	if f.overtaken && f.refusal == nil {
		time.AfterFunc(f.there, func() { _, _ = request() })
		return none, errLost
	}
	reply, err := none, f.refusal
	if time.Sleep(f.there); f.hangUntil != nil {
		select {
		case <-f.hangUntil:
		case <-ctx.Done():
		case <-time.After(35 * time.Second):
		}
	} else if err == nil {
		reply, err = request()
		time.Sleep(f.back)
	}
	if c.awaitWaking(ctx); f.loseReply || ctx.Err() != nil {
		return none, errLost
	}
	return reply, err
}

// carryRead spares a read, which changes nothing, the wait for its way there.
func carryRead[Reply any](ctx context.Context, c *connection, f fate, request func() (Reply, error)) (Reply, error) {
	f.there, f.back, f.loseReply, f.overtaken = 0, f.there+f.back, f.loseReply || f.overtaken, false
	if f.refusal != nil {
		f.there = f.back
	}
	return carry(ctx, c, f, request)
}

func carryWrite[Reply any](
	ctx context.Context, c *connection, r kube.Resource, w *write, request func() (Reply, error),
) (none Reply, _ error) {
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	f := c.fate(r, w.target.Namespace)
	w.by, w.target.Kind, w.replyLost = c.process.witness, r.GroupKind(), f.overtaken
	c.checker.sending(w)
	return carry(ctx, c, f, func() (Reply, error) {
		defer c.checker.landing(w)()
		return request()
	})
}

func (c *connection) awaitWaking(ctx context.Context) {
	if left := time.Until(c.process.pausedUntil.get()); left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
}

func (c *connection) Discover(ctx context.Context) (kube.Discovery, error) {
	return carryRead(ctx, c, c.fateOf(schema.GroupKind{}), func() (kube.Discovery, error) { return c.Client.Discover(ctx) })
}

func (c *connection) MayList(ctx context.Context, r kube.Resource, namespace string) (bool, error) {
	if r.GroupKind() == annotations.RecordKind && c.denied(r, namespace) {
		defer c.checker.reviewed(c.process.witness)
	}
	return carryRead(ctx, c, c.fateOf(schema.GroupKind{}), func() (bool, error) { return !c.denied(r, namespace), nil })
}

func (c *connection) List(ctx context.Context, r kube.Resource, options kube.ListOptions) (kube.Page, error) {
	began, short := time.Now(), options.Limit > 1 && options.Limit < 1000
	page, err := carryRead(ctx, c, c.fate(r, options.Namespace), func() (kube.Page, error) {
		if !c.setup.SmallPages {
			return c.Client.List(ctx, r, options)
		}
		options.Limit = min(options.Limit, 2)
		page, err := c.Client.List(ctx, r, options)
		page.Remaining *= 10_000
		return page, err
	})
	if r.GroupKind() == annotations.RecordKind && options.Labels != "" {
		c.checker.listedRecords(c.process.witness, began, err == nil || c.denied(r, options.Namespace))
	} else if err == nil {
		// A list of one namespace, or a short one, may be for emptying, which leaves the graph alone.
		c.checker.shown(c.process.witness, !short && (options.Namespace == "" || len(c.setup.Namespaces) > 0), page.Objects...)
	}
	return page, err
}

func (c *connection) Get(ctx context.Context, r kube.Resource, namespace, name string) (graph.Object, error) {
	began := time.Now()
	o, err := carryRead(ctx, c, c.fate(r, namespace), func() (graph.Object, error) {
		return c.Client.Get(ctx, r, namespace, name)
	})
	if err == nil || apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) { // a kind that is away tells nothing
		c.checker.read(c.process.witness, graph.Identity{Kind: r.GroupKind(), Namespace: namespace, Name: name}, o, began)
	}
	return o, err
}

func (c *connection) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	began := time.Now()
	ns, err := carryRead(ctx, c, c.fate(kube.Namespaces, ""), func() (*corev1.Namespace, error) {
		return c.Client.Namespace(ctx, name)
	})
	if err == nil {
		c.checker.beganPass(c.process.witness, name, began)
	}
	return ns, err
}

func (c *connection) Watch(
	ctx context.Context, r kube.Resource, options kube.WatchOptions, deliver func(kube.WatchEvent),
) error {
	opened := func() (struct{}, error) { return struct{}{}, nil }
	_, err := carryRead(ctx, c, c.fate(r, options.Namespace), opened)
	if err != nil {
		return err
	}
	kind := r.GroupKind()
	inner, cut := context.WithCancel(ctx)
	defer cut()
	c.locked(func() { c.watches[kind] = append(c.watches[kind], cut) })
	err = c.Client.Watch(inner, r, options, func(event kube.WatchEvent) {
		c.holdEvent(inner, kind)
		if c.awaitWaking(inner); inner.Err() == nil {
			c.checker.watched(c.process.witness, event)
			deliver(event)
		}
	})
	if inner.Err() != nil {
		return kube.ErrInterrupted
	}
	return err
}

func (c *connection) Delete(
	ctx context.Context, r kube.Resource, namespace, name string, options metav1.DeleteOptions,
) (*graph.Object, error) {
	w := &write{verb: "DELETE", target: graph.Identity{Namespace: namespace, Name: name, UID: *options.Preconditions.UID}}
	if version := options.Preconditions.ResourceVersion; version != nil {
		w.version = *version
	}
	left, err := carryWrite(ctx, c, r, w, func() (*graph.Object, error) {
		return c.Client.Delete(ctx, r, namespace, name, options)
	})
	if apierrors.IsConflict(err) {
		c.checker.conflict(w)
	} else if left != nil {
		asked := graph.Identity{Kind: r.GroupKind(), Namespace: namespace, Name: name}
		c.checker.read(w.by, asked, *left, w.sent) // the reply vouches as a GET's does
	}
	return left, err
}

func (c *connection) Patch(
	ctx context.Context, r kube.Resource, namespace, name string, patch kube.Patch,
) (graph.Object, error) {
	w := &write{verb: "PATCH", target: graph.Identity{Namespace: namespace, Name: name}}
	for _, operation := range patch {
		if operation.Path == "/metadata/uid" {
			w.target.UID = uid(operation.Value)
		} else if strings.HasSuffix(operation.Path, "acknowledged") {
			w.acknowledges = operation.Value
		}
	}
	o, err := carryWrite(ctx, c, r, w, func() (graph.Object, error) {
		return c.Client.Patch(ctx, r, namespace, name, patch)
	})
	if err == nil {
		c.checker.shown(w.by, false, o)
	}
	return o, err
}

func (c *connection) Create(ctx context.Context, r kube.Resource, meta metav1.ObjectMeta) (graph.Object, error) {
	w := &write{verb: "POST", target: graph.Identity{Namespace: meta.Namespace, Name: meta.Name}}
	return carryWrite(ctx, c, r, w, func() (graph.Object, error) { return c.Client.Create(ctx, r, meta) })
}

func (c *connection) UpdateNamespace(
	ctx context.Context, ns *corev1.Namespace, part kube.NamespacePart,
) (*corev1.Namespace, error) {
	w := &write{verb: "PUT", target: graph.Identity{Name: ns.Name, UID: ns.UID}}
	return carryWrite(ctx, c, kube.Namespaces, w, func() (*corev1.Namespace, error) {
		return c.Client.UpdateNamespace(ctx, ns, part)
	})
}

func (c *connection) RecordEvent(_ context.Context, notice kube.Event) error {
	c.checker.locked(func() { c.checker.checkElection(&write{by: c.process.witness, verb: "Event", target: notice.About}) })
	return nil
}
