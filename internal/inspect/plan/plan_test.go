package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

func preview(t *testing.T, inv *inventory.Inventory, target string, policy plan.Policy) *plan.Plan {
	t.Helper()
	p, err := plan.Make(t.Context(), inv, []graph.Node{inventorytest.Named(inv, target)}, policy)
	require.NoError(t, err)
	return p
}

// brief gives a plan as in "1:a 2:b | blocked b | kept c".
func brief(p *plan.Plan) string {
	var parts []string
	for _, item := range p.Deleted {
		parts = append(parts, fmt.Sprint(item.Step, ":", item.Name))
	}
	for i, items := range [][]plan.Item{p.Blocked, p.Orphaned, p.Kept} {
		if len(items) > 0 {
			parts = append(parts, "|", []string{"blocked", "orphaned", "kept"}[i])
		}
		for _, item := range items {
			parts = append(parts, item.Name)
		}
	}
	return strings.Join(parts, " ")
}

func TestPlans(t *testing.T) {
	for name, c := range map[string]struct{ tree, background, foreground, orphan string }{
		"a chain": {"a\n b\n  c", "1:a 2:b 3:c", "1:c 2:b 3:a", "1:a | orphaned b | kept c"},
		"another owner": {
			"a\n b\n  c\nz\n b", "1:a | kept b c", "1:a | kept b c", "1:a | orphaned b | kept c",
		},
		"a diamond": {"a\n b\n  d\n c\n  d", "1:a 2:b 2:c 3:d", "1:d 2:b 2:c 3:a", "1:a | orphaned b c | kept d"},
		"a finalizer in the middle": {
			"a\n b finalizer=example.com/hold\n  c", "1:a 2:b 3:c | blocked b c", "1:c 2:b 3:a | blocked a b", "1:a | orphaned b | kept c",
		},
		"a dependent that orphans": {
			"a\n b finalizer=orphan\n  c", "1:a 2:b | orphaned c", "1:b 2:a | orphaned c", "1:a | orphaned b | kept c",
		},
		"protection": {"a\n b protected\n  c", "1:a | kept b c", "1:a | blocked a | kept b c", "1:a | orphaned b | kept c"},
		"a cycle":    {"a\n b\n  a", "1:a 2:b", "1:b 2:a", "1:a | orphaned b"},
	} {
		t.Run(name, func(t *testing.T) {
			inv := inventorytest.Of(gctest.MustParse(c.tree).Objects("test"))
			assert.Equal(t, c.background, brief(preview(t, inv, "a", plan.Background)))
			assert.Equal(t, c.foreground, brief(preview(t, inv, "a", plan.Foreground)))
			assert.Equal(t, c.orphan, brief(preview(t, inv, "a", plan.Orphan)))
		})
	}
}

// The plan works on a part of the graph, and the fake cluster on all of it.
func TestPlanEqualsTheDeletionInAFakeCluster(t *testing.T) {
	for seed := range uint64(30) {
		tree := gctest.Random(25, seed)
		objects := slices.Collect(tree.Objects("test"))
		inv := inventorytest.Of(slices.Values(objects))
		target := tree.Names()[seed%4]
		for _, policy := range plan.Policies() {
			p := preview(t, inv, objects[seed%4].Name, policy)
			expected := tree.Names() // a cluster-scoped object has the namespace before its name
			for item, fate := range p.Fates() {
				if fate == plan.Deleted {
					expected = slices.DeleteFunc(expected, func(name string) bool { return name == strings.TrimPrefix(item.Name, "test-") })
				}
			}

			loaded := gctest.NewFake(t, scheme.Scheme).Load("test", tree)
			loaded.Delete(target, policy.Propagation())
			require.ElementsMatch(t, expected, loaded.Remaining(), "seed %d, %s of %s:\n%s", seed, policy, target, loaded)
		}
	}
}

func TestEachLinkOfALongChainIsAStep(t *testing.T) {
	const n = 2000
	inv := inventorytest.Of(gctest.Chain(n).Objects("test"))
	p := preview(t, inv, "n0", plan.Foreground)
	require.Len(t, p.Deleted, n)
	assert.Equal(t, plan.Item{ID: p.Targets[0], Reason: "it is a target", Step: n}, p.Deleted[n-1])
}

// waitingChain is a foreground deletion that has reached the end of a chain, where a finalizer holds it.
func waitingChain(links int) *inventory.Inventory {
	objects := slices.Collect(gctest.Chain(links).Objects("test"))
	for i := range objects {
		objects[i].Deadline, objects[i].Finalizers = time.Unix(1e9, 0), []string{graph.FinalizerForeground}
	}
	objects[links-1].Finalizers = []string{"example.com/hold"}
	return inventorytest.Of(slices.Values(objects))
}

func BenchmarkAChainThatWaitsAlready(b *testing.B) {
	for _, links := range []int{2000, 20000} {
		inv := waitingChain(links)
		for end, name := range map[string]string{"top": "n0", "bottom": fmt.Sprint("n", links-1)} {
			for _, policy := range plan.Policies() {
				b.Run(fmt.Sprint(end, "/", policy, "/", links), func(b *testing.B) {
					target := []graph.Node{inventorytest.Named(inv, name)}
					b.ReportAllocs()
					for b.Loop() {
						_, err := plan.Make(b.Context(), inv, target, policy)
						require.NoError(b, err)
					}
				})
			}
		}
	}
}
