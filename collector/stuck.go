package collector

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// stuckAfter is how long a deletion may take, beyond its grace periods, before it is reported as stuck.
const stuckAfter = time.Minute

// A patience decides when a deletion is stuck, which it says once.
type patience struct {
	nextLook time.Time
	graceEnd time.Time // at the last look
	over     bool
}

func newPatience(now time.Time) patience { return patience{nextLook: now.Add(stuckAfter)} }

func (p *patience) wantsLook(now time.Time) bool { return !p.over && !now.Before(p.nextLook) }

// runsOut takes in a look at the deletion.
func (p *patience) runsOut(d delay, now time.Time) bool {
	cutShort := d.grace.end.Before(p.graceEnd) // as when the Pod has just gone, so the next step is only now due
	left := d.grace.end.Add(stuckAfter).Sub(now)
	p.graceEnd, p.nextLook = d.grace.end, now.Add(stuckAfter)
	if left > 0 && left < stuckAfter {
		p.nextLook = now.Add(left)
	}
	p.over = left <= 0 && !cutShort
	return p.over
}

func (c *Collector) warnOfStuck(about graph.Identity, event string, d delay, reason string) {
	when := fmt.Sprintf("not finished after %s", stuckAfter)
	if !d.grace.end.IsZero() {
		when = fmt.Sprintf("not finished %s after its grace period", stuckAfter)
	}
	if d.culprit.UID() != about.UID {
		reason = d.culprit.Identity().String() + " is left: " + reason
	}
	c.warn(about, event, when+": "+reason)
}

// terminatingNamespaces follows them only to report on them, whoever empties them. It reads nothing but the graph.
type terminatingNamespaces struct {
	byUID    map[types.UID]*patience
	nextLook time.Time
}

func (c *Collector) followNamespace(n graph.Node) {
	if n.Phase() != graph.Live && isNamespace(n) && c.terminating.byUID[n.UID()] == nil {
		p := newPatience(c.now)
		c.terminating.byUID[n.UID()] = &p
	}
}

// reviewNamespaces looks at several at once, since a look reads the whole graph.
func (c *Collector) reviewNamespaces() {
	const interval = 5 * time.Second
	if c.now.Before(c.terminating.nextLook) {
		return
	}
	c.terminating.nextLook = c.now.Add(interval)
	delays := c.delays()
	for uid, p := range c.terminating.byUID {
		namespace, exists := c.graph.Node(uid)
		if !exists {
			delete(c.terminating.byUID, uid)
		} else if p.wantsLook(c.now) {
			if d := delays.of(namespace); p.runsOut(d, c.now) {
				c.warnOfStuck(namespace.Identity(), "NamespaceStuck", d, c.whyNamespaceStays(namespace, d.culprit, delays))
			}
		}
	}
}

func (c *Collector) whyNamespaceStays(namespace, culprit graph.Node, delays *delays) string {
	if culprit != namespace && culprit.Phase() != graph.Live {
		reason, _ := c.whyStuck(culprit)
		return reason
	}
	if kept := delays.guardInNamespace(culprit); kept.Hold != propagation.NotHeld {
		return kept.Reason
	}
	name := namespace.Identity().Name
	var faults []string // what the last pass found, which may be more than the graph shows
	if e := c.emptier.byName[name]; e != nil {
		for _, condition := range e.status.Conditions {
			if condition.Status == corev1.ConditionTrue {
				faults = append(faults, condition.Message)
			}
		}
	}
	if len(faults) == 0 {
		return "`gc why namespace/" + name + "` looks for the cause"
	}
	return strings.Join(faults, "; ")
}
