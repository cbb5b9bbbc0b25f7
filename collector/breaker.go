package collector

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
)

const (
	breakerWindow  = time.Minute
	breakerTripped = "BreakerTripped" // the reason of its Event
)

// The breaker holds the objects whose owners went missing in large numbers, as
// after a restore. It counts them in the whole scope, and holds in the namespaces
// where they are. Tripped, it is a record in the cluster, so it survives a
// restart and the rules see it as they see a suspension.
type breaker struct {
	graph *graph.Graph
	limit int // zero turns it off
	log   *slog.Logger

	dangling   map[types.UID]*danglingObject
	window     []*danglingObject // those counted in the last minute, oldest first
	looked     int               // how many of the window a trip has dealt with
	unrecorded map[string]bool   // the namespaces where it has tripped and no record says so yet
	swept      time.Time
	warned     bool
}

type danglingObject struct {
	uid       types.UID
	namespace string
	counted   time.Time
	held      bool
}

func newBreaker(g *graph.Graph, limit int, log *slog.Logger) breaker {
	return breaker{graph: g, limit: limit, log: log, dangling: map[types.UID]*danglingObject{}, unrecorded: map[string]bool{}}
}

// count counts each object once for as long as it dangles, and reports whether that tripped the breaker anywhere.
func (b *breaker) count(n graph.Node, step propagation.Step, now time.Time) bool {
	if b.limit == 0 || !step.Dangling && len(b.dangling) == 0 {
		return false
	}
	uid, held := n.UID(), step.Hold == propagation.Breaker
	if !step.Dangling {
		delete(b.dangling, uid)
		return false
	}
	// One whose hold ended although nobody released it is counted again.
	if known := b.dangling[uid]; known != nil && (held || !known.held) {
		known.held = held
		return false
	}
	o := &danglingObject{uid: uid, namespace: n.Namespace(), counted: now, held: held}
	b.dangling[uid] = o
	b.window = append(b.window, o)
	b.expire(now)
	return len(b.window) > b.limit && b.trip(now)
}

func (b *breaker) expire(now time.Time) {
	for len(b.window) > 0 && now.Sub(b.window[0].counted) > breakerWindow {
		b.window, b.looked = b.window[1:], max(b.looked-1, 0)
	}
}

// trip extends the hold to the namespaces in the window that it does not cover.
func (b *breaker) trip(now time.Time) bool {
	uncovered := func(o *danglingObject) bool { return !b.unrecorded[o.namespace] && !b.holds(o.namespace, now) }
	if !slices.ContainsFunc(b.window[b.looked:], uncovered) {
		b.looked = len(b.window)
		return false
	}
	// What has since been repaired, released or deleted no longer counts.
	b.window = slices.DeleteFunc(b.window, func(o *danglingObject) bool {
		_, exists := b.graph.Node(o.uid)
		return !exists || b.dangling[o.uid] != o
	})
	b.looked = 0
	if len(b.window) <= b.limit {
		return false
	}
	b.looked = len(b.window)
	for _, o := range b.window {
		if uncovered(o) {
			b.unrecorded[o.namespace] = true
			b.log.Warn(b.warning(o.namespace), "namespace", o.namespace)
		}
	}
	return true
}

func (b *breaker) reason() string {
	return fmt.Sprintf("the breaker has tripped: more than %d objects in a minute would go for owners whose deletion nobody saw",
		b.limit)
}

func (b *breaker) warning(namespace string) string {
	return fmt.Sprintf("%s; `gc why %s` lists them, with the commands that repair or release them",
		b.reason(), scopeFlag(namespace))
}

func (b *breaker) holds(namespace string, now time.Time) bool {
	for _, s := range b.graph.Suspensions() {
		if s.Breaker && s.ActiveAt(now) && s.Covers(namespace) {
			return true
		}
	}
	return false
}

func (b *breaker) tripped(now time.Time) bool {
	for _, s := range b.graph.Suspensions() {
		if s.Breaker && s.ActiveAt(now) && (s.Namespaces == nil || len(s.Namespaces) > 0) {
			return true
		}
	}
	return len(b.unrecorded) > 0
}

// handOverToRecords takes a namespace for recorded as soon as the graph shows it.
// Any later, and a hold that was released at once would be written again.
func (b *breaker) handOverToRecords(now time.Time) {
	maps.DeleteFunc(b.unrecorded, func(namespace string, _ bool) bool { return b.holds(namespace, now) })
}

func (b *breaker) sweep(now time.Time) {
	if now.Sub(b.swept) < breakerWindow {
		return
	}
	b.swept = now
	b.expire(now)
	maps.DeleteFunc(b.dangling, func(uid types.UID, _ *danglingObject) bool {
		_, exists := b.graph.Node(uid)
		return !exists
	})
}

// tendBreaker writes the records of a breaker that has tripped.
func (c *Collector) tendBreaker(ctx context.Context) {
	byHome := map[string][]string{}
	c.locked(func() {
		c.breaker.sweep(c.now)
		if c.options.Observe {
			return
		}
		for namespace := range c.breaker.unrecorded {
			home := annotations.ClusterRecords
			if len(c.options.Namespaces) > 0 { // a tenant's collector has one in each of its own
				home = namespace
			}
			byHome[home] = append(byHome[home], namespace)
		}
	})
	for home, namespaces := range byHome {
		err := c.recordBreaker(ctx, home, namespaces)
		c.locked(func() {
			switch {
			case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), kube.Absent(err, kube.Namespaces, home):
				delete(c.breaker.unrecorded, home) // what it would hold goes with the namespace
				c.graph.TouchAll()
			case err != nil && !kube.Stale(err) && !c.breaker.warned && ctx.Err() == nil:
				c.breaker.warned = true
				c.log.Warn("cannot record the breaker, so its hold cannot be released until that works",
					"namespace", home, "error", err)
			}
		})
	}
}

// recordBreaker adds the namespaces to the record in home, which it makes if there is none.
func (c *Collector) recordBreaker(ctx context.Context, home string, namespaces []string) error {
	if err := c.gate.Await(ctx); err != nil { // which reads the record as it is now
		return err
	}
	var w gate.Write
	var err error
	c.locked(func() { w, err = c.breakerWrite(home, namespaces) })
	if w.Request == nil {
		return err
	}
	reply, err := c.gate.Send(ctx, w)
	if record := reply.Object; record != nil {
		c.locked(func() {
			c.informers.Add(*record)
			c.recordEvent(record.Identity, true, breakerTripped, c.breaker.warning(record.Marks.Suspension.Namespace))
		})
	}
	return err
}

func (c *Collector) breakerWrite(home string, namespaces []string) (w gate.Write, _ error) {
	namespaces = slices.DeleteFunc(namespaces, func(namespace string) bool { return !c.breaker.unrecorded[namespace] })
	if len(namespaces) == 0 {
		return w, nil
	}
	for record, s := range c.graph.Suspensions() {
		if id := record.Identity(); s.Breaker && id.Namespace == home && id.Name == annotations.BreakerRecord {
			w.Object = record.Object()
			namespaces = append(namespaces, s.Namespaces...)
		}
	}
	slices.Sort(namespaces)
	namespaces = slices.Compact(namespaces)
	hold := annotations.Suspension{Breaker: true, Namespaces: namespaces, Reason: c.breaker.reason(), Requester: "cascadegc"}
	meta, err := hold.Record(home, annotations.BreakerRecord)
	if err != nil {
		return w, err
	}
	w.Resource.Kind = annotations.RecordKind.Kind
	w.Resource.GroupVersionResource, _ = c.informers.Locate(annotations.RecordKind)
	w.Request = gate.CreateRecord{ObjectMeta: meta}
	if w.Object.UID != "" {
		unchanged := kube.Operation{Op: "test", Path: "/metadata/resourceVersion", Value: w.Object.Version}
		widen := kube.Annotate(w.Object, annotations.SuspensionKey, meta.Annotations[annotations.SuspensionKey])
		w.Request = append(gate.PatchRecord{unchanged}, widen...)
	}
	return w, nil
}
