// Package gate is the last thing that a write passes on its way to a cluster.
// Whatever decided on the write, the gate checks the guards again, and nothing
// waits between that check and the request.
package gate

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"k8s.io/client-go/util/flowcontrol"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Options is what a gate guards, and what it knows.
type Options struct {
	Client    kube.Client
	Informers *informers.Informers
	Graph     *graph.Graph
	// Lock guards the graph and the informers.
	Lock sync.Locker
	Log  *slog.Logger

	// Namespaces, if any, are the only ones in which objects may be changed.
	Namespaces []string
	// Limiter, if set, spaces out the writes.
	Limiter flowcontrol.RateLimiter
	// LeadsUntil, if set, is the time from which nothing may be sent.
	LeadsUntil func() time.Time
	// Observe makes a write that passes stop short of the request.
	Observe bool
	// Cautious deletes no live object while a suspension could be hidden from the caller.
	Cautious bool
	// ClockOffset is how far the API server's clock is ahead of this one.
	ClockOffset time.Duration
}

// Gate is safe for concurrent use. Make it with New.
type Gate struct {
	options     Options
	nextInLine  chan struct{} // held by the one write that waits for the limiter
	suspensions suspensions
}

// New returns a gate that is closed until Await has returned.
func New(options Options) *Gate {
	return &Gate{options: options, nextInLine: make(chan struct{}, 1), suspensions: newSuspensions()}
}

// ErrClosed means that the gate does not know enough to let a write pass. Await mends that.
var ErrClosed = errors.New("the guards are not known")

var errNotLeading = errors.New("its Lease has not been renewed in time")

// A Ticket is a write that has passed. It is the only way to the client, and is good for under a second.
type Ticket struct {
	gate    *Gate
	write   Write
	expires time.Time // zero for a write that no suspension holds
}

// Admit lets a write pass, or returns a [*Hold] or [ErrClosed]. The caller holds
// the lock, and has waited for its turn.
func (g *Gate) Admit(w Write) (*Ticket, error) {
	if hold := g.Hold(w); hold != nil {
		return nil, hold
	}
	ticket := &Ticket{gate: g, write: w}
	if w.Request.changesObject() {
		ticket.expires = g.suspensionsExpire()
	}
	if !ticket.valid() {
		return nil, ErrClosed
	}
	return ticket, nil
}

func (t *Ticket) valid() bool {
	return t.gate.Leads() && (!t.write.Request.changesObject() || before(t.expires))
}

// Send makes the request. It returns [ErrClosed] if the process has stood still since Admit.
func (t *Ticket) Send(ctx context.Context) (Reply, error) {
	switch {
	case !t.valid():
		return Reply{}, ErrClosed
	case t.gate.options.Observe:
		return Reply{Observed: true}, nil
	}
	return t.write.Request.send(ctx, t.gate.options.Client, t.write)
}

// Send takes a write that is already decided through the gate. The caller does not hold the lock.
func (g *Gate) Send(ctx context.Context, w Write) (Reply, error) {
	if err := g.AwaitTurn(ctx, w); err != nil {
		return Reply{}, err
	}
	for {
		var reply Reply
		g.options.Lock.Lock()
		ticket, err := g.Admit(w)
		g.options.Lock.Unlock()
		if err == nil {
			reply, err = ticket.Send(ctx)
		}
		if !errors.Is(err, ErrClosed) {
			return reply, err
		}
		if err := g.Await(ctx); err != nil {
			return Reply{}, err
		}
	}
}

// Limits reports whether a write has to wait for its turn. A guard's own record never does.
func (g *Gate) Limits(w Write) bool {
	switch w.Request.(type) {
	case CreateRecord, PatchRecord, DeleteRecord:
		return false
	}
	return g.options.Limiter != nil && !g.options.Observe
}

// AwaitTurn waits for the rate limit. Writes reserve one token at a time, or
// every read would queue behind all the workers.
func (g *Gate) AwaitTurn(ctx context.Context, w Write) error {
	if !g.Limits(w) {
		return nil
	}
	select {
	case g.nextInLine <- struct{}{}:
		defer func() { <-g.nextInLine }()
		return g.options.Limiter.Wait(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Leads reports whether, by the clock, this process may still write.
func (g *Gate) Leads() bool { return g.options.LeadsUntil == nil || before(g.options.LeadsUntil()) }

func (g *Gate) checkLead() error {
	if !g.Leads() {
		return errNotLeading
	}
	return nil
}

// before asks both clocks: the monotonic one stops while a machine is suspended, and the other can be set back.
func before(deadline time.Time) bool {
	now := time.Now()
	return now.Before(deadline) && now.Round(0).Before(deadline.Round(0))
}
