package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

const (
	longestRun = 10 // siblings that look alike, beyond which they are folded
	shownOfRun = 3
	deepest    = 24 // levels that are drawn, beyond which they are numbered
)

// entry is a row of an outline. A flat list has depth zero throughout.
type entry struct {
	id    inventory.ID
	depth int
	lead  cell // before the name
	notes cell
	// likeness is equal for rows that one line can stand for.
	likeness string
	folded   int // how many siblings this row stands for, if it stands for any
}

// outline draws rows that are in depth-first order.
func (p *page) outline(indent string, entries []entry) {
	if !p.Expand {
		entries = fold(entries)
	}
	spaces := p.heading
	for _, e := range entries {
		spaces.see(e.id)
	}
	rows := make([][]cell, len(entries))
	for i, branch := range branches(entries) {
		e, name := entries[i], nameOf(entries[i].id)
		if e.folded > 0 {
			name = styled(faint, fmt.Sprintf("… and %d more like %s", e.folded, e.id.Short()))
		}
		rows[i] = []cell{e.lead, spaces.cell(e.id), append(styled(faint, branch), name...), e.notes}
	}
	p.table(indent, rows)
}

// branches gives each row the lines that tie it to its parent.
func branches(entries []entry) []string {
	drawn := make([]string, len(entries))
	var continues [deepest + 1]bool // by depth: a later sibling follows
	for i, e := range slices.Backward(entries) {
		depth := min(e.depth, deepest)
		var b strings.Builder
		for level := 1; level <= depth; level++ {
			switch {
			case level == depth && continues[level]:
				b.WriteString("├─ ")
			case level == depth:
				b.WriteString("└─ ")
			case continues[level]:
				b.WriteString("│  ")
			default:
				b.WriteString("   ")
			}
		}
		if e.depth > deepest {
			fmt.Fprintf(&b, "[%d] ", e.depth)
		}
		drawn[i], continues[depth] = b.String(), true
		clear(continues[depth+1:])
	}
	return drawn
}

// run is the siblings that look alike all the way down, so that folding hides nothing unusual.
type run struct{ parent, shape int }

func fold(entries []entry) []entry {
	runs, total := runsOf(entries), map[run]int{}
	for _, r := range runs {
		total[r]++
	}
	var kept []entry
	met := map[run]int{}
	for i := 0; i < len(entries); {
		e, r := entries[i], runs[i]
		met[r]++
		i++
		if total[r] <= longestRun || met[r] <= shownOfRun {
			kept = append(kept, e)
			continue
		}
		if met[r] == shownOfRun+1 {
			kept = append(kept, entry{id: e.id, depth: e.depth, lead: e.lead, folded: total[r] - shownOfRun})
		}
		for i < len(entries) && entries[i].depth > e.depth {
			i++
		}
	}
	return kept
}

func runsOf(entries []entry) []run {
	runs, numbers := make([]run, len(entries)), map[string]int{}
	var open []int // rows further down whose parent has not come yet
	for i, e := range slices.Backward(entries) {
		var below []int
		for len(open) > 0 && entries[open[len(open)-1]].depth > e.depth {
			child := open[len(open)-1]
			open, runs[child].parent, below = open[:len(open)-1], i, append(below, runs[child].shape)
		}
		slices.Sort(below)
		shape := fmt.Sprintf("%q %q %q %q %v", e.id.Namespace, e.id.Group, e.id.Kind, e.likeness, slices.Compact(below))
		if numbers[shape] == 0 {
			numbers[shape] = len(numbers) + 1
		}
		runs[i], open = run{-1, numbers[shape]}, append(open, i)
	}
	return runs
}
