package graph

import (
	"iter"
)

// Descendants yields each object that this one owns, directly or not, nearest
// first. The object itself is left out, also when it is part of a cycle.
func (n Node) Descendants() iter.Seq[Node] { return n.walk((*walk).dependentsOf) }

// Ancestors yields each object that owns this one, directly or not, nearest
// first. The object itself is left out, also when it is part of a cycle.
func (n Node) Ancestors() iter.Seq[Node] { return n.walk((*walk).ownersOf) }

// A walk is a breadth-first search. The graph keeps the last one for its buffers.
type walk struct {
	g     *Graph
	found []nodeID
	// inner is those found that lead further. Most nodes do not, and are spared a second trip to memory.
	inner []nodeID
}

// walk finishes its search before it yields, so that walks may be nested.
func (n Node) walk(expand func(*walk, nodeID)) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		g, w := n.g, n.g.spareWalk
		g.spareWalk = nil
		if w == nil {
			w = &walk{g: g}
		}
		g.beginWalk()
		g.nodes.at(n.id).walk = g.lastWalk
		w.found, w.inner = w.found[:0], append(w.inner[:0], n.id)
		for i := 0; i < len(w.inner); i++ {
			expand(w, w.inner[i])
		}
		for _, id := range w.found {
			if !yield(Node{g, id}) {
				break
			}
		}
		g.spareWalk = w
	}
}

func (g *Graph) beginWalk() {
	g.lastWalk++
	if g.lastWalk == 0 {
		for id := nodeID(1); id <= g.nodes.last; id++ {
			g.nodes.at(id).walk = 0
		}
		g.lastWalk = 1
	}
}

func (w *walk) visit(id nodeID, n *node, leadsFurther bool) {
	if n.walk != w.g.lastWalk {
		n.walk, w.found = w.g.lastWalk, append(w.found, id)
		if leadsFurther {
			w.inner = append(w.inner, id)
		}
	}
}

func (w *walk) dependentsOf(id nodeID) {
	for r := range w.g.referentsOn(id) {
		if r.bound {
			for e := range w.g.edgesOf(r) {
				n := w.g.nodes.at(e.dependent)
				w.visit(e.dependent, n, n.firstReferent != 0)
			}
		}
	}
}

func (w *walk) ownersOf(id nodeID) {
	for e := range w.g.ownerEdges(id) {
		if r := w.g.referents.at(e.referent); r.bound {
			n := w.g.nodes.at(r.owner)
			w.visit(r.owner, n, n.firstOwner != 0)
		}
	}
}
