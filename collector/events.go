package collector

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
	"github.com/cascadegc/cascadegc/workqueue"
)

// eventRecorder sends Kubernetes Events. They are a courtesy: past a rate, or after
// three failures, they are dropped.
type eventRecorder struct {
	gate             *gate.Gate
	log              *slog.Logger
	queue            *workqueue.Queue[kube.Event, bool]
	said             *lru.Cache
	normal, warnings *rate.Limiter
}

func newEventRecorder(g *gate.Gate, log *slog.Logger) *eventRecorder {
	return &eventRecorder{
		gate: g, log: log, said: lru.New(8192),
		queue:  workqueue.New[kube.Event, bool](workqueue.Options{Workers: 2}),
		normal: rate.NewLimiter(2, 30), warnings: rate.NewLimiter(5, 100),
	}
}

func (r *eventRecorder) run(ctx context.Context) {
	r.queue.Run(ctx, func(ctx context.Context, event kube.Event) error {
		_, err := r.gate.Send(ctx, gate.Write{Request: gate.Event(event)})
		if err != nil && r.queue.Failures(event) == 2 {
			r.log.Debug("dropped an Event", "object", event.About.String(), "reason", event.Reason, "error", err)
			return nil
		}
		return err
	})
}

// isNew reports whether this is the first time lately that the topic comes up for the object.
func (r *eventRecorder) isNew(uid types.UID, topic string) bool {
	key := struct {
		types.UID
		string
	}{uid, topic}
	_, said := r.said.Get(key)
	if !said {
		r.said.Add(key, nil)
	}
	return !said
}

// recordEvent records an Event shortly, so that it does not compete with the cascade that it is about.
func (c *Collector) recordEvent(about graph.Identity, warning bool, reason, message string) {
	const delay = 250 * time.Millisecond
	limit := c.events.normal
	if warning {
		limit = c.events.warnings
	}
	resource, served := c.informers.Locate(about.Kind)
	// What trips the breaker may have used up the limit just before.
	if served && !c.options.Observe && (reason == breakerTripped || limit.Allow()) {
		version := resource.GroupVersion().String()
		event := kube.Event{About: about, APIVersion: version, Warning: warning, Reason: reason, Message: message}
		c.events.queue.AddAfter(event, warning, 0, delay)
	}
}

// warn says something about an object once, in the log and in an Event.
func (c *Collector) warn(about graph.Identity, reason, message string) {
	if c.events.isNew(about.UID, reason) {
		c.log.Warn(message, "object", about.String(), "event", reason)
		c.recordEvent(about, true, reason, message)
	}
}

func (c *Collector) reportReferences(n graph.Node) {
	for e := range n.Owners() {
		if _, resolved := e.Owner(); resolved {
			continue
		}
		if propagation.InvalidNamespace(e) {
			c.warn(n.Identity(), "OwnerRefInvalidNamespace", "invalid reference: "+propagation.Describe(e))
		} else if propagation.StateOf(e) == propagation.Unresolvable && (!e.OwnerKind().Served || propagation.ImpossibleName(e)) {
			c.warn(n.Identity(), "OwnerRefUnresolvable", "kept: "+propagation.Describe(e))
		} else if propagation.Unvouched(e) {
			c.reportUnvouched(n, e)
		}
	}
}

// reportUnvouched first gives the owner's watch the time to show its end, which a reply often does earlier.
func (c *Collector) reportUnvouched(n graph.Node, e graph.Edge) {
	const patience = 5 * time.Second
	if wait := e.UnresolvedSince().Add(patience).Sub(c.now); wait > 0 {
		c.queue.AddAfter(n.UID(), n.Kind(), 0, wait)
	} else {
		c.warn(n.Identity(), "OwnerNotSeen", "kept: "+propagation.Describe(e))
	}
}

func (c *Collector) reportAnnotations(n graph.Node) {
	marks := n.Marks()
	if marks.Needs != nil && len(marks.Needs.Faults) > 0 {
		c.warn(n.Identity(), "DependsOnInvalid", marks.Needs.Faults[0]+", so that entry holds nothing")
	}
	if marks.Owners != nil && marks.Owners.Fault != "" {
		c.warn(n.Identity(), "OwnersInvalid", "kept: "+marks.Owners.Fault)
	}
}

func (c *Collector) reportHold(n graph.Node, step propagation.Step) {
	switch {
	case step.Hold == propagation.Protected:
		c.warn(n.Identity(), "Protected", "kept: "+step.Reason())
	case step.Hold == propagation.Restored && step.Action == propagation.None:
		repair := "gc repair " + scopeFlag(n.Namespace()) + " --yes"
		c.warn(n.Identity(), "OwnerReplaced", "kept: "+step.Reason()+". To link it to that object: "+repair)
	case c.events.isNew(n.UID(), step.Hold.String()):
		c.log.Info("keep", "object", n.Identity().String(), "uid", string(n.UID()), "reason", step.Reason())
	}
}

// scopeFlag makes a command look where an object of the namespace is.
func scopeFlag(namespace string) string {
	if namespace == "" {
		return "-A"
	}
	return "-n " + namespace
}

func (c *Collector) onBarrier(n graph.Node, result informers.BarrierResult) {
	if !c.leads() {
		return
	}
	if result.Passed && c.options.OnRecord != nil && n.Phase() != graph.Live {
		r := c.recordOf(PassedBarrier, n)
		r.Took = result.Waited
		c.report(r)
	}
	switch {
	case len(result.Broken) == 0:
	case result.Passed && n.Phase() == graph.Live:
		c.warn(n.Identity(), "KindSkipped", "its deletion goes on without having read "+describeBroken(result.Broken))
	case result.Passed:
		c.warn(n.Identity(), "KindSkipped", "foreground deletion goes on without having read "+describeBroken(result.Broken))
	case n.Phase() == graph.Orphaning:
		c.warn(n.Identity(), "OrphanWaiting", orphanWaitsFor(result.Broken))
	}
}

func orphanWaitsFor(broken []informers.Broken) string {
	return fmt.Sprintf("orphaning waits until %s can be read, or the collector runs with --ignore-resource='%s'",
		describeBroken(broken), broken[0].Resource)
}

func describeBroken(broken []informers.Broken) string {
	const mostNamed = 5
	var names []string
	for _, b := range broken[:min(len(broken), mostNamed)] {
		names = append(names, b.Resource)
	}
	text := strings.Join(names, ", ")
	if len(broken) > mostNamed {
		text += fmt.Sprintf(" and %d more", len(broken)-mostNamed)
	}
	return fmt.Sprintf("%s (%v)", text, broken[0].Err)
}
