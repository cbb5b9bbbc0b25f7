package plan

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// forecast works out the effects of a simulation that has run.
type forecast struct {
	*Planner
	s *simulation
	p *Plan

	deleted    []graph.Node // in order
	gone       map[types.UID]bool
	namespaces map[string]graph.Node // those that are deleted
	returning  map[types.UID]comeback
	stopped    map[types.UID]bool                   // see stops
	takers     map[inventory.ID]map[graph.Node]bool // see takes
	deadHooks  []deadHook
	remedies   map[Effect][]inventory.ID // see hangUnlessFirst
}

func newForecast(pl *Planner, s *simulation, p *Plan) *forecast {
	f := &forecast{
		Planner: pl, s: s, p: p, gone: make(map[types.UID]bool, len(p.Deleted)), namespaces: map[string]graph.Node{},
		returning: map[types.UID]comeback{}, stopped: map[types.UID]bool{}, takers: map[inventory.ID]map[graph.Node]bool{},
		remedies: map[Effect][]inventory.ID{},
	}
	for _, item := range p.Deleted {
		n, _ := pl.inv.Graph.Node(item.UID)
		f.deleted = append(f.deleted, n)
		f.gone[item.UID] = true
		if n.Kind() == inventory.Namespace {
			f.namespaces[item.Name] = n
		}
	}
	return f
}

func (f *forecast) addEffects(ctx context.Context) {
	f.addRecreated(ctx) // first, since what is back at once breaks nothing
	f.addVolumes(ctx)
	f.addBreaks(ctx)
	f.addHangs(ctx)
	f.addLeftBehind(ctx)
	f.addPartial()
	f.addUnread()
	f.p.tidy()
}

func (e *Effects) tidy() {
	for _, list := range []*[]Effect{&e.Breaks, &e.Hangs, &e.Recreated, &e.LeftBehind, &e.LeftByDefault} {
		slices.SortFunc(*list, func(a, b Effect) int {
			return cmp.Or(a.Compare(b.ID), a.Cause.Compare(b.Cause), cmp.Compare(a.Reason, b.Reason))
		})
		*list = slices.Compact(*list)
	}
	e.DeleteFirst = distinct(e.DeleteFirst)
}

// loses reports whether an object goes, and Kubernetes does not make it again at once.
func (f *forecast) loses(id inventory.ID) bool {
	return f.gone[id.UID] && f.returning[id.UID] != atOnce
}

// stops reports whether a workload or a Pod is lost with all its Pods. Orphaned ones run on.
func (f *forecast) stops(workload inventory.ID) bool {
	if !f.loses(workload) {
		return false
	}
	if _, known := f.stopped[workload.UID]; !known {
		n, _ := f.inv.NodeOf(workload)
		f.stopped[workload.UID] = !f.leavesPods(n)
	}
	return f.stopped[workload.UID]
}

// leavesPods looks at a workload's dependents, and at those of its ReplicaSets.
func (f *forecast) leavesPods(n graph.Node) bool {
	for e := range n.Dependents() {
		switch d := e.Dependent(); {
		case d.Kind() == inventory.Pod && !f.gone[d.UID()] && d.Phase() == graph.Live:
			return true
		case d.Kind() == uses.ReplicaSet && n.Kind() == uses.Deployment && f.leavesPods(d):
			return true
		}
	}
	return false
}

// lostAt is when a deleted object stops working. For what needs Pods, that is as soon as
// its namespace is deleted, since the Pods go first and none can be made in their place.
func (f *forecast) lostAt(id inventory.ID) moment {
	namespace, deleted := f.namespaces[id.Namespace]
	if kind := id.GroupKind(); deleted && (kind == uses.Service || slices.Contains(uses.WorkloadKinds, kind)) {
		return f.s.storyOf(namespace.UID()).requested
	}
	return f.s.storyOf(id.UID).requested
}

// stays reports whether an object outlives the deletion, and any other that is under way.
func (f *forecast) stays(ctx context.Context, id inventory.ID) bool {
	if f.gone[id.UID] {
		return false
	}
	header, presence := f.inv.Lookup(ctx, id)
	return presence != inventory.Missing && !header.Terminating && !f.gone[header.ID.UID]
}
