package collector

import (
	"context"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/marks"
)

const (
	breakerWindow = time.Minute
	// untilRecorded is a quarantine that does not run out.
	untilRecorded = 100 * 365 * 24 * time.Hour
)

// The breaker holds the objects whose owners went missing in large numbers, as
// after a restore. Tripped, it is a record in the cluster, so it survives a
// restart and the rules see it as they see a suspension.
type breaker struct {
	counted  map[types.UID]time.Time
	tripping bool // it has tripped, and the graph does not show its record yet
	warned   bool
}

func (c *Collector) resetBreaker() {
	c.breaker = breaker{counted: map[types.UID]time.Time{}}
	if c.options.MaxDangling > 0 {
		c.rules.Quarantine = breakerWindow
	}
}

func (c *Collector) countDangling(n graph.Node) {
	b := &c.breaker
	if c.options.MaxDangling == 0 || b.tripping || c.breakerHolds(n.Namespace()) {
		return
	}
	if _, counted := b.counted[n.UID()]; counted {
		return
	}
	if b.counted[n.UID()] = c.now; c.countInWindow() > c.options.MaxDangling {
		b.tripping, c.rules.Quarantine = true, untilRecorded
		c.log.Warn(c.breakerReason())
	}
}

// countInWindow spares the sweep while the limit is out of reach.
func (c *Collector) countInWindow() int {
	if len(c.breaker.counted) <= c.options.MaxDangling {
		return len(c.breaker.counted)
	}
	count := 0
	for _, at := range c.breaker.counted {
		if c.now.Sub(at) <= breakerWindow {
			count++
		}
	}
	return count
}

func (c *Collector) breakerReason() string {
	return fmt.Sprintf("the breaker has tripped: more than %d objects in a minute would go for owners whose deletion nobody saw; "+
		"they are held until `gc repair` or `gc resume`", c.options.MaxDangling)
}

func (c *Collector) breakerHolds(namespace string) bool {
	for _, s := range c.graph.Suspensions() {
		if s.Breaker && s.ActiveAt(c.now) && (s.Namespace == "" || s.Namespace == namespace) {
			return true
		}
	}
	return false
}

// tendBreaker writes the records of a breaker that has tripped.
func (c *Collector) tendBreaker(ctx context.Context) {
	var missing []string
	var resource kube.Resource
	c.locked(func() {
		// An object stays counted past its quarantine, so that its deletion does not count it again.
		maps.DeleteFunc(c.breaker.counted, func(_ types.UID, at time.Time) bool { return c.now.Sub(at) > 2*breakerWindow })
		if !c.breaker.tripping || c.options.Observe {
			return
		}
		missing = c.missingBreakerRecords()
		resource.GroupVersionResource, _ = c.informers.Locate(marks.RecordKind)
		resource.Kind = marks.RecordKind.Kind
	})
	for _, namespace := range missing {
		record, err := c.recordBreaker(ctx, resource, namespace)
		c.locked(func() {
			if err == nil {
				c.notify(record.Identity, true, "BreakerTripped", c.breakerReason())
			} else if !apierrors.IsAlreadyExists(err) && !c.breaker.warned && ctx.Err() == nil {
				c.breaker.warned = true
				c.log.Warn("cannot record the breaker, so its hold lasts until a restart", "namespace", namespace, "error", err)
			}
		})
	}
}

// handOverToRecords ends the tripping as soon as the graph shows its records.
// Any later, and a record that was lifted at once would be written again.
func (c *Collector) handOverToRecords() {
	if c.breaker.tripping && !c.options.Observe && len(c.missingBreakerRecords()) == 0 {
		c.resetBreaker()
		c.graph.TouchAll()
	}
}

// missingBreakerRecords lists the namespaces that need one. A tenant's collector has one in each of its own.
func (c *Collector) missingBreakerRecords() (missing []string) {
	if len(c.options.Namespaces) == 0 && !c.breakerHolds("") {
		return []string{marks.ClusterRecords}
	}
	for _, namespace := range c.options.Namespaces {
		if !c.breakerHolds(namespace) {
			missing = append(missing, namespace)
		}
	}
	return missing
}

func (c *Collector) recordBreaker(ctx context.Context, resource kube.Resource, namespace string) (graph.Object, error) {
	hold := marks.Suspension{Breaker: true, Reason: c.breakerReason(), Requester: "cascadegc"}
	if len(c.options.Namespaces) > 0 {
		hold.Namespace = namespace
	}
	meta, err := hold.Record(namespace, marks.BreakerRecord)
	if err != nil {
		return graph.Object{}, err
	}
	return c.client.Create(ctx, resource, meta)
}
