package collector

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
)

// After this many rounds of reading and deciding, the object goes to the back of the queue.
const mostDecisions = 12

var errUnsettled = errors.New("it or its owners keep changing")

// A write is a step copied out of the graph, so that it can be sent without the lock.
type write struct {
	Record
	request  gate.Request
	resource kube.Resource
	emptying types.UID        // the namespace that the object goes with
	step     propagation.Step // good only until the lock is released

	barrierOf   graph.Request // of the owner whose barrier the object shares once it waits, if any
	ownerPassed bool          // it had passed the barrier when the write was decided
	vouches     *confirmation // what its reply may confirm to the object's dependents
	answered    chan struct{} // closed when the request ends; nil unless it vouches
	unreported  bool

	reply gate.Reply
	after *pendingRecords // that the object is gone, if that was seen before the reply
}

func (w *write) inheritsBarrier() bool { return w.barrierOf.UID != "" }

func (w *write) atGate() gate.Write {
	return gate.Write{Object: w.Object, Resource: w.resource, Request: w.request, Emptying: w.emptying}
}

// onAnyVersion takes the version out of the write's preconditions.
func (w *write) onAnyVersion() {
	switch request := w.request.(type) {
	case gate.Delete:
		request.AnyVersion, w.barrierOf = true, graph.Request{} // only the version shows that nobody else deleted it first
		w.request = request
	case gate.Free:
		request.AnyVersion = true
		w.request = request
	}
}

// writeFor is nil for a step that is not a write.
func (c *Collector) writeFor(n graph.Node, step propagation.Step) (w *write, err error) {
	if !step.Action.Writes() {
		return nil, nil
	}
	w = &write{Record: c.recordOf(Stepped, n), step: step}
	w.request, err = gate.RequestFor(w.Object, step)
	if err != nil {
		return nil, err
	}
	w.Action, w.Reason = step.Action, step.Reason()
	w.Policy, w.Grace, w.Finalizer = step.Policy, step.Grace, step.Finalizer
	if step.Policy == metav1.DeletePropagationForeground {
		w.barrierOf, w.ownerPassed = waitingOwner(n)
	}
	return w, nil
}

// waitingOwner finds an owner whose barrier covers all that is below the object. With several, all have passed it.
func waitingOwner(n graph.Node) (_ graph.Request, passed bool) {
	for e := range n.Owners() {
		if owner, ok := e.Owner(); ok && owner.Phase() == graph.Waiting && !e.Detached() {
			return owner.Request(), owner.PassedBarrier()
		}
	}
	return graph.Request{}, false
}

// commit takes the write that decide calls for through the gate, and returns it
// with the request's outcome. It is nil if there is none, or a guard holds it.
// After each wait it decides again, so the decision is as late as the guards.
func (c *Collector) commit(ctx context.Context, decide func() (*write, error)) (*write, error) {
	var confirmed confirmedOwners
	hadTurn := false
	for range mostDecisions {
		var next attempt
		var err error
		c.locked(func() { next, err = c.admit(decide, hadTurn, &confirmed) })
		switch {
		case err != nil || next.write == nil:
			return nil, err
		case next.ticket != nil:
			if c.send(ctx, next) {
				return next.write, nil
			}
		case next.needsTurn:
			hadTurn, err = true, c.gate.AwaitTurn(ctx, next.atGate())
		default:
			err = c.confirm(ctx, next.unread, &confirmed)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errUnsettled
}

// An attempt is a write with its ticket, or with what it lacks for one.
type attempt struct {
	*write
	ticket    *gate.Ticket
	needsTurn bool
	unread    []graph.Identity
}

func (c *Collector) admit(decide func() (*write, error), hadTurn bool, confirmed *confirmedOwners) (attempt, error) {
	w, err := decide()
	if w == nil {
		return attempt{}, err
	}
	o := w.Object
	resource, served := c.informers.Locate(o.Kind)
	if !served {
		return attempt{}, nil // it is about to leave the graph
	}
	w.resource = kube.Resource{GroupVersionResource: resource, Kind: o.Kind.Kind}
	if !hadTurn && c.gate.Limits(w.atGate()) && c.gate.Hold(w.atGate()) == nil {
		return attempt{write: w, needsTurn: true}, nil
	}
	if unread := c.unconfirmed(w, confirmed); len(unread) > 0 {
		return attempt{write: w, unread: unread}, nil
	}
	ticket, err := c.gate.Admit(w.atGate())
	var hold *gate.Hold
	if errors.As(err, &hold) {
		c.retryAfter(hold, o.Identity)
		return attempt{}, nil
	}
	if ticket != nil {
		c.writing[o.UID] = w
		c.prepareToVouch(w)
	}
	return attempt{write: w, ticket: ticket}, nil
}

// retryAfter is for a hold that expires. The end of any other shows in the graph.
func (c *Collector) retryAfter(hold *gate.Hold, id graph.Identity) {
	if !hold.Until.IsZero() {
		c.queue.AddAfter(id.UID, id.Kind, 0, hold.Until.Sub(c.now))
	}
}

// send makes the request, and reports whether the ticket was still good.
func (c *Collector) send(ctx context.Context, a attempt) bool {
	w, began := a.write, time.Now()
	w.reply, w.Err = a.ticket.Send(ctx)
	w.Observed, w.Took = w.reply.Observed, time.Since(began)
	expired := errors.Is(w.Err, gate.ErrClosed)
	// The caller finds out what a refusal as stale means, and a namespace's conditions tell of its content.
	failed := w.Err != nil && (expired || kube.Stale(w.Err) || ctx.Err() != nil || w.emptying != "")
	c.locked(func() { c.finish(w, !failed && !w.unreported) })
	return !expired
}

// finish tells the graph what a write showed, and reports it if it is worth that.
func (c *Collector) finish(w *write, report bool) {
	o := w.Object
	delete(c.writing, o.UID)
	if w.answered != nil {
		close(w.answered)
	}
	if kube.Absent(w.Err, w.resource, o.Name) {
		w.Err, w.reply.Gone, report = nil, true, false
	}
	c.reportWrite(w, report)
	if w.Err == nil && !w.Observed {
		c.writes++
	}

	left := w.reply.Object
	switch {
	case w.reply.Gone:
		c.informers.ObserveGone(o.Identity)
	case left != nil:
		c.informers.Observe(*left, o.Version)
	}
	n, ok := c.graph.Node(o.UID)
	if !ok || !w.inheritsBarrier() {
		return
	}
	if left != nil && n.Phase() == graph.Waiting && n.Version() == left.Version {
		w.vouches.at, c.reads.done[o.Identity] = c.now, w.vouches
		c.shareBarrier(n, w)
	}
	c.asOwner(n)
}

func (c *Collector) shareBarrier(n graph.Node, w *write) {
	if w.ownerPassed {
		c.graph.PassBarrier(n.Request())
	} else if owner, ok := c.graph.Node(w.barrierOf.UID); ok && owner.Request() == w.barrierOf {
		c.informers.ShareBarrier(n, owner)
	}
}
