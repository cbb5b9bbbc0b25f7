package propagation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

const (
	freed    = "remove finalizer orphan"
	released = "remove finalizer foregroundDeletion"
)

func TestAsOwner(t *testing.T) {
	y, patient := ownedBy("x"), propagation.Rules{Patience: 30 * time.Second}
	check(t, propagation.Rules.AsOwner, []row{
		{name: "live", scene: scene{put("x", with(graph.FinalizerOrphan)), put("y", y)}, want: "none", reason: "it is not waiting for its dependents"},
		{name: "terminating", scene: scene{put("x", deleted(hold))}, want: "none"},

		{name: "orphaning before the barrier", scene: scene{put("x", deleted(graph.FinalizerOrphan))}, want: "await barrier"},
		{name: "orphaning after a change of policy", scene: scene{waits("x"), put("x", deleted(graph.FinalizerOrphan))}, want: "await barrier"},
		{name: "orphaning with a dependent", scene: scene{orphans("x"), put("y", y, loosely), tried("y")}, want: "none", reason: "it still has to free ConfigMap test/y"},
		{name: "orphaning with a terminating dependent", scene: scene{orphans("x"), put("y", y, deleted(hold))}, want: "none"},
		{name: "orphaning, all freed", scene: scene{orphans("x"), put("y", y), put("y")}, want: freed, reason: "all its dependents are freed"},
		{name: "orphaning waits for ever on a doubt", scene: scene{orphans("x"), put("y", y, asKind(secret))}, rules: patient, seconds: 1e6, want: "none"},
		{name: "orphaning while suspended", scene: scene{orphans("x"), suspension(graph.Suspension{})}, want: "none hold=suspended"},

		{name: "waiting before the barrier", scene: scene{put("x", deleted(graph.FinalizerForeground))}, want: "await barrier"},
		{name: "waiting for nothing", scene: scene{waits("x")}, want: released, reason: "no dependent blocks it"},
		{name: "blocked", scene: scene{waits("x"), put("y", y), tried("y")}, want: "none", reason: "it is blocked by ConfigMap test/y"},
		{name: "blocked by a protected object", scene: scene{waits("x"), put("y", y, protected)}, want: "none"},
		{name: "blocked by a finalizer", scene: scene{waits("x"), put("y", y, deleted(hold))}, want: "none", reason: "it is blocked by ConfigMap test/y (held by example.com/hold)"},
		{
			name: "blocked by many", scene: scene{waits("x"), put("a", y), put("b", y), put("c", y), put("d", y), put("e", y, stopping(30))}, want: "none",
			reason: "it is blocked by ConfigMap test/e (terminating, due 2030-01-01T00:00:30Z), ConfigMap test/d, ConfigMap test/c and 2 more",
		},
		{name: "its blocker is gone", scene: scene{waits("x"), put("y", y), proven("y")}, want: released},
		{name: "an untried dependent", scene: scene{waits("x"), put("y", y, loosely)}, want: "none", reason: "it still has to delete ConfigMap test/y"},
		{name: "a tried dependent", scene: scene{waits("x"), put("y", y, loosely), tried("y")}, want: released},
		{name: "a dependent tried too early", scene: scene{put("x"), put("y", y, loosely), tried("y"), waits("x")}, want: "none"},
		{name: "a terminating dependent", scene: scene{waits("x"), put("y", y, loosely, deleted(hold))}, want: released},
		{name: "a protected dependent", scene: scene{waits("x"), put("y", y, loosely, protected)}, want: released},
		{name: "a doubt", scene: scene{waits("x"), put("y", y, asKind(secret))}, rules: patient, want: "none until=30s"},
		{name: "a doubt beyond the patience", scene: scene{waits("x"), put("y", y, asKind(secret))}, rules: patient, seconds: 30, want: released},
		{name: "a reference from out of reach", scene: scene{waits("x"), put("y", y, within(""))}, want: released},
	})
}

func TestCycles(t *testing.T) {
	ring := func(more ...fact) scene {
		return append(scene{waits("x", ownedBy("y")), waits("y", ownedBy("x"))}, more...)
	}
	marked := func(g *graph.Graph) { g.MarkInCycle("x") }
	check(t, propagation.Rules.AsOwner, []row{
		{name: "owns itself", scene: scene{waits("x", ownedBy("x"))}, want: "release cycle x"},
		{name: "two", scene: ring(), want: "release cycle x,y", reason: "it is blocked only by a cycle that it is part of"},
		{name: "marked", scene: ring(marked), want: released},
		{name: "marked, with an untried dependent", scene: ring(marked, put("z", ownedBy("x"), loosely)), want: "none"},
		{name: "two rings that touch", scene: ring(waits("y", ownedBy("x", "z")), waits("z", ownedBy("y"))), want: "release cycle x,y,z"},
		{name: "a waiting owner above is no member", scene: ring(waits("top"), waits("y", ownedBy("x", "top"))), want: "release cycle x,y"},
		{name: "above a ring", scene: scene{waits("x"), waits("a", ownedBy("x", "b")), waits("b", ownedBy("a"))}, want: "none"},
		{name: "a ring above a ring", scene: ring(waits("a", ownedBy("y", "b")), waits("b", ownedBy("a"))), want: "none"},
		{name: "blocked from outside", scene: ring(put("z", ownedBy("y"), deleted(hold))), want: "none"},
		{name: "blocked from outside by a waiting object", scene: ring(waits("z", ownedBy("y"))), want: "none"},
		{name: "a member is live", scene: ring(put("y", ownedBy("x"))), want: "none"},
		{name: "a member is before the barrier", scene: scene{waits("x", ownedBy("y")), put("y", ownedBy("x"), deleted(graph.FinalizerForeground))}, want: "none"},
		{name: "a reference does not block", scene: ring(waits("x", ownedBy("y"), loosely)), want: "none"},
	})
}

func TestALongCycleIsFoundExactly(t *testing.T) {
	const size = 1000
	var ring scene
	for i := range size {
		ring = append(ring, waits(fmt.Sprint(i), ownedBy(fmt.Sprint((i+1)%size))))
	}
	cycleIn := func(s scene) []graph.Node {
		n, _ := s.graph().Node("0")
		return propagation.Rules{}.AsOwner(n, now).Cycle
	}
	assert.Len(t, cycleIn(ring), size)
	assert.Empty(t, cycleIn(append(ring, put("outside", ownedBy("500")))))
	assert.Empty(t, cycleIn(append(ring, waits("500"))))
}
