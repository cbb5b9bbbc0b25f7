package graph

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	graphlib "github.com/dominikbraun/graph"
	"k8s.io/apimachinery/pkg/types"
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
		if g.spareWalk = nil; w == nil {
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
	if g.lastWalk++; g.lastWalk == 0 {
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
	for c := range w.g.referentsOn(id) {
		if c.bound {
			for e := range w.g.edgesOf(c) {
				n := w.g.nodes.at(e.dependent)
				w.visit(e.dependent, n, n.firstReferent != 0)
			}
		}
	}
}

func (w *walk) ownersOf(id nodeID) {
	for e := range w.g.ownerEdges(id) {
		if c := w.g.referents.at(e.referent); c.bound {
			n := w.g.nodes.at(c.owner)
			w.visit(c.owner, n, n.firstOwner != 0)
		}
	}
}

// Cycles returns each set of objects that all own one another, directly or not.
// An object that owns itself is a set of one. It takes time in proportion to the graph.
func (g *Graph) Cycles() [][]Node {
	s := cycleSearch{g: g, low: make([]uint32, g.nodes.last+1)}
	for n := range g.Nodes() {
		if s.low[n.id] == 0 {
			s.from(n.id)
		}
	}
	return s.cycles
}

// cycleSearch is Tarjan's algorithm with a stack of its own, since an ownership
// chain can be as long as the graph.
type cycleSearch struct {
	g      *Graph
	low    []uint32 // by node: zero before its visit, then the earliest open node it reaches, then closed
	open   []nodeID
	path   []cycleStep
	cycles [][]Node
}

type cycleStep struct {
	node     nodeID
	order    uint32 // its place in open, from one
	next     edgeID
	ownsSelf bool
}

const closed = ^uint32(0)

func (s *cycleSearch) from(root nodeID) {
	for s.enter(root); len(s.path) > 0; {
		step := &s.path[len(s.path)-1]
		if step.next == 0 {
			s.leave()
			continue
		}
		e := s.g.edges.at(step.next)
		if c := s.g.referents.at(e.referent); c.bound {
			if s.low[c.owner] == 0 {
				s.enter(c.owner)
				continue // this edge comes up again when the owner is done
			}
			s.low[step.node] = min(s.low[step.node], s.low[c.owner])
			step.ownsSelf = step.ownsSelf || c.owner == step.node
		}
		step.next = e.nextOwner
	}
}

func (s *cycleSearch) enter(id nodeID) {
	s.open = append(s.open, id)
	s.low[id] = uint32(len(s.open))
	s.path = append(s.path, cycleStep{node: id, order: s.low[id], next: s.g.nodes.at(id).firstOwner})
}

func (s *cycleSearch) leave() {
	step := s.path[len(s.path)-1]
	s.path = s.path[:len(s.path)-1]
	if s.low[step.node] != step.order {
		return
	}
	members := s.open[step.order-1:]
	s.open = s.open[:step.order-1]
	for _, id := range members {
		s.low[id] = closed
	}
	if len(members) > 1 || step.ownsSelf {
		cycle := make([]Node, len(members))
		for i, id := range members {
			cycle[i] = Node{s.g, id}
		}
		s.cycles = append(s.cycles, cycle)
	}
}

// Subgraph copies some objects and the references among them into a directed
// graph of github.com/dominikbraun/graph, with edges from owner to dependent.
// That library's algorithms copy the whole graph on each call, so keep it small.
func Subgraph(nodes iter.Seq[Node]) (graphlib.Graph[types.UID, Object], error) {
	sub := graphlib.New(func(o Object) types.UID { return o.UID }, graphlib.Directed())
	members := slices.Collect(nodes)
	for _, n := range members {
		if err := sub.AddVertex(n.Object()); err != nil && !errors.Is(err, graphlib.ErrVertexAlreadyExists) {
			return nil, fmt.Errorf("copy %s: %w", n.Identity(), err)
		}
	}
	for _, n := range members {
		for e := range n.Owners() {
			owner, ok := e.Owner()
			if !ok {
				continue
			}
			err := sub.AddEdge(owner.UID(), n.UID())
			if err != nil && !errors.Is(err, graphlib.ErrVertexNotFound) && !errors.Is(err, graphlib.ErrEdgeAlreadyExists) {
				return nil, fmt.Errorf("copy a reference of %s: %w", n.Identity(), err)
			}
		}
	}
	return sub, nil
}
