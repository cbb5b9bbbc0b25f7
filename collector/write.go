package collector

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/marks"
	"github.com/cascadegc/cascadegc/propagation"
)

// A write is a step copied out of the graph, so that it can be sent without the lock.
type write struct {
	Record
	patch    kube.Patch   // nil for a DELETE
	confirm  []graph.Node // good only until the lock is released
	resource kube.Resource

	anyVersion      bool
	inheritsBarrier bool

	reply *graph.Object
	gone  bool
	after *pendingRecords // that the object is gone, if that was seen before the reply
}

func (c *Collector) decide(n graph.Node, apply rule) *write {
	step := apply(c.rules, n, c.now)
	if c.takeLocally(n, step); !step.Action.Writes() {
		return nil
	}
	w := &write{Record: c.recordOf(Stepped, n), confirm: step.Confirm}
	w.Action, w.Policy, w.Grace, w.Finalizer, w.Reason = step.Action, step.Policy, step.Grace, step.Finalizer, step.Reason()
	switch step.Action {
	case propagation.DropReferences:
		w.patch = kube.DropReferences(w.Object, step.References)
	case propagation.RemoveFinalizer:
		w.patch = kube.RemoveFinalizer(w.Object, step.Finalizer)
	default:
		// Its waiting owners have passed the barrier, which covered all below them.
		w.inheritsBarrier = step.Policy == metav1.DeletePropagationForeground &&
			slices.ContainsFunc(step.Confirm, graph.Node.PassedBarrier)
	}
	return w
}

func (c *Collector) acknowledgement(n graph.Node) *write {
	if !c.needsAcknowledgement(n) {
		return nil
	}
	w := &write{Record: c.recordOf(Acknowledged, n)}
	w.Reason = "its deletion was requested through cascadegc"
	w.patch = kube.Annotate(w.Object, marks.Acknowledged, n.Marks().Deletion.ID)
	return w
}

// send makes the request, and leaves its outcome in w.
func (c *Collector) send(ctx context.Context, w *write) {
	o, began := w.Object, time.Now()
	switch {
	case c.options.Observe:
		w.Observed = true
	case w.patch != nil:
		var patched graph.Object
		if patched, w.Err = c.client.Patch(ctx, w.resource, o.Namespace, o.Name, w.patch); w.Err == nil {
			w.reply = &patched
		}
	default:
		w.reply, w.Err = c.client.Delete(ctx, w.resource, o.Namespace, o.Name, w.deleteOptions())
		w.gone = w.Err == nil && w.reply == nil
	}
	w.Took = time.Since(began)
}

func (w *write) deleteOptions() metav1.DeleteOptions {
	options := metav1.DeleteOptions{GracePeriodSeconds: w.Grace, Preconditions: &metav1.Preconditions{UID: &w.Object.UID}}
	if !w.anyVersion && w.Object.Version != "" {
		options.Preconditions.ResourceVersion = &w.Object.Version
	}
	if w.Policy != "" {
		options.PropagationPolicy = &w.Policy
	}
	return options
}

// finish tells the graph what a write showed, and reports it if it is worth that.
func (c *Collector) finish(w *write, report bool) {
	o := w.Object
	delete(c.writing, o.UID)
	if kube.Absent(w.Err, w.resource, o.Name) {
		w.Err, w.gone, report = nil, true, false
	}
	c.reportWrite(w, report)
	if w.Err == nil && !w.Observed {
		c.writes++
	}

	switch {
	case w.gone:
		c.informers.ObserveGone(o.Identity)
	case w.reply != nil:
		c.informers.Observe(*w.reply, o.Version)
	}
	if n, ok := c.graph.Node(o.UID); ok && w.inheritsBarrier {
		// Only the version precondition shows that nobody else deleted it first.
		if w.reply != nil && !w.anyVersion && n.Phase() == graph.Waiting && n.Version() == w.reply.Version {
			c.graph.PassBarrier(n.Request())
		}
		c.takeLocally(n, c.rules.AsOwner(n, c.now))
	}
}
