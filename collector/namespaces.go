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
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/purge"
	"github.com/cascadegc/cascadegc/propagation"
)

// admissionLag is how long an API server may go on admitting objects to a
// namespace that another one has marked as terminating.
const admissionLag = time.Second

// An emptying is the work on one terminating namespace. It goes in passes, each
// of which reads the whole namespace and queues what is to be deleted.
type emptying struct {
	namespace graph.Object
	seen      time.Time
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

	var verdict purge.Verdict
	var described, allowed bool
	c.locked(func() {
		if allowed = c.mayEmpty(uid); allowed {
			verdict = purge.Judge(contents, func(o graph.Object) string { return c.whyKept(e, o) })
			described = verdict.Describe(&namespace.Status, c.purgeFailures(e, verdict.Delete), c.now)
			c.endPass(e, verdict)
		}
	})
	if !allowed || c.options.Observe {
		return nil
	}
	if early := e.seen.Add(admissionLag).Sub(began); verdict.Empty && early > 0 {
		return c.emptyAfter(ctx, uid, early-time.Since(began))
	}
	if described {
		if namespace, err = c.client.UpdateNamespace(ctx, namespace, kube.NamespaceStatus); err != nil {
			return unlessAbsent(err, e)
		}
	}
	if verdict.Empty {
		return unlessAbsent(c.finalize(ctx, e, namespace), e)
	}
	return nil
}

// emptyAfter keeps its worker, so that Settle waits too.
func (c *Collector) emptyAfter(ctx context.Context, uid types.UID, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return c.emptyNamespace(ctx, uid)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// unlessAbsent allows for the stock namespace controller being quicker.
func unlessAbsent(err error, e *emptying) error {
	if kube.Absent(err, kube.Namespaces, e.namespace.Name) {
		return nil
	}
	return err
}

func (c *Collector) finalize(ctx context.Context, e *emptying, namespace *corev1.Namespace) error {
	namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers, func(f corev1.FinalizerName) bool { return f == corev1.FinalizerKubernetes })
	w := &write{resource: kube.Namespaces, Record: Record{
		Type: Stepped, Time: time.Now(), Object: e.namespace,
		Action: propagation.RemoveFinalizer, Finalizer: string(corev1.FinalizerKubernetes), Reason: "a complete read found it empty",
	}}
	c.locked(func() { c.writing[namespace.UID] = w })
	_, w.Err = c.client.UpdateNamespace(ctx, namespace, kube.NamespaceFinalize)
	c.locked(func() { c.finish(w, w.Err == nil) })
	return w.Err
}

func (c *Collector) mayEmpty(uid types.UID) bool {
	n, ok := c.graph.Node(uid)
	if !ok || !c.needsEmptying(n) {
		return false
	}
	if record, suspended := propagation.SuspensionOf(n, c.now); suspended {
		if until := record.Marks().Suspension.Until; !until.IsZero() {
			c.queue.AddAfter(uid, n.Kind(), 0, until.Sub(c.now))
		}
		return false
	}
	return c.mayWrite()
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
	e.departed = map[types.UID]bool{}
	return e
}

func (c *Collector) endPass(e *emptying, verdict purge.Verdict) {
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
	switch {
	case c.options.Observe || verdict.Empty:
	case len(e.awaited) == 0 && len(verdict.Awaited) > 0:
		c.nextPass(e)
	default: // for what no watch tells of
		e.poll = min(max(2*e.poll, time.Second), 30*time.Second)
		c.queue.AddAfter(e.namespace.UID, e.namespace.Kind, 0, e.poll)
	}
}

func (c *Collector) nextPass(e *emptying) { c.queue.Add(e.namespace.UID, e.namespace.Kind, 0) }

func (c *Collector) whyKept(e *emptying, o graph.Object) string {
	switch hold, record := purge.Guard(c.graph, o, e.namespace.UID, c.now); {
	case hold == propagation.NotHeld:
		return ""
	case hold == propagation.Protected:
		return "it is protected"
	case record == o.Identity:
		return "it records a suspension, which `gc resume` ends"
	default:
		return fmt.Sprintf("collection is suspended by %s", record)
	}
}

func (c *Collector) purgeFailures(e *emptying, left []graph.Object) (failures []string) {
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
	var w *write
	c.locked(func() {
		if e = c.doomedBy[uid]; e != nil {
			w = c.contentWrite(e, e.doomed[uid])
		}
	})
	if e == nil {
		return nil
	}
	var err error
	if w != nil {
		c.send(ctx, w)
		c.locked(func() { c.finish(w, w.Err == nil) })
		if err = w.Err; err != nil && !kube.Stale(err) {
			return err
		}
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
	resource, served := c.informers.Locate(o.Kind)
	if !served || !c.mayEmpty(e.namespace.UID) || c.whyKept(e, o) != "" {
		return nil
	}
	w := &write{resource: kube.Resource{GroupVersionResource: resource, Kind: o.Kind.Kind}, Record: Record{
		Type: Stepped, Time: c.now, Object: o, Chain: []graph.Object{e.namespace},
		Action: propagation.Delete, Policy: ptr.Deref(purge.Policy(o), ""), Reason: "its namespace is being deleted",
	}}
	refused := e.refused[o.UID]
	w.anyVersion = refused.count >= idleConflicts && sameFacts(refused.Object, o) // or a busy object would stay for ever
	c.writing[o.UID] = w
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
