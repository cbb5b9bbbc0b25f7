package bench

import (
	"errors"
	"slices"

	graphlib "github.com/dominikbraun/graph"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// A store is one way to hold an owner graph. Its walks return how much they found.
type store interface {
	// add may come before the object's owners are added.
	add(o graph.Object)
	// update is a new version with the same owners, which most watch events are.
	update(o graph.Object)
	descendants(uid types.UID) int
	ancestors(uid types.UID) int
	cycles() int
}

var stores = []struct {
	name string
	make func() store
}{
	{"ours", func() store { return ours{graph.New()} }},
	{"map", func() store { return &plainMap{nodes: map[types.UID]*plainNode{}} }},
	{"library", func() store {
		return library{graphlib.New(func(o *graph.Object) types.UID { return o.UID }, graphlib.Directed())}
	}},
}

type ours struct{ *graph.Graph }

func (s ours) add(o graph.Object) {
	s.Put(o)
	for range s.Changed() { // as the collector does, or they would pile up
	}
}

func (s ours) update(o graph.Object) { s.Put(o) }

func (s ours) descendants(uid types.UID) (count int) {
	n, _ := s.Node(uid)
	for range n.Descendants() {
		count++
	}
	return count
}

func (s ours) ancestors(uid types.UID) (count int) {
	n, _ := s.Node(uid)
	for range n.Ancestors() {
		count++
	}
	return count
}

func (s ours) cycles() int { return len(s.Cycles()) }

// plainMap is what one would write first, done well: its walks mark nodes and
// reuse their queue, so they allocate nothing either.
type plainMap struct {
	nodes map[types.UID]*plainNode
	walks int
	queue []*plainNode
}

type plainNode struct {
	graph.Object
	dependents []types.UID
	walk       int
}

func (s *plainMap) node(uid types.UID) *plainNode {
	n := s.nodes[uid]
	if n == nil {
		n = &plainNode{}
		s.nodes[uid] = n
	}
	return n
}

func (s *plainMap) add(o graph.Object) {
	s.node(o.UID).Object = o
	for _, ref := range o.Owners {
		owner := s.node(ref.UID)
		owner.dependents = append(owner.dependents, o.UID)
	}
}

func (s *plainMap) update(o graph.Object) {
	if n := s.nodes[o.UID]; slices.Equal(n.Owners, o.Owners) {
		n.Object = o
	}
}

func (s *plainMap) visit(uid types.UID) {
	if n := s.nodes[uid]; n.walk != s.walks {
		n.walk, s.queue = s.walks, append(s.queue, n)
	}
}

func (s *plainMap) walk(from types.UID, expand func(*plainNode)) int {
	s.walks, s.queue = s.walks+1, s.queue[:0]
	s.visit(from)
	for i := 0; i < len(s.queue); i++ {
		expand(s.queue[i])
	}
	return len(s.queue) - 1
}

func (s *plainMap) descendants(uid types.UID) int {
	return s.walk(uid, func(n *plainNode) {
		for _, dependent := range n.dependents {
			s.visit(dependent)
		}
	})
}

func (s *plainMap) ancestors(uid types.UID) int {
	return s.walk(uid, func(n *plainNode) {
		for _, ref := range n.Owners {
			s.visit(ref.UID)
		}
	})
}

// cycles is Tarjan's algorithm as the textbook has it.
func (s *plainMap) cycles() (count int) {
	const closed = 1 << 62
	low := make(map[*plainNode]int, len(s.nodes))
	var open []*plainNode
	var search func(*plainNode) int
	search = func(n *plainNode) int {
		if reached, seen := low[n]; seen {
			return reached
		}
		open = append(open, n)
		order, ownsSelf := len(open), false
		low[n] = order
		for _, ref := range n.Owners {
			reached := search(s.nodes[ref.UID])
			low[n], ownsSelf = min(low[n], reached), ownsSelf || ref.UID == n.UID
		}
		if low[n] == order {
			if len(open) > order || ownsSelf {
				count++
			}
			for _, member := range open[order-1:] {
				low[member] = closed
			}
			open = open[:order-1]
		}
		return low[n]
	}
	for _, n := range s.nodes {
		search(n)
	}
	return count
}

// library is dominikbraun/graph with its own store, edges from owner to dependent.
type library struct {
	graphlib.Graph[types.UID, *graph.Object]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s library) vertex(uid types.UID) *graph.Object {
	o, err := s.Vertex(uid)
	if errors.Is(err, graphlib.ErrVertexNotFound) {
		o = &graph.Object{Identity: graph.Identity{UID: uid}}
		err = s.AddVertex(o)
	}
	return must(o, err)
}

func (s library) add(o graph.Object) {
	*s.vertex(o.UID) = o
	for _, ref := range o.Owners {
		must(0, s.AddEdge(s.vertex(ref.UID).UID, o.UID))
	}
}

func (s library) update(o graph.Object) {
	if old := s.vertex(o.UID); slices.Equal(old.Owners, o.Owners) {
		*old = o
	}
}

func (s library) descendants(uid types.UID) int {
	count := -1
	err := graphlib.BFS(s.Graph, uid, func(types.UID) bool { count++; return false })
	return must(count, err)
}

func (s library) ancestors(uid types.UID) int {
	owners, seen := must(s.PredecessorMap()), map[types.UID]bool{uid: true}
	for queue := []types.UID{uid}; len(queue) > 0; queue = queue[1:] {
		for owner := range owners[queue[0]] {
			if !seen[owner] {
				seen[owner], queue = true, append(queue, owner)
			}
		}
	}
	return len(seen) - 1
}

func (s library) cycles() (count int) {
	for _, members := range must(graphlib.StronglyConnectedComponents(s.Graph)) {
		if _, err := s.Edge(members[0], members[0]); len(members) > 1 || err == nil {
			count++
		}
	}
	return count
}
