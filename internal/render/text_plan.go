package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

// Plan writes what a deletion would do.
func (t Text) Plan(preview *plan.Plan) error {
	p := t.page()
	p.deleting(preview, " with --cascade="+string(preview.Policy))
	return p.outcome(preview)
}

// Resumption writes what would follow the end of the named holds.
func (t Text) Resumption(holds []string, preview *plan.Plan) error {
	p := t.page()
	p.line(span{bold, "Ending " + phrase.Some(holds, 3)})
	return p.outcome(preview)
}

func (p *page) outcome(preview *plan.Plan) error {
	p.stages(preview.Stages)
	p.items(red, "Deleted, in this order", preview.Deleted)
	p.items(yellow, "Of those, waiting for something else", preview.Blocked)
	p.items(cyan, "Orphaned", preview.Orphaned)
	p.items(green, "Kept", preview.Kept)
	p.effects(preview)
	p.warnings(undescribed(preview))
	p.section(span{plain, tally(preview) + "."})
	return p.finish(preview.Partial)
}

func (p *page) deleting(preview *plan.Plan, how string) {
	for _, id := range preview.Targets {
		p.heading.see(id)
	}
	p.line(span{bold, "Deleting " + targetsOf(preview) + how})
}

func targetsOf(preview *plan.Plan) string {
	names := make([]string, len(preview.Targets))
	for i, id := range preview.Targets {
		names[i] = id.String()
	}
	if len(names) == 0 {
		return "nothing"
	}
	return phrase.Some(names, 3)
}

func tally(preview *plan.Plan) string {
	deleted := fmt.Sprint(len(preview.Deleted), " deleted")
	if len(preview.Blocked) > 0 {
		deleted += fmt.Sprintf(" (%d after a wait)", len(preview.Blocked))
	}
	return fmt.Sprintf("%s, %d orphaned, %d kept%s", deleted, len(preview.Orphaned), len(preview.Kept), harmTally(preview))
}

func (p *page) items(s style, title string, items []plan.Item) {
	if len(items) == 0 {
		return
	}
	p.section(span{s, fmt.Sprintf("%s (%d):", title, len(items))})
	entries := make([]entry, len(items))
	for i, item := range items {
		entries[i] = entry{id: item.ID, notes: styled(faint, item.Reason), likeness: fmt.Sprint(item.Step, withoutNames(item.Reason))}
		if item.Step > 0 {
			entries[i].lead = styled(plain, strconv.Itoa(item.Step))
		}
	}
	p.outline("  ", entries)
}

// withoutNames makes alike the reasons that differ only in which owner they name.
func withoutNames(reason string) string {
	fields := strings.Fields(reason)
	for i := range len(fields) - 2 {
		if fields[i] == "owner" {
			fields[i+2] = ""
		}
	}
	return strings.Join(fields, " ")
}

func (p *page) warnings(warnings []plan.Warning) {
	if len(warnings) == 0 {
		return
	}
	p.section(span{yellow, fmt.Sprintf("Warnings (%d):", len(warnings))})
	entries := make([]entry, len(warnings))
	for i, w := range warnings {
		entries[i] = entry{id: w.ID, notes: styled(plain, w.Reason), likeness: w.Reason}
		if w.Type == plan.DataAtStake {
			entries[i].lead = styled(red, "data at stake")
		}
	}
	p.outline("  ", entries)
}

func fateStyle(fate plan.Fate) style {
	switch fate {
	case plan.Deleted:
		return red
	case plan.Blocked:
		return yellow
	case plan.Orphaned:
		return cyan
	default:
		return green
	}
}

// Comparison writes plans for the same targets side by side.
func (t Text) Comparison(previews []*plan.Plan) error {
	const column = "%-12s"
	p := t.page()
	fates := map[inventory.ID]cell{}
	var heading string
	var totals [][]cell
	var warnings []plan.Warning
	warned := map[plan.Warning]bool{}
	for _, preview := range previews {
		heading += fmt.Sprintf(column, strings.ToUpper(string(preview.Policy)))
		totals = append(totals, []cell{styled(bold, string(preview.Policy)), styled(plain, tally(preview))})
		for item, fate := range preview.Fates() {
			fates[item.ID] = append(fates[item.ID], span{fateStyle(fate), fmt.Sprintf(column, fate)})
		}
		for _, w := range preview.Warnings {
			if !warned[w] {
				warned[w], warnings = true, append(warnings, w)
			}
		}
	}
	var entries []entry
	for _, id := range slices.SortedFunc(maps.Keys(fates), inventory.ID.Compare) {
		entries = append(entries, entry{id: id, lead: fates[id], likeness: plainText(fates[id])})
	}
	p.deleting(previews[0], "")
	p.section(span{faint, "  " + heading + "  OBJECT"})
	p.outline("  ", entries)
	p.warnings(warnings)
	p.section()
	p.table("", totals)
	return p.finish(previews[0].Partial)
}
