package simulation

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	barrierTimeout = 30 * time.Second

	renewalPeriod = 2 * time.Second
	leadMargin    = 9 * time.Second  // for how long a renewal lets its leader write
	leaseTime     = 11 * time.Second // after which a standby takes over
	slowToNotice  = 9 * time.Second  // for how long a leader that was replaced goes on
)

// A process is one collector, from its start to its crash.
type process struct {
	*collector.Collector
	witness *witness
	ctx     context.Context
	kill    context.CancelFunc

	renewed, pausedUntil instant
	leading              atomic.Bool // its Lead has not returned
	endTerm              context.CancelFunc
}

// An instant is a time that is safe for concurrent use.
type instant struct{ unixNano atomic.Int64 }

func (i *instant) get() time.Time  { return time.Unix(0, i.unixNano.Load()) }
func (i *instant) set(t time.Time) { i.unixNano.Store(t.UnixNano()) }

func (p *process) leadsUntil() time.Time { return p.renewed.get().Add(leadMargin) }

func (w *world) start() *process {
	s, name := w.setup, w.newName("collector")
	p := &process{witness: newWitness(name)}
	p.ctx, p.kill = context.WithCancel(w.ctx)
	options := collector.Options{
		Logger: slog.New(slog.DiscardHandler), BarrierTimeout: barrierTimeout, Workers: s.Workers, MaxQPS: s.MaxQPS,
		Namespaces: s.Namespaces, IgnoreResources: s.Ignored, IgnoreForbidden: s.IgnoreForbidden,
		KeepNamespaces: s.KeepNamespaces, MaxDangling: s.MaxDangling, RestoreHold: s.RestoreHold,
		CrossNamespaceOwners: s.CrossNamespace, ConfigDependsOn: s.ConfigDependsOn,
	}
	if s.Election {
		options.Standby, options.LeadsUntil = true, p.leadsUntil
		p.witness.leadsUntil = p.leadsUntil
	}
	var err error
	p.Collector, err = collector.New(kube.InProcess(&connection{w.cluster.Client(name), w.network, p}), options)
	if err != nil {
		panic(err)
	}
	w.running.Start(func() {
		if err := p.Run(p.ctx); err != nil {
			w.checker.violate("%s stopped: %v", name, err)
		}
	})
	return p
}

func (w *world) crash(variant int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := variant % len(w.processes)
	w.checker.note("%s crashes", w.processes[i].witness.name)
	w.processes[i].kill()
	w.processes[i] = w.start()
}

// pause stops the leader from hearing anything and from renewing. Its timers cannot be stopped.
func (w *world) pause(length time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.leader
	if p == nil {
		p = w.processes[0]
	}
	if time.Now().Before(p.pausedUntil.get()) {
		return
	}
	w.checker.paused(p.witness, length)
	p.pausedUntil.set(time.Now().Add(length))
}

// holdElections stands in for the Lease, which needs a real client.
func (w *world) holdElections() {
	for ; w.ctx.Err() == nil; time.Sleep(renewalPeriod) {
		w.mu.Lock()
		for _, p := range w.processes {
			if !time.Now().Before(p.pausedUntil.get()) {
				w.campaign(p)
			}
		}
		w.mu.Unlock()
	}
}

func (w *world) campaign(p *process) {
	switch {
	case p == w.leader:
		p.renewed.set(time.Now())
	case p.leading.Load():
		if time.Since(p.pausedUntil.get()) > slowToNotice {
			p.endTerm()
		}
	case w.leader == nil || time.Since(w.leader.renewed.get()) > leaseTime:
		w.checker.note("%s leads", p.witness.name)
		var term context.Context
		term, p.endTerm = context.WithCancel(p.ctx)
		w.leader = p
		p.renewed.set(time.Now())
		p.leading.Store(true)
		w.running.Start(func() {
			defer p.leading.Store(false)
			p.Lead(term)
		})
	}
}
