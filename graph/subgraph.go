package graph

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	graphlib "github.com/dominikbraun/graph"
	"k8s.io/apimachinery/pkg/types"
)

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
