package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/graph"
)

func TestNoNumberOfReferencesMakesAPatchTooLong(t *testing.T) {
	for _, count := range []int{2000, 2001, 9998, 9999, 30000} {
		o := plain
		o.Owners = make([]graph.Reference, count+1)
		indexes := make([]int, count+1)
		for i := range indexes {
			indexes[i] = i
		}
		assert.LessOrEqual(t, len(DropReferences(o, indexes[:count])), MostOperations)
		all := DropReferences(o, indexes)
		assert.Equal(t, Operation{Op: "remove", Path: referencesPath}, all[len(all)-1], "none is left on its own")
	}
}
