package render

import (
	"fmt"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/leftovers"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// Leftovers writes them grouped by their type and by the risk of clearing them away.
// Scope says where was looked, as in "namespace shop".
func (t Text) Leftovers(report *leftovers.Report, scope string) error {
	p := t.page()
	p.heading.see(inventory.ID{Namespace: report.Namespace})
	type group struct {
		leftovers.Type
		risk string
	}
	var order []group
	members := map[group][]leftovers.Leftover{}
	for _, l := range report.Leftovers {
		g := group{l.Type, l.Risk}
		if members[g] == nil {
			order = append(order, g)
		}
		members[g] = append(members[g], l)
	}
	for _, g := range order {
		p.leftovers(members[g])
	}
	if len(order) == 0 {
		p.section(span{green, "No leftovers in " + scope + "."})
	} else {
		p.section(span{red, phrase.Count(len(report.Leftovers), "leftover") + " in " + scope + "."},
			span{plain, " Nothing was deleted."})
	}
	return p.finish(report.Partial)
}

func (p *page) leftovers(group []leftovers.Leftover) {
	p.section(span{red, fmt.Sprintf("%s (%d)", group[0].Type, len(group))})
	var entries []entry
	var commands []string
	listed := map[string]bool{}
	for _, l := range group {
		evidence := l.Evidence
		if l.Guess {
			evidence += " (a guess)"
		}
		entries = append(entries, entry{id: l.ID, notes: styled(plain, evidence), likeness: evidence})
		for _, command := range l.Commands {
			if !listed[command] {
				listed[command], commands = true, append(commands, command)
			}
		}
	}
	p.outline("  ", entries)
	rows, label := [][]cell{{styled(faint, "Risk"), styled(yellow, group[0].Risk)}}, "Fix"
	shown := p.most(len(commands), longestRun*len(group[0].Commands))
	for _, command := range commands[:shown] {
		rows, label = append(rows, []cell{styled(faint, label), styled(cyan, command)}), ""
	}
	if more := len(commands) - shown; more > 0 {
		rows = append(rows, []cell{nil, styled(faint, fmt.Sprintf("… and %d more, which --expand shows", more))})
	}
	p.table("    ", rows)
}
