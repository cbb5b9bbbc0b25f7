package collector

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

// An emptying is the work on one terminating namespace. It goes in passes, each
// of which reads the whole namespace and queues what is to be deleted.
type emptying struct {
	namespace graph.Object
	seen      time.Time
	emptyAt   time.Time              // when a read that finds it empty will count; zero unless one came too early
	status    corev1.NamespaceStatus // the conditions that were last found
	poll      time.Duration
	doomed    map[types.UID]graph.Object // queued for deletion
	refused   map[types.UID]refusal
	awaited   map[types.UID]bool // when these are gone, the next pass is due
	departed  map[types.UID]bool // gone since the present pass began; nil between passes
}

// A refusal is the last of some DELETEs whose error may only mean a stale version.
type refusal struct {
	Record
	count int
}

func (c *Collector) needsEmptying(n graph.Node) bool {
	return n.Phase() != graph.Live && !c.options.KeepNamespaces && n.Kind() == kube.Namespaces.GroupKind()
}

// emptyNamespace makes one pass, if the UID is that of a terminating namespace.
func (c *Collector) emptyNamespace(ctx context.Context, uid types.UID) error {
	var e *emptying
	if c.locked(func() { e = c.beginPass(uid) }); e == nil {
		return nil
	}
	defer c.locked(func() { e.departed = nil })
	began := time.Now()
	namespace, err := c.client.Namespace(ctx, e.namespace.Name)
	if kube.Absent(err, kube.Namespaces, e.namespace.Name) ||
		err == nil && (namespace.UID != uid || !slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes)) {
		return nil
	} else if err != nil {
		return err
	}
	contents, err := c.informers.Contents(ctx, namespace.Name)
	if err != nil {
		return err
	}

	var verdict namespaces.Verdict
	var failures []string
	var allowed bool
	c.locked(func() {
		if allowed = c.mayEmpty(uid); allowed {
			verdict = namespaces.Judge(contents, func(o graph.Object) string { return c.whyKept(e, o) })
			failures = c.deletionFailures(e, verdict.Delete)
			c.endPass(e, verdict, began)
		}
	})
	if !allowed || c.options.Observe {
		return nil
	}
	if err := c.describe(ctx, e, namespace, verdict, failures); err != nil || !verdict.Empty || began.Before(e.seen.Add(c.options.AdmissionLag)) {
		return err
	}
	namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers, func(f corev1.FinalizerName) bool { return f == corev1.FinalizerKubernetes })
	_, err = c.updateNamespace(ctx, e, gate.UpdateNamespace{Namespace: namespace, Part: kube.NamespaceFinalize})
	return err
}

// describe writes the conditions when what it finds has changed. The stock controller
// words them otherwise, and the two would overwrite each other without end.
func (c *Collector) describe(ctx context.Context, e *emptying, namespace *corev1.Namespace, verdict namespaces.Verdict, failures []string) error {
	found, now := e.status.DeepCopy(), time.Now()
	if !verdict.Describe(found, failures, now) {
		return nil
	}
	if verdict.Describe(&namespace.Status, failures, now) {
		written, err := c.updateNamespace(ctx, e, gate.UpdateNamespace{Namespace: namespace, Part: kube.NamespaceStatus})
		if !written {
			return err
		}
	}
	e.status = *found
	return nil
}

func (c *Collector) updateNamespace(ctx context.Context, e *emptying, request gate.UpdateNamespace) (written bool, _ error) {
	w, err := c.commit(ctx, func() (*write, error) {
		return &write{request: request, unreported: request.Part == kube.NamespaceStatus, Record: Record{
			Type: Stepped, Time: c.now, Object: e.namespace,
			Action: propagation.RemoveFinalizer, Finalizer: string(corev1.FinalizerKubernetes), Reason: "a complete read found it empty",
		}}, nil
	})
	if w == nil {
		return false, err
	}
	return w.Err == nil, w.Err
}

// awaitAdmissionLag returns once no namespace waits only for time to pass, and reports whether one did.
func (c *Collector) awaitAdmissionLag(ctx context.Context) (waited bool, _ error) {
	var last time.Time
	c.locked(func() {
		for _, e := range c.emptying {
			if e.emptyAt.After(last) && c.mayEmpty(e.namespace.UID) {
				last = e.emptyAt
			}
		}
	})
	if last.IsZero() {
		return false, nil
	}
	select {
	case <-time.After(max(time.Until(last), time.Millisecond)):
		return true, nil
	case <-ctx.Done():
		return true, ctx.Err()
	}
}

// mayEmpty spares a namespace the reads of a pass whose writes the gate would refuse.
func (c *Collector) mayEmpty(uid types.UID) bool {
	n, ok := c.graph.Node(uid)
	if !ok || !c.needsEmptying(n) {
		return false
	}
	hold := c.gate.Hold(gate.Write{Object: n.Object(), Request: gate.UpdateNamespace{}})
	if hold != nil {
		c.retryAfter(hold, n.Identity())
	}
	return hold == nil
}

func (c *Collector) beginPass(uid types.UID) *emptying {
	if !c.mayEmpty(uid) {
		return nil
	}
	n, _ := c.graph.Node(uid)
	e := c.emptying[n.Identity().Name]
	if e == nil || e.namespace.UID != uid {
		e = &emptying{namespace: n.Object(), seen: c.now, doomed: map[types.UID]graph.Object{}, refused: map[types.UID]refusal{}}
		c.emptying[e.namespace.Name] = e
	}
	e.departed, e.emptyAt = map[types.UID]bool{}, time.Time{}
	return e
}

func (c *Collector) endPass(e *emptying, verdict namespaces.Verdict, began time.Time) {
	e.awaited = map[types.UID]bool{}
	for _, o := range verdict.Awaited {
		if !e.departed[o.UID] {
			e.awaited[o.UID] = true
		}
	}
	group := -int(e.seen.UnixNano() % 1e9) // apart from those of cascades, which are positive
	for _, o := range verdict.Delete {
		if _, queued := e.doomed[o.UID]; !queued && e.awaited[o.UID] {
			c.queue.Add(o.UID, o.Kind, group)
		}
		if e.awaited[o.UID] {
			e.doomed[o.UID], c.doomedBy[o.UID] = o, e
		}
	}
	switch admitting := e.seen.Add(c.options.AdmissionLag); {
	case c.options.Observe:
	case verdict.Empty && began.Before(admitting):
		e.emptyAt = admitting
		c.queue.AddAfter(e.namespace.UID, e.namespace.Kind, 0, admitting.Sub(c.now))
	case verdict.Empty:
	case len(e.awaited) == 0 && len(verdict.Awaited) > 0:
		c.nextPass(e)
	default: // for what no watch tells of
		e.poll = min(max(2*e.poll, time.Second), 30*time.Second)
		c.queue.AddAfter(e.namespace.UID, e.namespace.Kind, 0, e.poll)
	}
}

func (c *Collector) nextPass(e *emptying) { c.queue.Add(e.namespace.UID, e.namespace.Kind, 0) }

func (c *Collector) whyKept(e *emptying, o graph.Object) string {
	if hold := c.gate.Hold(gate.Write{Object: o, Request: gate.Delete{}, Emptying: e.namespace.UID}); hold != nil {
		return hold.Reason
	}
	return ""
}

func (c *Collector) deletionFailures(e *emptying, left []graph.Object) (failures []string) {
	for _, o := range left {
		err := c.failures[o.UID].err
		if refused := e.refused[o.UID]; err == nil && refused.Object.Version == o.Version {
			err = refused.Err
		}
		if err != nil {
			failures = append(failures, fmt.Sprintf("cannot delete %s: %v", o.Identity, err))
		}
	}
	return failures
}

// deleteContent deletes an object if a pass has queued it. After a conflict, the next pass decides again.
func (c *Collector) deleteContent(ctx context.Context, uid types.UID) error {
	var e *emptying
	w, err := c.commit(ctx, func() (*write, error) {
		if e = c.doomedBy[uid]; e == nil {
			return nil, nil
		}
		return c.contentWrite(e, e.doomed[uid]), nil
	})
	if w != nil {
		err = w.Err
	}
	if e == nil || err != nil && (w == nil || !kube.Stale(err)) {
		return err
	}
	c.locked(func() {
		if delete(c.doomedBy, uid); err != nil {
			e.refused[uid] = refusal{w.Record, e.refused[uid].count + 1}
		}
		promising := err == nil || e.refused[uid].count <= idleConflicts
		if delete(e.doomed, uid); len(e.doomed) == 0 && promising && w != nil && !w.Observed {
			c.nextPass(e)
		}
	})
	return nil
}

func (c *Collector) contentWrite(e *emptying, o graph.Object) *write {
	if _, exists := c.graph.Node(e.namespace.UID); !exists {
		return nil
	}
	policy := ptr.Deref(namespaces.Policy(o), "")
	w := &write{request: gate.Delete{Policy: policy}, emptying: e.namespace.UID, Record: Record{
		Type: Stepped, Time: c.now, Object: o, Chain: []graph.Object{e.namespace},
		Action: propagation.Delete, Policy: policy, Reason: "its namespace is being deleted",
	}}
	if refused := e.refused[o.UID]; refused.count >= idleConflicts && sameFacts(refused.Object, o) {
		w.onAnyVersion() // or a busy object would stay for ever
	}
	return w
}

// contentGone moves an emptying on when the last object that it waits for is gone.
func (c *Collector) contentGone(n graph.Node) {
	if len(c.emptying) == 0 {
		return
	}
	if id := n.Identity(); id.Kind == kube.Namespaces.GroupKind() {
		delete(c.emptying, id.Name)
	} else if e := c.emptying[id.Namespace]; e != nil {
		if e.departed != nil {
			e.departed[id.UID] = true
		}
		if e.awaited[id.UID] {
			if delete(e.awaited, id.UID); len(e.awaited) == 0 {
				c.nextPass(e)
			}
		}
	}
}
