package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

// An Ended that ends nothing makes a simulation copy every owner.
func TestShortcutsChangeNoPlan(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var lines []string
		for i := range 40 {
			line := fmt.Sprint([]string{"", "", "", "", "", "!"}[random.IntN(6)], "o", i)
			owners := []int{0, 0, 0, 0, 1, 1}[random.IntN(6)]
			if i >= 35 {
				owners = fewOwners + 1 + random.IntN(10)
			}
			for _, owner := range random.Perm(42)[:owners] { // two are missing
				line += fmt.Sprint(" o", owner)
			}
			lines = append(lines, line)
		}
		inv := inventorytest.ConfigMaps(lines...)
		planner := NewPlanner(inv)
		for n := range inv.Objects() {
			targets := []graph.Node{n}
			plans, err := planner.EachPolicy(t.Context(), targets)
			require.NoError(t, err)
			for i, policy := range Policies() {
				s := NewPlanner(inv).newSimulation(t.Context(), targets, Ended{{Name: "none"}: nil})
				require.NoError(t, s.run(targets, policy))
				want, got := s.plan(), plans[i]
				for j, kept := range got.Kept[:min(len(got.Kept), len(want.Kept))] {
					if strings.Contains(kept.Reason, "other owner") { // it names fewer of them
						want.Kept[j].Reason = kept.Reason
					}
				}
				require.Equal(t, [][]Item{want.Deleted, want.Orphaned, want.Kept, want.Blocked},
					[][]Item{got.Deleted, got.Orphaned, got.Kept, got.Blocked}, "%s of %s in %q", policy, n.Identity(), lines)
			}
		}
	}
}

func TestPlansForEachOfManyOwnersTakeLinearWork(t *testing.T) {
	work := func(owners int) int {
		lines := []string{"shared"}
		for i := range owners {
			lines[0] += fmt.Sprint(" o", i)
			lines = append(lines, fmt.Sprint("o", i))
		}
		inv := inventorytest.ConfigMaps(lines...)
		planner := NewPlanner(inv)
		for _, n := range slices.Collect(inv.Objects()) {
			_, err := planner.EachPolicy(t.Context(), []graph.Node{n})
			require.NoError(t, err)
		}
		return planner.Work()
	}
	assert.LessOrEqual(t, work(500), 11*work(50))
}
