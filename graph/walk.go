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
func (n Node) Descendants() iter.Seq[Node] { return n.walk((*Graph).appendDependents) }

// Ancestors yields each object that owns this one, directly or not, nearest
// first. The object itself is left out, also when it is part of a cycle.
func (n Node) Ancestors() iter.Seq[Node] { return n.walk((*Graph).appendOwners) }

// walk finishes its search before it yields, so that walks may be nested.
func (n Node) walk(appendNeighbours func(*Graph, []nodeID, nodeID) []nodeID) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		g := n.g
		g.beginWalk()
		found := g.visit(g.scratch[:0], n.id)
		g.scratch = nil
		for i := 0; i < len(found); i++ {
			found = appendNeighbours(g, found, found[i])
		}
		for _, id := range found[1:] {
			if !yield(Node{g, id}) {
				break
			}
		}
		g.scratch = found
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

// visit appends a node unless this walk has met it before.
func (g *Graph) visit(found []nodeID, id nodeID) []nodeID {
	if n := g.nodes.at(id); n.walk != g.lastWalk {
		n.walk = g.lastWalk
		return append(found, id)
	}
	return found
}

func (g *Graph) appendDependents(found []nodeID, id nodeID) []nodeID {
	for c := range g.claimsOn(id) {
		if c.bound {
			for e := range g.edgesOf(c) {
				found = g.visit(found, e.dependent)
			}
		}
	}
	return found
}

func (g *Graph) appendOwners(found []nodeID, id nodeID) []nodeID {
	for e := range g.ownerEdges(id) {
		if c := g.claims.at(e.claim); c.bound {
			found = g.visit(found, c.owner)
		}
	}
	return found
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
		if c := s.g.claims.at(e.claim); c.bound {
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
