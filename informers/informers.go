// Package informers keeps an owner graph in step with a cluster. It makes every
// read of the cluster: discovery, lists and watches, look-ups of owners, and the
// barrier, which shows that the graph holds all of an object's dependents.
//
// Most programs want package collector, which is built on this one.
package informers

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/workqueue"
)

// Options configures the informers. The zero value follows the whole cluster.
type Options struct {
	// Logger is told when the server or a kind fails and recovers. The default is slog.Default.
	Logger *slog.Logger
	// Ignore puts resources out of scope: "widgets.example.com", or a whole group as "*.example.com".
	Ignore []string
	// Namespaces, if any, are the only ones in scope. Cluster-scoped kinds then are not.
	Namespaces []string
	// IgnoreForbidden takes a kind that may not be listed for out of scope, not for broken. An access
	// review must confirm it, for BarrierTimeout if the kind was once listed. Leases that were once listed stay.
	IgnoreForbidden bool
	// BarrierTimeout is how long a broken kind holds up foreground deletions. The default is 30 seconds.
	BarrierTimeout time.Duration

	// OnGone is called, with the lock held, just before an object leaves the graph because it is gone.
	OnGone func(graph.Node)
	// OnBarrier is called, with the lock held, when an object passes the barrier,
	// and once before that if broken kinds keep it there.
	OnBarrier func(graph.Node, BarrierResult)
}

// Informers keeps one graph up to date. Make it with New. The lock given there guards the
// graph and the informers alike: each method says whether the caller holds it.
type Informers struct {
	options Options
	log     *slog.Logger
	client  kube.Client             // never waits for the rate limit
	limiter flowcontrol.RateLimiter // nil if there is none
	lock    sync.Locker
	running wait.Group
	ready   chan struct{}
	turns   chan struct{} // one entry for each list that has its turn
	lookups *workqueue.Queue[graph.Identity, schema.GroupKind]

	graph        *graph.Graph
	epoch        int // raised when the cluster turns out to have been restored
	kinds        map[schema.GroupKind]*kind
	everListed   map[reflectorKey]bool
	kindsChanged chan struct{} // closed, and made anew, when a kind may have become synced
	catalog      catalog
	barrier      barrier
	contents     contentReads
	asking       map[graph.Identity]bool
	unconfirmed  map[types.UID]time.Duration // objects that no watch vouches for, with the time to the next look-up
}

// New prepares informers for the cluster that config names. It sends nothing.
// Lists and look-ups keep to config's RateLimiter or QPS, if it sets one.
func New(config *rest.Config, g *graph.Graph, lock sync.Locker, options Options) (*Informers, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	client, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	options.BarrierTimeout = cmp.Or(options.BarrierTimeout, 30*time.Second)
	return &Informers{
		options: options, log: cmp.Or(options.Logger, slog.Default()), client: client, lock: lock,
		limiter: limiterOf(config),
		ready:   make(chan struct{}), turns: make(chan struct{}, listsAtOnce),
		lookups: workqueue.New[graph.Identity, schema.GroupKind](workqueue.Options{
			Workers: 32, MaxDelay: 10 * time.Second, Patience: silence,
		}),
		graph: g, kinds: map[schema.GroupKind]*kind{}, catalog: newCatalog(), barrier: newBarrier(),
		kindsChanged: make(chan struct{}),
		everListed:   map[reflectorKey]bool{}, asking: map[graph.Identity]bool{}, unconfirmed: map[types.UID]time.Duration{},
	}, nil
}

// Run follows the cluster until ctx ends, and leaves no goroutine behind. It
// waits for a server that is down. It fails only if, at the start, the server
// refuses the login or has a certificate that cannot be trusted. A 403
// must last for 30 seconds. Call it once.
func (in *Informers) Run(ctx context.Context) error {
	defer in.client.Close()
	defer in.running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in.running.Start(func() { in.lookups.Run(ctx, in.lookUp) })
	in.running.Start(func() { in.runBarrier(ctx) })
	return in.runCatalog(ctx)
}

// Ready is closed once every kind has been listed, has failed, or is making no progress.
func (in *Informers) Ready() <-chan struct{} { return in.ready }

// Locate says where a kind is served. The caller holds the lock.
func (in *Informers) Locate(kind schema.GroupKind) (schema.GroupVersionResource, bool) {
	if k := in.kinds[kind]; k != nil {
		return k.GroupVersionResource, true
	}
	return schema.GroupVersionResource{}, false
}

// Synced reports whether the graph has had a whole list of a kind, or never
// will because it is not served or not in scope. The caller holds the lock.
func (in *Informers) Synced(kind schema.GroupKind) bool {
	k := in.kinds[kind]
	if k == nil {
		return in.catalog.loaded && !in.catalog.hasGapIn(kind.Group)
	}
	for _, r := range k.reflectors {
		if !r.synced && !r.forbidden {
			return false
		}
	}
	return true
}

// WaitSynced returns once Synced is true. The caller does not hold the lock.
func (in *Informers) WaitSynced(ctx context.Context, kind schema.GroupKind) error {
	for {
		var synced bool
		var changed chan struct{}
		in.locked(func() { synced, changed = in.Synced(kind), in.kindsChanged })
		if synced {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Excluded reports whether Options.Ignore or Options.Namespaces leaves a kind out. The caller holds the lock.
func (in *Informers) Excluded(kind schema.GroupKind) bool {
	k := in.kinds[kind]
	return k != nil && k.ignored
}

// locked runs r with the lock held.
func (in *Informers) locked(f func()) {
	in.lock.Lock()
	defer in.lock.Unlock()
	f()
}

// signal wakes the goroutine that reads it. Signals that it has not read yet merge.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
