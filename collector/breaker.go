package collector

import (
	"context"
	"fmt"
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

func (c *Collector) resetBreaker() {
	c.breaker = breaker{dangling: map[types.UID]*danglingObject{}, unrecorded: map[string]bool{}}
	c.rules.Tripped = c.breaker.unrecorded
	if c.options.MaxDangling > 0 || c.options.RestoreHold > 0 {
		c.rules.Quarantine = breakerWindow
	}
}

// countDangling counts each object once for as long as it dangles, and reports whether that tripped the breaker anywhere.
func (c *Collector) countDangling(n graph.Node, step propagation.Step) bool {
	b := &c.breaker
	if c.options.MaxDangling == 0 || !step.Dangling && len(b.dangling) == 0 {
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
	o := &danglingObject{uid: uid, namespace: n.Namespace(), counted: c.now, held: held}
	b.dangling[uid], b.window = o, append(b.window, o)
	b.expire(c.now)
	return len(b.window) > c.options.MaxDangling && c.trip()
}

func (b *breaker) expire(now time.Time) {
	for len(b.window) > 0 && now.Sub(b.window[0].counted) > breakerWindow {
		b.window, b.looked = b.window[1:], max(b.looked-1, 0)
	}
}

// trip extends the hold to the namespaces in the window that it does not cover.
func (c *Collector) trip() bool {
	b := &c.breaker
	uncovered := func(o *danglingObject) bool { return !b.unrecorded[o.namespace] && !c.breakerHolds(o.namespace) }
	if !slices.ContainsFunc(b.window[b.looked:], uncovered) {
		b.looked = len(b.window)
		return false
	}
	// What has since been repaired, released or deleted no longer counts.
	b.window = slices.DeleteFunc(b.window, func(o *danglingObject) bool {
		_, exists := c.graph.Node(o.uid)
		return !exists || b.dangling[o.uid] != o
	})
	b.looked = 0
	if len(b.window) <= c.options.MaxDangling {
		return false
	}
	b.looked = len(b.window)
	for _, o := range b.window {
		if uncovered(o) {
			b.unrecorded[o.namespace] = true
			c.log.Warn(c.breakerReason()+"; "+wayOut(o.namespace), "namespace", o.namespace)
		}
	}
	return true
}

func (c *Collector) breakerReason() string {
	return fmt.Sprintf("the breaker has tripped: more than %d objects in a minute would go for owners whose deletion nobody saw",
		c.options.MaxDangling)
}

func wayOut(namespace string) string {
	return fmt.Sprintf("`gc why %s` lists them, with the commands that repair or release them", scopeFlag(namespace))
}

func (c *Collector) breakerHolds(namespace string) bool {
	for _, s := range c.graph.Suspensions() {
		if s.Breaker && s.ActiveAt(c.now) && s.Covers(namespace) {
			return true
		}
	}
	return false
}

func (c *Collector) breakerTripped() bool {
	for _, s := range c.graph.Suspensions() {
		if s.Breaker && s.ActiveAt(c.now) && (s.Namespaces == nil || len(s.Namespaces) > 0) {
			return true
		}
	}
	return len(c.breaker.unrecorded) > 0
}

// handOverToRecords takes a namespace for recorded as soon as the graph shows it.
// Any later, and a hold that was released at once would be written again.
func (c *Collector) handOverToRecords() {
	maps.DeleteFunc(c.breaker.unrecorded, func(namespace string, _ bool) bool { return c.breakerHolds(namespace) })
}

// tendBreaker writes the records of a breaker that has tripped.
func (c *Collector) tendBreaker(ctx context.Context) {
	byHome := map[string][]string{}
	c.locked(func() {
		c.sweepDangling()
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
				c.log.Warn("cannot record the breaker, so its hold cannot be released until that works", "namespace", home, "error", err)
			}
		})
	}
}

func (c *Collector) sweepDangling() {
	b := &c.breaker
	if c.now.Sub(b.swept) < breakerWindow {
		return
	}
	b.swept = c.now
	b.expire(c.now)
	maps.DeleteFunc(b.dangling, func(uid types.UID, _ *danglingObject) bool {
		_, exists := c.graph.Node(uid)
		return !exists
	})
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
	if reply.Object != nil {
		c.locked(func() {
			c.informers.Add(*reply.Object)
			c.recordEvent(reply.Object.Identity, true, breakerTripped, c.breakerReason()+"; "+wayOut(reply.Object.Marks.Suspension.Namespace))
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
			w.Object, namespaces = record.Object(), append(namespaces, s.Namespaces...)
		}
	}
	slices.Sort(namespaces)
	hold := annotations.Suspension{Breaker: true, Namespaces: slices.Compact(namespaces), Reason: c.breakerReason(), Requester: "cascadegc"}
	meta, err := hold.Record(home, annotations.BreakerRecord)
	if err != nil {
		return w, err
	}
	w.Resource.Kind = annotations.RecordKind.Kind
	w.Resource.GroupVersionResource, _ = c.informers.Locate(annotations.RecordKind)
	w.Request = gate.CreateRecord{ObjectMeta: meta}
	if w.Object.UID != "" {
		unchanged := kube.Operation{Op: "test", Path: "/metadata/resourceVersion", Value: w.Object.Version}
		w.Request = append(gate.PatchRecord{unchanged}, kube.Annotate(w.Object, annotations.SuspensionKey, meta.Annotations[annotations.SuspensionKey])...)
	}
	return w, nil
}
