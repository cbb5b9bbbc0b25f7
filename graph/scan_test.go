package graph

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

func TestNodesOfLooksOnlyAtTheChunksOfItsKind(t *testing.T) {
	common, rare := schema.GroupKind{Kind: "Pod"}, schema.GroupKind{Kind: "Secret"}
	g := New()
	put := func(kind schema.GroupKind, name string) {
		g.Put(Object{Identity: Identity{Kind: kind, Name: name, UID: types.UID(name)}})
	}
	put(rare, "first")
	for i := range 3 * chunkSize {
		put(common, strconv.Itoa(i))
	}
	put(rare, "last")
	s, _ := g.kindNames.find(rare)
	assert.Len(t, slices.Collect(g.NodesOf(rare)), 2)
	assert.Equal(t, "1001", g.chunksOfKind[s].Text(2))

	g.Forget("first")
	assert.Len(t, slices.Collect(g.NodesOf(rare)), 1)
	assert.Equal(t, "1000", g.chunksOfKind[s].Text(2))

	put(rare, "7") // an object that changes its kind, in a chunk that was given up
	assert.Len(t, slices.Collect(g.NodesOf(rare)), 2)
	for n := range g.NodesOf(common) {
		g.Forget(n.UID())
	}
	assert.Equal(t, 2, g.Len())
}
