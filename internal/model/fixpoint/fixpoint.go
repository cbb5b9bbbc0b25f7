// Package fixpoint follows the rules to their end on a graph that is a whole
// view, with no server to wait for. Previews and fake clients are built on it.
package fixpoint

import (
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/model/writes"
	"github.com/cascadegc/cascadegc/propagation"
)

// World is what the graph is a view of.
type World interface {
	// Absent reports whether an owner that the graph lacks is known not to exist.
	Absent(owner graph.Identity) bool
	// Apply makes the write that a step calls for, and brings the graph up to date with the result.
	Apply(n graph.Node, step propagation.Step, write writes.Write) error
}

// Run takes every step that the changes to g call for, and those that follow
// from them, in an order that depends on nothing else.
func Run(g *graph.Graph, rules propagation.Rules, now time.Time, world World) error {
	for {
		if err := takeAll(g, rules, now, world); err != nil {
			return err
		}
		// What a user holds may have been freed by changes far from it, or be part of a cycle.
		needed := g.TakeNeeded()
		if len(needed) == 0 {
			return nil
		}
		for _, cycle := range rules.NeedCycles(needed, now) {
			g.MarkTogether(cycle)
		}
		freed := func(n graph.Node) bool { return rules.AsDependent(n, now).Action != propagation.None }
		if !slices.ContainsFunc(needed, freed) {
			return takeAll(g, rules, now, world) // which records their holders again
		}
	}
}

func takeAll(g *graph.Graph, rules propagation.Rules, now time.Time, world World) error {
	for n := range g.Changed() {
		uid := n.UID()
		for _, rule := range []func(graph.Node, time.Time) propagation.Step{rules.AsDependent, rules.AsOwner} {
			if n, ok := g.Node(uid); ok {
				if err := take(g, n, rule(n, now), world); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func take(g *graph.Graph, n graph.Node, step propagation.Step, world World) error {
	learned := false
	for _, owner := range step.Ask {
		if world.Absent(owner) {
			g.ProveAbsent(owner)
			learned = true
		}
	}
	switch {
	case learned: // the object comes up again
	case step.Hold == propagation.Needed:
		g.MarkNeeded(n, step.User)
	case step.Action == propagation.AwaitBarrier:
		g.PassBarrier(n.Request())
	case step.Action == propagation.ReleaseCycle:
		for _, member := range step.Cycle {
			g.MarkInCycle(member.UID())
		}
	case step.Action.Writes():
		write, err := writes.For(step)
		if err != nil {
			return err
		}
		return world.Apply(n, step, write)
	}
	return nil
}
