package collector

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

// The emptier empties terminating namespaces, under the collector's lock and through its queue and its gate.
// It goes in passes, each of which reads the whole namespace and queues what package namespaces says to delete.
type emptier struct {
	gc        *Collector
	byName    map[string]*emptying
	byContent map[types.UID]*emptying // for each object that is queued for deletion
}

// An emptying is the work on one namespace.
type emptying struct {
	namespace graph.Object
	seen      time.Time
	emptyAt   time.Time                  // when a read that finds it empty will count; zero unless one came too early
	status    corev1.NamespaceStatus     // the conditions that were last found
	queued    map[types.UID]graph.Object // for deletion
	refused   map[types.UID]refusal
	departed  map[types.UID]bool // gone since the present pass began; nil between passes
	next      nextPass
}

// A refusal is the last of some DELETEs whose error may only mean a stale version.
type refusal struct {
	Record
	count int
}

func (m *emptier) reset() { m.byName, m.byContent = map[string]*emptying{}, map[types.UID]*emptying{} }

func (m *emptier) needed(n graph.Node) bool {
	return n.Phase() != graph.Live && !m.gc.options.KeepNamespaces && isNamespace(n)
}

// allowed spares a namespace the reads of a pass whose writes the gate would refuse.
func (m *emptier) allowed(uid types.UID) bool {
	n, ok := m.gc.graph.Node(uid)
	if !ok || !m.needed(n) {
		return false
	}
	hold := m.gc.gate.Hold(gate.Write{Object: n.Object(), Request: gate.UpdateNamespace{}})
	if hold != nil {
		m.gc.retryAfter(hold, n.Identity())
	}
	return hold == nil
}

// pass makes one, if the UID is that of a terminating namespace.
func (m *emptier) pass(ctx context.Context, uid types.UID) error {
	var e *emptying
	m.gc.locked(func() { e = m.beginPass(uid) })
	if e == nil {
		return nil
	}
	defer m.gc.locked(func() { e.departed = nil })
	tooEarly := time.Now().Before(e.seen.Add(m.gc.options.AdmissionLag))
	namespace, err := m.gc.client.Namespace(ctx, e.namespace.Name)
	switch {
	case kube.Absent(err, kube.Namespaces, e.namespace.Name):
		return nil
	case err != nil || namespace.UID != uid || !slices.ContainsFunc(namespace.Spec.Finalizers, isStandard):
		return err
	}
	contents, err := m.gc.informers.Contents(ctx, namespace.Name)
	if err != nil {
		return err
	}

	var pass *namespaces.Pass
	var failures []string
	m.gc.locked(func() {
		if m.allowed(uid) {
			pass = ptr.To(namespaces.NextPass(m.gc.graph, uid, namespaces.Contents{
				Objects: contents.Objects, Ignored: contents.Ignored,
				Undiscovered: errorsOf(contents.Undiscovered), Unlisted: errorsOf(contents.Unlisted),
			}, m.gc.now))
			failures = m.failures(e, pass.Delete)
			m.endPass(e, pass, contents, tooEarly)
		}
	})
	if pass == nil || m.gc.options.Observe {
		return nil
	}
	if err := m.describe(ctx, e, namespace, pass, failures); err != nil || !pass.Empty || tooEarly {
		return err
	}
	namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers, isStandard)
	_, err = m.update(ctx, e, gate.UpdateNamespace{Namespace: namespace, Part: kube.NamespaceFinalize})
	return err
}

func isStandard(f corev1.FinalizerName) bool { return f == corev1.FinalizerKubernetes }

func errorsOf(broken []informers.Broken) map[string]error {
	byResource := map[string]error{}
	for _, b := range broken {
		byResource[b.Resource] = b.Err
	}
	return byResource
}

func (m *emptier) beginPass(uid types.UID) *emptying {
	if !m.allowed(uid) {
		return nil
	}
	n, _ := m.gc.graph.Node(uid)
	e := m.byName[n.Identity().Name]
	if e == nil || e.namespace.UID != uid {
		e = &emptying{namespace: n.Object(), seen: m.gc.now, queued: map[types.UID]graph.Object{}, refused: map[types.UID]refusal{}}
		m.byName[e.namespace.Name] = e
	}
	e.departed, e.emptyAt, e.next.changed = map[types.UID]bool{}, time.Time{}, false
	return e
}

func (m *emptier) endPass(e *emptying, pass *namespaces.Pass, contents informers.Contents, tooEarly bool) {
	e.next.expect(pass, len(contents.Objects), e.departed)
	group := -int(e.seen.UnixNano() % 1e9) // apart from those of cascades, which are positive
	for _, o := range pass.Delete {
		if !e.next.awaited[o.UID] {
			continue
		}
		if _, queued := e.queued[o.UID]; !queued {
			m.gc.queue.Add(o.UID, o.Kind, group)
		}
		e.queued[o.UID], m.byContent[o.UID] = o, e
	}
	switch {
	case m.gc.options.Observe:
	case pass.Empty && tooEarly:
		m.queueFinalPass(e)
	case pass.Empty:
	case e.next.due(pass):
		m.queueNextPass(e)
	case len(pass.Delete) > 0 && e.next.delay == 0: // the end of those DELETEs calls for the next pass, unless one fails
		e.next.backOff()
		m.gc.queue.AddAfter(e.namespace.UID, e.namespace.Kind, 0, max(time.Second, e.seen.Add(m.gc.options.AdmissionLag).Sub(m.gc.now)))
	case !m.watchesTell(e, pass, contents):
		m.gc.queue.AddAfter(e.namespace.UID, e.namespace.Kind, 0, e.next.backOff())
	}
}

func (m *emptier) queuePass(e *emptying) { m.gc.queue.Add(e.namespace.UID, e.namespace.Kind, 0) }

func (m *emptier) failures(e *emptying, left []graph.Object) (failures []string) {
	for _, o := range left {
		err := m.gc.failures[o.UID].err
		if refused := e.refused[o.UID]; err == nil && refused.Object.Version == o.Version {
			err = refused.Err
		}
		if err != nil {
			failures = append(failures, fmt.Sprintf("cannot delete %s: %v", o.Identity, err))
		}
	}
	return failures
}

// describe writes the conditions when what it finds has changed. The stock controller
// words them otherwise, and the two would overwrite each other without end.
func (m *emptier) describe(ctx context.Context, e *emptying, ns *corev1.Namespace, p *namespaces.Pass, failures []string) error {
	found, now := e.status.DeepCopy(), time.Now()
	if !p.Describe(found, failures, now) {
		return nil
	}
	if p.Describe(&ns.Status, failures, now) {
		if written, err := m.update(ctx, e, gate.UpdateNamespace{Namespace: ns, Part: kube.NamespaceStatus}); !written {
			return err
		}
	}
	e.status = *found
	return nil
}

func (m *emptier) update(ctx context.Context, e *emptying, request gate.UpdateNamespace) (written bool, _ error) {
	w, err := m.gc.commit(ctx, func() (*write, error) {
		return &write{request: request, unreported: request.Part == kube.NamespaceStatus, Record: Record{
			Type: Stepped, Time: m.gc.now, Object: e.namespace, Action: propagation.RemoveFinalizer,
			Finalizer: string(corev1.FinalizerKubernetes), Reason: "a complete read found it empty",
		}}, nil
	})
	if w == nil {
		return false, err
	}
	return w.Err == nil, w.Err
}

// deleteContent deletes an object if a pass has queued it. After a conflict, the next pass decides again.
func (m *emptier) deleteContent(ctx context.Context, uid types.UID) error {
	var e *emptying
	w, err := m.gc.commit(ctx, func() (*write, error) {
		e = m.byContent[uid]
		if e == nil {
			return nil, nil
		}
		return m.contentWrite(e, e.queued[uid]), nil
	})
	if w != nil {
		err = w.Err
	}
	if e == nil || err != nil && (w == nil || !kube.Stale(err)) {
		return err
	}
	m.gc.locked(func() {
		delete(m.byContent, uid)
		delete(e.queued, uid)
		if err != nil {
			e.refused[uid] = refusal{w.Record, e.refused[uid].count + 1}
		}
		promising := err == nil || e.refused[uid].count <= idleConflicts
		if len(e.queued) == 0 && promising && w != nil && !w.Observed {
			m.queuePassAfterDeletes(e)
		}
	})
	return nil
}

// queuePassAfterDeletes has the conditions tell what stays, and tries again what met a conflict.
func (m *emptier) queuePassAfterDeletes(e *emptying) {
	if len(e.next.awaited) == 0 {
		m.queueNextPass(e)
	} else {
		m.queuePass(e)
	}
}

func (m *emptier) contentWrite(e *emptying, o graph.Object) *write {
	if _, exists := m.gc.graph.Node(e.namespace.UID); !exists {
		return nil
	}
	options := metav1.DeleteOptions{PropagationPolicy: namespaces.Policy(o)}
	w := &write{request: gate.Delete{Options: options}, emptying: e.namespace.UID, Record: Record{
		Type: Stepped, Time: m.gc.now, Object: o, Chain: []graph.Object{e.namespace},
		Action: propagation.Delete, Policy: ptr.Deref(options.PropagationPolicy, ""), Reason: "its namespace is being deleted",
	}}
	if refused := e.refused[o.UID]; refused.count >= idleConflicts && sameFacts(refused.Object, o) {
		w.onAnyVersion() // or a busy object would stay for ever
	}
	return w
}

// awaitAdmissionLag returns once no namespace waits only for time to pass, and reports whether one did.
func (m *emptier) awaitAdmissionLag(ctx context.Context) (waited bool, _ error) {
	var last time.Time
	m.gc.locked(func() {
		for _, e := range m.byName {
			if e.emptyAt.After(last) && m.allowed(e.namespace.UID) {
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
