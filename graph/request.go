package graph

import (
	"k8s.io/apimachinery/pkg/types"
)

// Request stands for one object's wait at the barrier. It is comparable, and
// it lapses when the object changes phase, or a live object its owners.
type Request struct {
	UID    types.UID
	serial uint64
}

func (g *Graph) current(r Request) (Node, bool) {
	n, ok := g.Node(r.UID)
	return n, ok && n.Phase() != Terminating && n.extra().request == r.serial
}

// Pending reports whether the request still stands and has not passed the barrier.
func (g *Graph) Pending(r Request) bool {
	n, ok := g.current(r)
	return ok && !n.PassedBarrier()
}

// PassBarrier records that the graph has seen every dependent and every user
// that existed when the request was made. It ignores a request that has lapsed.
func (g *Graph) PassBarrier(r Request) {
	n, ok := g.current(r)
	if !ok || n.PassedBarrier() {
		return
	}
	g.extra(n.id).passed = true
	for e := range n.Dependents() {
		g.touch(e.record().dependent)
	}
	g.touch(n.id)
}

// MarkTried records that collecting an object was attempted, so that a waiting
// owner which it does not block need not wait for it any longer.
func (g *Graph) MarkTried(uid types.UID) {
	if n, ok := g.Node(uid); ok {
		for e := range g.ownerEdges(n.id) {
			g.setTried(e, true)
		}
	}
}

// MarkInCycle records that a waiting object is blocked only by a cycle that it is part of.
func (g *Graph) MarkInCycle(uid types.UID) {
	if n, ok := g.Node(uid); ok && n.Phase() == Waiting {
		g.extras[n.id].inCycle = true
		g.touch(n.id)
	}
}

// renewRequest is for a live object whose owners have changed: a barrier that began before that came too early.
func (g *Graph) renewRequest(id nodeID) {
	if n := (Node{g, id}); n.Phase() == Live && (n.record().hasExtra || len(g.needs.users) > 0) {
		g.lastRequest++
		x := g.extra(id)
		x.request, x.passed = g.lastRequest, false
	}
}
