// Package collector is the garbage collector: informers fill an owner graph,
// the rules of package propagation say what each change calls for, and workers
// make those writes.
//
// It has no global state, so one process may run several. A Collector fits
// controller-runtime's Runnable.
package collector

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
	"github.com/cascadegc/cascadegc/workqueue"
)

// Collector collects one cluster. Make it with New. It is safe for concurrent use.
type Collector struct {
	options   Options
	log       *slog.Logger
	client    kube.Client // the gate's, on a connection that large lists cannot clog
	gate      *gate.Gate
	informers *informers.Informers
	queue     *workqueue.Queue[types.UID, schema.GroupKind]
	events    *eventRecorder
	records   records
	started   atomic.Bool
	leader    sync.Mutex // held during Lead

	// mu guards the rest, and the informers. It is never held across a request.
	// Take it with lock and unlock, which turn changes to the graph into work.
	mu       sync.Mutex
	now      time.Time
	graph    *graph.Graph
	rules    propagation.Rules
	leading  bool
	writes   int
	writing  map[types.UID]*write
	failures map[types.UID]failure
	reads    confirmations
	breaker  breaker
	cascades cascades
	emptier  emptier
	unmet    unmetNeeds

	terminating terminatingNamespaces
	suspensions suspensionsByName // as they were last logged
}

// New prepares a collector for the cluster that config names. It sends nothing.
func New(config *rest.Config, options Options) (*Collector, error) {
	options = options.withDefaults()
	if err := options.validate(); err != nil {
		return nil, err
	}
	if config == nil {
		return nil, errors.New("no client configuration")
	}
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	if options.MaxQPS > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(float32(options.MaxQPS), max(int(min(options.MaxQPS, 1e6)), 1))
	}
	client, err := kube.New(config)
	if err != nil {
		return nil, err
	}

	c := &Collector{
		options: options, log: options.Logger, client: client, graph: graph.New(),
		queue:   workqueue.New[types.UID, schema.GroupKind](workqueue.Options{Workers: options.Workers, Patience: time.Second}),
		records: records{wake: make(chan struct{}, 1)},
		rules: propagation.Rules{
			Patience: options.BarrierTimeout, RestoreHold: options.RestoreHold,
			MinGrace: options.MinGrace, MaxGrace: options.MaxGrace, ForceFinalizers: options.ForceFinalizers,
			Lagging: true, Starting: true,
		},
	}
	if options.MaxDangling > 0 || options.RestoreHold > 0 {
		c.rules.Quarantine = breakerWindow
	}
	c.graph.Enable(graph.Features{CrossNamespaceOwners: options.CrossNamespaceOwners, ConfigDependsOn: options.ConfigDependsOn})
	c.emptier.gc = c
	c.forgetWork()
	c.informers, err = informers.New(config, c.graph, graphLock{c}, informers.Options{
		Logger: c.log, Ignore: options.IgnoreResources, Namespaces: options.Namespaces,
		IgnoreForbidden: options.IgnoreForbidden, BarrierTimeout: options.BarrierTimeout,
		OnGone: c.onGone, OnBarrier: c.onBarrier,
	})
	if err != nil {
		return nil, err
	}
	c.gate = gate.New(gate.Options{
		Client: c.client, Informers: c.informers, Graph: c.graph, Lock: graphLock{c}, Log: c.log,
		Namespaces: options.Namespaces, Limiter: config.RateLimiter, LeadsUntil: options.LeadsUntil, Observe: options.Observe,
	})
	c.events = newEventRecorder(c.gate, c.log)
	return c, nil
}

// Run collects until ctx ends, and then returns nil with no goroutine left. It
// waits for a server that is down. It fails if, at the start, the server refuses
// the login or has a certificate that cannot be trusted. A Collector runs once.
func (c *Collector) Run(ctx context.Context) error {
	if c.started.Swap(true) {
		return errors.New("the collector has already been run")
	}
	defer c.client.Close()
	defer c.flush()
	if !c.options.Standby { // before the first list, or Settle could find nothing queued
		c.locked(func() { c.leading = true })
	}
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return c.informers.Run(ctx) })
	parts.Go(func() error { c.deliverRecords(ctx); return nil })
	parts.Go(func() error { c.announceReady(ctx); return nil })
	if !c.options.Standby {
		parts.Go(func() error { c.Lead(ctx); return nil })
	}
	return parts.Wait()
}

// Start is Run, under the name that controller-runtime's manager calls.
func (c *Collector) Start(ctx context.Context) error { return c.Run(ctx) }

// Lead takes steps until ctx ends, and returns when the last write has ended.
// Call it beside Run, with Options.Standby, for as long as the process is the
// leader. It may be called again.
func (c *Collector) Lead(ctx context.Context) {
	c.leader.Lock()
	defer c.leader.Unlock()
	c.locked(func() {
		c.leading = true
		c.graph.RestartWaits()
		c.graph.TouchAll()
	})
	var parts wait.Group
	parts.Start(func() { c.queue.Run(ctx, c.work) })
	parts.Start(func() { c.events.run(ctx) })
	parts.Start(func() { c.keepHouse(ctx) })
	parts.Start(func() { c.markExpired(ctx) })
	parts.Wait()
	c.locked(c.forgetWork)
}

func (c *Collector) forgetWork() {
	c.leading = false
	c.writing, c.failures = map[types.UID]*write{}, map[types.UID]failure{}
	c.emptier.reset()
	c.reads.reset()
	c.cascades = newCascades()
	c.terminating, c.suspensions = terminatingNamespaces{byUID: map[types.UID]*patience{}}, nil
	c.breaker = newBreaker(c.graph, c.options.MaxDangling, c.log)
	c.rules.Tripped = c.breaker.unrecorded
}

// keepHouse does what time alone calls for.
func (c *Collector) keepHouse(ctx context.Context) {
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		c.locked(func() {
			c.reads.expire(c.now)
			c.reviewCascades()
			c.reviewNamespaces()
			c.reviewSuspensions()
			c.reviewNeeded()
			c.emptier.wakeResting()
			c.reportUnmetNeeds()
		})
		c.tendBreaker(ctx)
	}
}

// Ready is closed once every kind has been listed, has failed, or is making no
// progress. Nothing is deleted for an owner that is gone before that.
func (c *Collector) Ready() <-chan struct{} { return c.informers.Ready() }

func (c *Collector) announceReady(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-c.Ready():
		status := c.Status()
		c.log.Info("ready", "objects", status.Objects, "unreadable", len(status.Broken))
		_ = c.gate.AwaitSuspensions(ctx) // which warns, at the start, of any that are hidden
	}
}

// View calls look with the graph, which it must neither change nor keep.
// Collection stands still meanwhile.
func (c *Collector) View(look func(*graph.Graph)) { c.locked(func() { look(c.graph) }) }

func (c *Collector) lock() {
	c.mu.Lock()
	c.now = time.Now()
	c.graph.Advance(c.now)
}

func (c *Collector) unlock() {
	defer c.mu.Unlock()
	c.breaker.handOverToRecords(c.now)
	c.endStart()
	for n := range c.graph.Changed() {
		c.reportIfTerminating(n)
		if c.leading {
			c.dispatch(n)
		}
	}
}

func (c *Collector) locked(f func()) {
	c.lock()
	defer c.unlock()
	f()
}

// graphLock lends the lock to the informers without exporting it.
type graphLock struct{ c *Collector }

func (l graphLock) Lock()   { l.c.lock() }
func (l graphLock) Unlock() { l.c.unlock() }
