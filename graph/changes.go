package graph

import (
	"iter"
)

// Changed yields, once each, the objects whose own facts or whose neighbours'
// facts changed since the last call: those for which a rule may now say
// something else. A new resource version alone is no change. The graph may be
// edited during the loop, which then goes on with what those edits changed.
func (g *Graph) Changed() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for len(g.changed) > 0 {
			id := g.changed[0]
			if len(g.changed) == 1 {
				g.changed = g.changed[:0] // keeps the room for the usual single change
			} else {
				g.changed = g.changed[1:]
			}
			n := g.nodes.at(id)
			n.changed = false
			if n.present && !yield(Node{g, id}) {
				return
			}
		}
	}
}

func (g *Graph) touch(id nodeID) {
	if n := g.nodes.at(id); !n.changed {
		n.changed = true
		g.changed = append(g.changed, id)
	}
}

func (g *Graph) touchWithOwners(id nodeID) {
	g.touch(id)
	for e := range g.ownerEdges(id) {
		g.touchIfCascading(g.referents.at(e.referent).owner)
	}
}

// TouchAll makes Changed yield every object that has an owner, is terminating or records a suspension.
func (g *Graph) TouchAll() {
	for _, s := range g.suspensions {
		g.touch(s.record)
	}
	for n := range g.nodesWhere(func(n *node) bool { return n.firstOwner != 0 || n.phase != Live }) {
		g.touch(n.id)
	}
}
