package undo

import (
	"cmp"
	"maps"
	"slices"
)

// order puts the steps that write into waves, and the others last. A wave holds the steps of the
// earliest stage whose owners are in earlier waves. Where owners form a cycle, one link is made late.
func order(steps []*Step) []*Step {
	waitsFor := map[*Step]int{}
	dependents := map[*Step][]*Step{}
	ready := map[stage][]*Step{}
	var pending []*Step
	for _, s := range steps {
		if !s.Action.Writes() {
			continue
		}
		pending = append(pending, s)
		precedes := ruleFor(s.Object.GroupKind()).precedes
		for i := range s.links {
			switch l := &s.links[i]; {
			case l.owner == nil || l.owner.Action != Create:
			case s.Action != Relink && precedes != nil && precedes(l.was.OwnerReference):
				l.late = true
			default:
				waitsFor[s]++
				dependents[l.owner] = append(dependents[l.owner], s)
			}
		}
		if waitsFor[s] == 0 {
			ready[s.stage()] = append(ready[s.stage()], s)
		}
	}
	for wave := 1; ; wave++ {
		for len(pending) > 0 && pending[0].wave != 0 {
			pending = pending[1:]
		}
		if len(pending) == 0 {
			break
		}
		if len(ready) == 0 {
			s := inCycle(pending[0])
			for i := range s.links {
				s.links[i].late = s.links[i].late || s.links[i].blocked()
			}
			waitsFor[s], ready[s.stage()] = 0, []*Step{s}
		}
		earliest := slices.Min(slices.Collect(maps.Keys(ready)))
		batch := ready[earliest]
		delete(ready, earliest)
		for _, s := range batch {
			s.wave = wave
			for _, dependent := range dependents[s] {
				if waitsFor[dependent]--; waitsFor[dependent] == 0 {
					ready[dependent.stage()] = append(ready[dependent.stage()], dependent)
				}
			}
		}
	}
	slices.SortFunc(steps, func(a, b *Step) int {
		return cmp.Or(cmp.Compare(uint(a.wave-1), uint(b.wave-1)), cmp.Compare(a.Action, b.Action), a.Object.Compare(b.Object))
	})
	return steps
}

func (s *Step) stage() stage {
	if s.Action == Relink { // at once, before a collector gets to it
		return accounts
	}
	return ruleFor(s.Object.GroupKind()).stage
}

func (l link) blocked() bool {
	return !l.late && l.owner != nil && l.owner.Action == Create && l.owner.wave == 0
}

// inCycle climbs from a step that cannot start to one that waits for itself.
func inCycle(s *Step) *Step {
	for seen := map[*Step]bool{}; !seen[s]; {
		seen[s] = true
		s = s.links[slices.IndexFunc(s.links, link.blocked)].owner
	}
	return s
}
