package graph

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
		if r := s.g.referents.at(e.referent); r.bound {
			if s.low[r.owner] == 0 {
				s.enter(r.owner)
				continue // this edge comes up again when the owner is done
			}
			s.low[step.node] = min(s.low[step.node], s.low[r.owner])
			step.ownsSelf = step.ownsSelf || r.owner == step.node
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

// OnCycle is false if the object does not own itself, directly or not. It may stay true after a cycle
// is broken. It calls Cycles, but only if a reference has come to resolve since it last did.
func (n Node) OnCycle() bool {
	g := n.g
	if g.onCycle == nil {
		g.onCycle = map[nodeID]bool{}
		for _, cycle := range g.Cycles() {
			for _, member := range cycle {
				g.onCycle[member.id] = true
			}
		}
	}
	return g.onCycle[n.id]
}
