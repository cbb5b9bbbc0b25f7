package plan

import (
	"cmp"
	"slices"

	graphlib "github.com/dominikbraun/graph"

	"github.com/cascadegc/cascadegc/graph"
)

// strength is how much it matters that one object goes before another.
type strength int

const (
	notAfter strength = iota // the same stage will do
	weak                     // an earlier stage, unless that closes a cycle
	firm                     // an earlier stage. The members of a cycle of these share one.
)

// schedule gives each object the earliest stage that its precedence and its tier allow.
type schedule struct {
	places []*place
	byNode map[graph.Node]*place
	stages int // some may be empty
}

type place struct {
	key  int // from one, since the library takes zero for none
	tier tier
	next []precedence

	component, stage int
	inCycle          bool
	reason           string // of its strongest precedence
}

type precedence struct {
	later    *place
	strength strength
	reason   string
}

func (s *schedule) placeOf(n graph.Node) *place {
	if s.byNode[n] == nil {
		if s.byNode == nil {
			s.byNode = map[graph.Node]*place{}
		}
		s.byNode[n] = &place{key: len(s.places) + 1, tier: unstaged}
		s.places = append(s.places, s.byNode[n])
	}
	return s.byNode[n]
}

func (s *schedule) add(first, later graph.Node, strength strength, reason string) {
	from := s.placeOf(first)
	from.next = append(from.next, precedence{s.placeOf(later), strength, reason})
}

func (s *schedule) rank(n graph.Node, t tier) { s.placeOf(n).tier = t }

func (s *schedule) solve() {
	s.components()
	for _, p := range s.places {
		p.next = slices.DeleteFunc(p.next, func(e precedence) bool { return e.strength == weak && e.later.component == p.component })
	}
	components := s.components()
	for _, members := range components { // what goes before an object is at least as urgent as that is
		lowest := unstaged
		for _, p := range members {
			lowest = min(lowest, p.tier)
			for _, e := range p.next {
				lowest = min(lowest, e.later.tier)
			}
		}
		for _, p := range members {
			p.tier = lowest
		}
	}
	slices.Reverse(components)
	slices.SortStableFunc(components, func(a, b []*place) int { return cmp.Compare(a[0].tier, b[0].tier) })
	floor := 0
	for i, members := range components {
		if i > 0 && members[0].tier != components[i-1][0].tier {
			floor = s.stages
		}
		s.settle(members, floor)
	}
}

// settle fixes the stage of a component whose predecessors have theirs, and pushes back its successors.
func (s *schedule) settle(members []*place, floor int) {
	stage := floor
	for _, p := range members {
		stage = max(stage, p.stage)
	}
	s.stages = max(s.stages, stage+1)
	for _, p := range members {
		p.stage = stage
		strongest := notAfter
		for _, e := range p.next {
			switch {
			case e.strength == notAfter:
				e.later.stage = max(e.later.stage, stage)
			case e.later.component == p.component:
				p.inCycle, p.reason = true, e.reason+", but is in a cycle with it"
			default:
				e.later.stage = max(e.later.stage, stage+1)
				if e.strength > strongest && e.reason != "" && !p.inCycle {
					strongest, p.reason = e.strength, e.reason
				}
			}
		}
	}
}

// components finds the strongly connected ones. Tarjan's algorithm gives each after all that it leads to.
func (s *schedule) components() (found [][]*place) {
	linked := graphlib.New(graphlib.IntHash, graphlib.Directed())
	for _, p := range s.places {
		_ = linked.AddVertex(p.key) // each is new
	}
	for _, p := range s.places {
		for _, e := range p.next {
			_ = linked.AddEdge(p.key, e.later.key) // it may be there already
		}
	}
	components, _ := graphlib.StronglyConnectedComponents(linked) // it fails only for an undirected graph
	for i, keys := range components {
		members := make([]*place, len(keys))
		for j, key := range keys {
			members[j] = s.places[key-1]
			members[j].component = i
		}
		found = append(found, members)
	}
	return found
}
