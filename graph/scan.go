package graph

import (
	"iter"
	"math/big"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Nodes yields every object. Objects may be removed during the loop.
func (g *Graph) Nodes() iter.Seq[Node] { return g.nodesWhere(func(*node) bool { return true }) }

func (g *Graph) nodesWhere(match func(*node) bool) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for id := nodeID(1); id <= g.nodes.last; id++ {
			if n := g.nodes.at(id); n.present && match(n) && !yield(Node{g, id}) {
				return
			}
		}
	}
}

// NodesOf yields the objects of one kind. It looks only at the chunks of
// 256 nodes that hold some. Objects may be removed during the loop.
func (g *Graph) NodesOf(kind schema.GroupKind) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		s, used := g.kindNames.find(kind)
		if !used || int(s) >= len(g.chunksOfKind) {
			return
		}
		chunks := g.chunksOfKind[s]
		for chunk := 0; chunk < chunks.BitLen(); chunk++ {
			if chunks.Bit(chunk) == 0 {
				continue
			}
			holdsKind := false
			for i := range chunkSize {
				id := nodeID(chunk*chunkSize + i)
				if n := g.nodes.at(id); n.present && n.kind == s {
					holdsKind = true
					if !yield(Node{g, id}) {
						return
					}
				}
			}
			if !holdsKind { // clearing the bit only now keeps a removal free
				chunks.SetBit(chunks, chunk, 0)
			}
		}
	}
}

// indexKind costs a kind one bit for 256 nodes, where a list would cost each node eight bytes.
func (g *Graph) indexKind(id nodeID, kind symbol) {
	for int(kind) >= len(g.chunksOfKind) {
		g.chunksOfKind = append(g.chunksOfKind, new(big.Int))
	}
	if chunks, chunk := g.chunksOfKind[kind], int(id/chunkSize); chunks.Bit(chunk) == 0 {
		chunks.SetBit(chunks, chunk, 1)
	}
}
