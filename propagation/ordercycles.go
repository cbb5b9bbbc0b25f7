package propagation

import (
	"slices"
	"time"

	graphlib "github.com/dominikbraun/graph"

	"github.com/cascadegc/cascadegc/graph"
)

// NeedCycles finds, from objects that are held as Needed, each set of objects that wait for one another
// and for nothing else. Call it with [graph.Graph.TakeNeeded] when the other rules have nothing left
// to do, or at intervals, and pass each set to [graph.Graph.MarkTogether].
func (r Rules) NeedCycles(needed []graph.Node, now time.Time) (cycles [][]graph.Node) {
	nodes, waits := r.newDueness(now).explore(needed)
	// The library takes the key zero for none, so the nodes count from one. It has no other error to give here.
	linked := graphlib.New(graphlib.IntHash, graphlib.Directed())
	for i := range nodes {
		_ = linked.AddVertex(i + 1)
	}
	for from, targets := range waits {
		for _, to := range targets {
			_ = linked.AddEdge(from+1, to+1)
		}
	}
	components, _ := graphlib.StronglyConnectedComponents(linked)
	componentOf := make([]int, len(nodes))
	for i, component := range components {
		for _, key := range component {
			componentOf[key-1] = i
		}
	}
	for i, component := range components {
		waitsOutside := func(key int) bool {
			return slices.ContainsFunc(waits[key-1], func(to int) bool { return componentOf[to] != i })
		}
		if len(component) > 1 && !slices.ContainsFunc(component, waitsOutside) {
			var cycle []graph.Node
			for _, key := range slices.Sorted(slices.Values(component)) {
				cycle = append(cycle, nodes[key-1])
			}
			cycles = append(cycles, cycle)
		}
	}
	return cycles
}

// explore numbers all that the objects wait for, directly or not. An object that waits for one which waits
// for nothing can be in no closed cycle, and gets no edges. That keeps the usual search short.
func (d dueness) explore(from []graph.Node) (nodes []graph.Node, waits [][]int) {
	numbers := map[graph.Node]int{}
	number := func(n graph.Node) int {
		if _, known := numbers[n]; !known {
			numbers[n], nodes = len(nodes), append(nodes, n)
		}
		return numbers[n]
	}
	for _, n := range from {
		number(n)
	}
	for i := 0; i < len(nodes); i++ {
		var targets []int
		for other := range d.waitsFor(nodes[i]) {
			if d.waitsForNothing(other) {
				targets = nil
				break
			}
			targets = append(targets, number(other))
		}
		waits = append(waits, targets)
	}
	return nodes, waits
}

func (d dueness) waitsForNothing(n graph.Node) bool {
	for range d.waitsFor(n) {
		return false
	}
	return true
}
