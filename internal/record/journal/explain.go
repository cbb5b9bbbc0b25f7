package journal

import (
	"cmp"
	"errors"
	"hash/maphash"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// explain turns a record into an entry, unless it is not worth a line.
func (m *memory) explain(r collector.Record) (Entry, bool) {
	switch r.Type {
	case collector.Terminating:
		m.sawTerminating(r.Object)
		return Entry{}, false
	case collector.Gone, collector.Witnessed:
		m.age(r.Time)
		return m.explainEnd(r), true
	case collector.Stepped:
		m.age(r.Time)
		return m.explainStep(r)
	default:
		return Entry{}, false
	}
}

func (m *memory) explainEnd(r collector.Record) Entry {
	o := r.Object
	t := m.get(o.UID)
	t.began = m.sawGone(o)
	if t.deleted && t.cause != nil && len(t.cause.Owners) > 0 { // the reply to a DELETE may have no version
		t.began = max(t.began, m.began(t.cause.Owners[0].UID))
	}
	m.put(o.UID, t)

	e := Entry{
		Version: Version, Time: r.Time.UTC(), Step: Gone, Object: objectOf(o.Identity), Policy: policyOf(o),
		DeletedBy: m.deleterOf(o, t), DeletedAt: deletedAt(o), Standby: r.Type == collector.Witnessed, Cause: m.causeOf(r),
	}
	if e.Standby && e.DeletedBy == ByOther {
		e.DeletedBy = ByUnknown
	}
	if cause, inside := m.throughNamespace(o); inside && !t.deleted && (len(e.Owners) == 0 || e.Partial) {
		e.Cause = cause
	}
	shared := m.share(e.Cause)
	t = m.get(o.UID)
	t.cause, t.gone, t.clusterScoped = shared, true, o.Namespace == ""
	m.put(o.UID, t)
	return e
}

func (m *memory) explainStep(r collector.Record) (Entry, bool) {
	e := Entry{Version: Version, Time: r.Time.UTC(), Object: objectOf(r.Object.Identity), Cause: m.causeOf(r)}
	shared := m.share(e.Cause)
	t := m.get(r.Object.UID)
	e.Step, e.Policy, e.Grace, e.Finalizer = stepOf(r.Action), r.Policy, r.Grace, r.Finalizer
	e.Reason, e.Observed = clip(r.Reason)+onTheNode(r), r.Observed
	if r.Err != nil {
		e.Error = clip(r.Err.Error())
		t.doubted = t.doubted || e.Step == Delete && !refused(r.Err)
	}
	if e.Deletes() {
		t.cause, t.deleted = shared, true
	}
	// A step that is not made comes up again and again.
	last := t.unmade
	t.unmade = 0
	if e.Observed || r.Err != nil {
		t.unmade = uint32(maphash.String(m.seed, string(e.Step)+e.Finalizer)) | 1
	}
	m.put(r.Object.UID, t)
	return e, t.unmade == 0 || t.unmade != last
}

// onTheNode says where a Pod's containers do not follow the grace period that was sent.
func onTheNode(r collector.Record) string {
	switch {
	case r.Object.Kind != (schema.GroupKind{Kind: "Pod"}) || r.Grace == nil || r.Err != nil:
		return ""
	case *r.Grace == 0:
		return "; this does not wait for its node, where its containers may run on"
	case r.Action == propagation.Shorten:
		return "; a kubelet that has begun to stop it keeps to the earlier grace period"
	}
	return ""
}

func stepOf(action propagation.Action) Step {
	switch action {
	case propagation.Delete:
		return Delete
	case propagation.DropReferences:
		return DropReferences
	case propagation.RemoveFinalizer:
		return RemoveFinalizer
	case propagation.Shorten:
		return ShortenGrace
	default:
		return Step(strings.ReplaceAll(action.String(), " ", "-"))
	}
}

// policyOf is the policy that an object's last state shows, if any.
func policyOf(o graph.Object) metav1.DeletionPropagation {
	switch o.Phase() {
	case graph.Waiting:
		return metav1.DeletePropagationForeground
	case graph.Orphaning:
		return metav1.DeletePropagationOrphan
	default:
		return ""
	}
}

// deletedAt is in whole seconds. It is zero for an object that was never terminating.
func deletedAt(o graph.Object) time.Time {
	if o.Phase() == graph.Live {
		return time.Time{}
	}
	return o.Deadline.Add(-time.Duration(o.Grace) * time.Second).UTC()
}

func (m *memory) deleterOf(o graph.Object, t trace) Deleter {
	switch {
	case t.deleted:
		return ByCollector
	case t.doubted, o.Phase() != graph.Live && deletedAt(o).Before(m.since.Truncate(time.Second)):
		return ByUnknown
	}
	return ByOther
}

// causeOf follows the owners that wait for the object, and then those that have departed.
func (m *memory) causeOf(r collector.Record) Cause {
	stepped := r.Type == collector.Stepped
	dropping := stepped && r.Action == propagation.DropReferences
	if t := m.get(r.Object.UID); t.deleted && t.cause != nil && !dropping {
		return *t.cause
	}
	c, top, rest := Cause{}, r.Object, r.Chain
	if !dropping {
		c.Request = requestOf(top)
	}
	for ; len(rest) > 0; top, rest = rest[0], rest[1:] {
		owner, first := rest[0], len(c.Owners) == 0
		if m.wentAhead(top, owner.UID, r) {
			break
		}
		if phase := owner.Phase(); phase != graph.Waiting && (!first || !stepped || !explains(phase, r.Action)) {
			break
		}
		c = c.joined(Cause{Owners: []Object{objectOf(owner.Identity)}, Request: requestOf(owner)})
		if t := m.get(owner.UID); t.deleted && t.cause != nil {
			return c.joined(*t.cause)
		}
		if len(rest) == 1 && owner.Kind == namespaceKind {
			return c // the chain of a namespace's content does not go on to the namespace's owners
		}
	}
	if len(rest) > 0 && (!dropping || len(c.Owners) > 0) {
		return c // it has an owner that stays, so its deletion began with itself
	}
	return c.joined(m.departed(top, r))
}

// wentAhead reports whether an object's deletion began before its owner's, and so is not explained by it.
// A write that the owner calls for is, whenever it began.
func (m *memory) wentAhead(o graph.Object, owner types.UID, r collector.Record) bool {
	endsItsOwn := r.Finalizer == graph.FinalizerForeground || r.Finalizer == graph.FinalizerOrphan
	calledFor := r.Type == collector.Stepped && o.UID == r.Object.UID && !endsItsOwn
	return !calledFor && m.earlier(o.UID, owner)
}

// explains reports whether an owner that does not wait is still the reason for a step on its dependent.
func explains(owner graph.Phase, action propagation.Action) bool {
	return owner == graph.Orphaning && action == propagation.DropReferences ||
		owner == graph.Terminating && action == propagation.Delete
}

// departed is the cause that comes through an object's owners which do not exist.
func (m *memory) departed(o graph.Object, r collector.Record) Cause {
	var unseen []Object
	unproven := sets.New(r.Unproven...)
	for ref := range o.NamedOwners() {
		if ref.UID == r.Object.UID || slices.ContainsFunc(r.Chain, func(owner graph.Object) bool { return owner.UID == ref.UID }) {
			continue
		}
		owner := objectOf(ref)
		t := m.get(ref.UID)
		if t.clusterScoped {
			owner.Namespace = ""
		}
		switch {
		case m.wentAhead(o, ref.UID, r):
		case t.gone:
			return cmp.Or(t.cause, &Cause{}).through(owner)
		case !unproven.Has(ref.UID):
			unseen = append(unseen, owner)
		}
	}
	// Beside an owner that exists, others may too, and the record does not say which.
	if len(unseen) == 0 || len(unseen) > 1 && len(r.Chain) > 0 {
		return Cause{}
	}
	return Cause{Owners: unseen[:1], Partial: true}
}

// refused reports an answer which shows that the request changed nothing.
func refused(err error) bool {
	var status *apierrors.StatusError
	answered := errors.As(err, &status)
	return answered && status.ErrStatus.Code < http.StatusInternalServerError
}
