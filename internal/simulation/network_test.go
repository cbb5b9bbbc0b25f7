package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/marks"
)

// longestLatency is for each direction of a request.
const longestLatency = 25 * time.Millisecond

type outage int

const (
	unrouted outage = iota
	failing
	throttled
	hanging
	outages
)

// The network stands between the collectors and the cluster, and makes the faults.
type network struct {
	checker    *checker
	smallPages bool

	mu        sync.Mutex
	random    *rand.Rand
	errorRate float64
	broken    map[schema.GroupKind]outage
	lagging   map[schema.GroupKind]bool
	cuts      map[schema.GroupKind]chan struct{}
	mended    chan struct{}
}

func newNetwork(h history, checker *checker) *network {
	return &network{
		checker: checker, smallPages: h.SmallPages, random: rand.New(rand.NewPCG(h.Seed, 0)), mended: make(chan struct{}),
		broken: map[schema.GroupKind]outage{}, lagging: map[schema.GroupKind]bool{}, cuts: map[schema.GroupKind]chan struct{}{},
	}
}

func (n *network) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

func (n *network) lag(kind schema.GroupKind) {
	n.checker.note("watches of %s lag", kind)
	n.locked(func() { n.lagging[kind] = true })
}

func (n *network) setErrorRate(rate float64) {
	n.checker.note("%.0f%% of requests fail", 100*rate)
	n.locked(func() { n.errorRate = rate })
}

func (n *network) breakKind(kind schema.GroupKind, how outage) {
	n.checker.broke(kind)
	n.locked(func() { n.broken[kind] = how })
	n.cutWatches(kind)
}

func (n *network) cutWatches(kind schema.GroupKind) {
	n.checker.note("watches of %s are cut", kind)
	n.locked(func() {
		if cut := n.cuts[kind]; cut != nil {
			close(cut)
			delete(n.cuts, kind)
		}
	})
}

func (n *network) mend() {
	n.checker.note("the faults end")
	n.locked(func() {
		clear(n.broken)
		clear(n.lagging)
		close(n.mended)
		n.errorRate, n.mended = 0, make(chan struct{})
	})
}

// fate is what the network does to one request.
type fate struct {
	there, back time.Duration
	refusal     error
	hangUntil   chan struct{}
	loseReply   bool
}

var errLost = fmt.Errorf("%w: connection reset", kube.ErrUnreachable)

func (n *network) fateOf(kind schema.GroupKind) (f fate) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f.there, f.back = time.Duration(n.random.Int64N(int64(longestLatency))), time.Duration(n.random.Int64N(int64(longestLatency)))
	how, broken := n.broken[kind]
	if !broken {
		// A suspension can only take hold within a second if its record is seen.
		if n.random.Float64() >= n.errorRate || kind == marks.RecordKind {
			return f
		}
		switch how = outage(n.random.IntN(int(outages))); {
		case how == hanging:
			f.loseReply = true
			return f
		case how == failing && n.random.IntN(2) == 0:
			f.refusal = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("injected"))
			return f
		}
	}
	switch how {
	case unrouted:
		f.refusal = apierrors.NewGenericServerResponse(http.StatusNotFound, http.MethodGet, schema.GroupResource{}, "", "404 page not found", 0, true)
	case failing:
		f.refusal = apierrors.NewServiceUnavailable("injected")
	case throttled:
		f.refusal = apierrors.NewTooManyRequests("injected", 1)
	default:
		f.refusal, f.hangUntil = errLost, n.mended
	}
	return f
}

// carry makes one request. One that is on its way lands even if its sender has crashed.
func carry[Reply any](ctx context.Context, n *network, kind schema.GroupKind, request func() (Reply, error)) (reply Reply, err error) {
	if ctx.Err() != nil {
		return reply, ctx.Err()
	}
	f := n.fateOf(kind)
	time.Sleep(f.there)
	if f.hangUntil != nil {
		select {
		case <-f.hangUntil:
		case <-ctx.Done():
		case <-time.After(35 * time.Second):
		}
	}
	if f.refusal != nil {
		return reply, f.refusal
	}
	answer, err := request()
	if time.Sleep(f.back); f.loseReply {
		return reply, errLost
	}
	return answer, err
}

type connection struct {
	kube.Client
	*network
	name string
}

func (n *network) connect(name string, cluster kube.Client) kube.Client {
	return connection{cluster, n, name}
}

func (c connection) Discover(ctx context.Context) (kube.Discovery, error) {
	return carry(ctx, c.network, schema.GroupKind{}, func() (kube.Discovery, error) { return c.Client.Discover(ctx) })
}

func (c connection) List(ctx context.Context, r kube.Resource, options kube.ListOptions) (kube.Page, error) {
	return carry(ctx, c.network, r.GroupKind(), func() (kube.Page, error) {
		if !c.smallPages {
			return c.Client.List(ctx, r, options)
		}
		options.Limit = min(options.Limit, 2)
		page, err := c.Client.List(ctx, r, options)
		page.Remaining *= 10_000
		return page, err
	})
}

func (c connection) Get(ctx context.Context, r kube.Resource, namespace, name string) (graph.Object, error) {
	return carry(ctx, c.network, r.GroupKind(), func() (graph.Object, error) { return c.Client.Get(ctx, r, namespace, name) })
}

func (c connection) Delete(ctx context.Context, r kube.Resource, namespace, name string, options metav1.DeleteOptions) (*graph.Object, error) {
	left, err := carry(ctx, c.network, r.GroupKind(), func() (*graph.Object, error) { return c.Client.Delete(ctx, r, namespace, name, options) })
	if apierrors.IsConflict(err) {
		c.checker.conflict(c.name, *options.Preconditions.UID)
	}
	return left, err
}

func (c connection) Patch(ctx context.Context, r kube.Resource, namespace, name string, patch kube.Patch) (graph.Object, error) {
	return carry(ctx, c.network, r.GroupKind(), func() (graph.Object, error) { return c.Client.Patch(ctx, r, namespace, name, patch) })
}

func (c connection) UpdateNamespace(ctx context.Context, namespace *corev1.Namespace, part kube.NamespacePart) (*corev1.Namespace, error) {
	return carry(ctx, c.network, kube.Namespaces.GroupKind(), func() (*corev1.Namespace, error) { return c.Client.UpdateNamespace(ctx, namespace, part) })
}

func (c connection) Watch(ctx context.Context, r kube.Resource, options kube.WatchOptions, deliver func(kube.Event)) error {
	kind := r.GroupKind()
	if _, err := carry(ctx, c.network, kind, func() (struct{}, error) { return struct{}{}, nil }); err != nil {
		return err
	}
	var cut chan struct{}
	c.locked(func() {
		if c.cuts[kind] == nil {
			c.cuts[kind] = make(chan struct{})
		}
		cut = c.cuts[kind]
	})
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-cut:
			cancel()
		case <-inner.Done():
		}
	}()
	err := c.Client.Watch(inner, r, options, func(event kube.Event) {
		if c.awaitTurn(inner, kind) {
			deliver(event)
		}
	})
	if inner.Err() != nil {
		return kube.ErrInterrupted
	}
	return err
}

// awaitTurn holds an event back, and reports whether its watch is still there.
func (n *network) awaitTurn(ctx context.Context, kind schema.GroupKind) bool {
	var lagging bool
	var mended chan struct{}
	var delay time.Duration
	n.locked(func() {
		lagging, mended, delay = n.lagging[kind], n.mended, time.Duration(n.random.Int64N(int64(longestLatency)))
	})
	if lagging {
		select {
		case <-mended:
		case <-ctx.Done():
		}
	}
	time.Sleep(delay / 2)
	return ctx.Err() == nil
}
