package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

// BenchmarkPlan previews the deletion of the first object and of every one that has no owner.
func BenchmarkPlan(b *testing.B) {
	for _, shape := range shapes {
		for _, size := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("shape=%s/objects=%d", shape.name, size), func(b *testing.B) {
				benchmarkPlans(b, sync.OnceValue(func() *inventory.Inventory { return inventorytest.Of(shape.make(size).Objects("bench")) }))
			})
		}
	}
}

func benchmarkPlans(b *testing.B, read func() *inventory.Inventory) {
	for _, policy := range plan.Policies() {
		b.Run("policy="+string(policy), func(b *testing.B) {
			all := slices.Collect(read().Objects())
			targets := slices.DeleteFunc(slices.Clone(all), func(n graph.Node) bool { return n != all[0] && len(n.Object().Owners) > 0 })
			b.ReportAllocs()
			for b.Loop() {
				preview, err := plan.Make(b.Context(), read(), targets, policy)
				require.NoError(b, err)
				b.ReportMetric(float64(len(preview.Deleted)), "deleted")
			}
		})
	}
}
