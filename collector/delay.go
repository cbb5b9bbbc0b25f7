package collector

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

const pvcProtection = "kubernetes.io/pvc-protection"

var podKind = schema.GroupKind{Kind: "Pod"}

// A delay is what really keeps an object. One that only waits for others takes on the worst of theirs.
// It is only for reports, and uses nothing that a standby lacks, so that all replicas count alike.
type delay struct {
	culprit graph.Node // the object itself, or one at the end of what it waits for
	hold    propagation.Hold
	since   time.Time // when the object should have gone
	grace   period    // the culprit's, if it has one
}

type period struct{ start, end time.Time }

// excuses reports whether a grace period explains a wait that began at the given time. A short one
// that starts late does not, or a controller that goes on making Pods would hide their owner for ever.
func (p period) excuses(waitingSince time.Time) bool {
	const short = 10 * time.Minute
	return p.end.Sub(p.start) > short || p.start.Sub(waitingSince) < short
}

// delays remembers its answers, so it is good only while the lock is held.
type delays struct {
	gc       *Collector
	known    map[graph.Node]delay
	contents map[string][]graph.Node // of the terminating namespaces; nil until it is needed
	stopping map[string][]period     // of each namespace's Pods; nil until it is needed
}

func (c *Collector) delays() *delays { return &delays{gc: c, known: map[graph.Node]delay{}} }

// of visits each object once. In a cycle, the member that it meets again counts as its own culprit.
func (d *delays) of(start graph.Node) delay {
	type visit struct {
		node    graph.Node
		awaited []graph.Node // nil on the way down
	}
	for stack := []visit{{node: start}}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if v.awaited != nil {
			d.known[v.node] = d.known[v.node].waitingFor(d.worst(v.awaited))
			continue
		}
		if _, known := d.known[v.node]; known {
			continue
		}
		own := d.own(v.node)
		d.known[v.node] = own
		if awaited := d.awaited(v.node, own); len(awaited) > 0 {
			stack = append(stack, visit{v.node, awaited})
			for _, n := range awaited {
				stack = append(stack, visit{node: n})
			}
		}
	}
	return d.known[start]
}

func (own delay) waitingFor(other delay) delay {
	other.since = own.since
	if !other.grace.excuses(own.since) && !own.since.IsZero() {
		other.grace = period{}
	}
	if other.grace.end.After(own.since) {
		other.since = other.grace.end
	}
	return other
}

// worst prefers what is overdue by accident to what a guard keeps, and that to what still has time.
func (d *delays) worst(nodes []graph.Node) delay {
	rank := func(one delay) int {
		switch {
		case one.since.After(d.gc.now):
			return 2
		case one.hold != propagation.NotHeld:
			return 1
		}
		return 0
	}
	worst := d.of(nodes[0])
	for _, n := range nodes[1:] {
		if one := d.of(n); cmp.Or(cmp.Compare(rank(one), rank(worst)), one.since.Compare(worst.since)) < 0 {
			worst = one
		}
	}
	return worst
}

// own leaves out what the object waits for.
func (d *delays) own(n graph.Node) delay {
	own := delay{culprit: n, hold: d.guardOn(n), since: dueSince(n), grace: d.graceOf(n)}
	if own.grace.end.After(own.since) {
		own.since = own.grace.end
	}
	return own
}

func dueSince(n graph.Node) time.Time {
	if deadline, _ := n.Deadline(); !deadline.IsZero() {
		return deadline
	}
	for e := range n.Owners() {
		if owner, ok := e.Owner(); !ok {
			return e.UnresolvedSince()
		} else if deadline, _ := owner.Deadline(); !deadline.IsZero() {
			return deadline
		}
	}
	return time.Time{}
}

func (d *delays) guardOn(n graph.Node) propagation.Hold {
	_, grace := n.Deadline()
	switch {
	case n.Phase() == graph.Live:
		return d.guardOnLive(n)
	case grace > 0, n.Phase() == graph.Terminating && !isNamespace(n):
		return propagation.NotHeld // a kubelet or a finalizer's controller has the next step, and no guard stops those
	case d.suspended(n):
		return propagation.Suspended
	case n.Phase() == graph.Orphaning:
		for e := range n.Attached() {
			if d.suspended(e.Dependent()) {
				return propagation.Suspended
			}
		}
	}
	return propagation.NotHeld
}

func (d *delays) guardOnLive(n graph.Node) propagation.Hold {
	hold := d.gc.rules.AsDependent(n, d.gc.now).Hold
	switch {
	case hold == propagation.Breaker, hold == propagation.Restored:
		return hold
	case n.Marks().Protected:
		return propagation.Protected
	case d.suspended(n):
		return propagation.Suspended
	case n.InTerminatingNamespace():
		return cmp.Or(d.guardInNamespace(n).Hold, hold)
	}
	return hold
}

// guardInNamespace names no namespace to Guard, since the namespace answers for a suspension of its own.
func (d *delays) guardInNamespace(n graph.Node) namespaces.Kept {
	return namespaces.Guard(d.gc.graph, n.Object(), "", d.gc.now)
}

func (d *delays) suspended(n graph.Node) bool {
	_, suspended := propagation.SuspensionOf(n, d.gc.now)
	return suspended
}

func isNamespace(n graph.Node) bool { return n.Kind() == kube.Namespaces.GroupKind() }

// ownGrace is the zero value unless the server counts a grace period for the object.
func ownGrace(n graph.Node) period {
	deadline, seconds := n.Deadline()
	if seconds == 0 {
		return period{}
	}
	return period{deadline.Add(-time.Duration(seconds) * time.Second), deadline}
}

// graceOf also gives one to an object that only a finalizer holds: that of a stop, or for a PVC that of its Pods.
func (d *delays) graceOf(n graph.Node) period {
	if grace := ownGrace(n); !grace.end.IsZero() || n.Phase() != graph.Terminating {
		return grace
	}
	deleted, _ := n.Deadline()
	end := stopsBy(n)
	if latest := deleted.Add(d.gc.options.MaxGrace); end.After(latest) {
		end = latest
	}
	if n.HasFinalizer(pvcProtection) {
		// Metadata does not show a mount, so any Pod counts that was stopping when the PVC was deleted.
		for _, pod := range d.stoppingPods(n.Namespace()) {
			if pod.start.Sub(deleted) < stuckAfter && pod.end.After(end) {
				end = pod.end
			}
		}
	}
	if !end.After(deleted) {
		return period{}
	}
	return period{deleted, end}
}

// stopsBy is the earliest deadline that is recorded on the object, or on a deleted one above it.
func stopsBy(n graph.Node) (earliest time.Time) {
	if !n.AnyWindDown() {
		return earliest
	}
	for _, above := range append(slices.Collect(n.Ancestors()), n) {
		stop := above.Marks().Deletion
		if stop == nil || stop.Deadline.IsZero() || above.Phase() == graph.Live {
			continue
		}
		if earliest.IsZero() || stop.Deadline.Before(earliest) {
			earliest = stop.Deadline
		}
	}
	return earliest
}

// stoppingPods has only the periods that end after all that started before them, since no other can count.
func (d *delays) stoppingPods(namespace string) []period {
	if d.stopping != nil {
		return d.stopping[namespace]
	}
	all := map[string][]period{}
	for pod := range d.gc.graph.NodesOf(podKind) {
		if grace := ownGrace(pod); !grace.end.IsZero() {
			all[pod.Namespace()] = append(all[pod.Namespace()], grace)
		}
	}
	d.stopping = map[string][]period{}
	for name, periods := range all {
		slices.SortFunc(periods, func(a, b period) int { return a.start.Compare(b.start) })
		for _, p := range periods {
			if kept := d.stopping[name]; len(kept) == 0 || p.end.After(kept[len(kept)-1].end) {
				d.stopping[name] = append(kept, p)
			}
		}
	}
	return d.stopping[namespace]
}

// awaited is the objects that have to go before this one can.
func (d *delays) awaited(n graph.Node, own delay) (awaited []graph.Node) {
	if n.Phase() == graph.Live {
		if n.Ordered() && (own.hold == propagation.NotHeld || own.hold == propagation.Needed) {
			if user, _, needed := d.gc.rules.Holder(n, d.gc.now); needed {
				return []graph.Node{user}
			}
		}
		return nil
	}
	if n.Phase() == graph.Waiting && own.grace.end.IsZero() {
		for e := range n.Attached() {
			if e.Blocking() || n.Blockers() == 0 && own.hold == propagation.NotHeld && d.mayWaitFor(e.Dependent()) {
				awaited = append(awaited, e.Dependent())
			}
		}
	}
	if isNamespace(n) {
		awaited = append(awaited, d.awaitedContent(n.Identity().Name, own)...)
	}
	return awaited
}

// mayWaitFor picks, of the dependents that do not block, those that have yet to be deleted or given a stop's last step.
func (d *delays) mayWaitFor(dependent graph.Node) bool {
	if dependent.Phase() == graph.Live {
		return d.suspended(dependent)
	}
	return !stopsBy(dependent).IsZero()
}

// awaitedContent leaves out what is only waiting for its turn.
func (d *delays) awaitedContent(namespace string, own delay) []graph.Node {
	if d.contents == nil {
		d.contents = map[string][]graph.Node{}
		for n := range d.gc.graph.Nodes() {
			if n.InTerminatingNamespace() {
				d.contents[n.Namespace()] = append(d.contents[n.Namespace()], n)
			}
		}
	}
	content := d.contents[namespace]
	podsFirst := slices.ContainsFunc(content, func(n graph.Node) bool { return n.Kind() == podKind })
	return slices.DeleteFunc(slices.Clone(content), func(n graph.Node) bool {
		return n.Phase() == graph.Live && (own.hold == propagation.Suspended || podsFirst && n.Kind() != podKind)
	})
}
