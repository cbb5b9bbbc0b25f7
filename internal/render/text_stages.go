package render

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

const stagesTitle = "Stages, each of which is gone before the next begins"

// Stages writes only the order of a deletion, and what it cannot avoid.
func (t Text) Stages(preview *plan.Plan) error {
	p := t.page()
	p.deleting(preview, " in stages")
	p.stages(preview.Stages)
	p.effectLists(harms(preview))
	p.order(preview)
	return p.finish(nil)
}

func (p *page) stages(stages []plan.Stage) {
	if len(stages) == 0 {
		return
	}
	p.section(span{bold, fmt.Sprintf("%s (%d):", stagesTitle, len(stages))})
	var entries []entry
	for i, stage := range stages {
		for _, o := range stage.Objects {
			number, why := strconv.Itoa(i+1), whyStaged(o)
			entries = append(entries, entry{id: o.ID, lead: styled(plain, number), notes: styled(faint, why), likeness: number + why})
		}
	}
	p.outline("  ", entries)
}

func whyStaged(o plan.Staged) string {
	if o.Awaited {
		return "it is on its way out already, and " + o.Reason
	}
	return o.Reason
}

func (d *document) stages(stages []plan.Stage) {
	var rows [][]string
	for i, stage := range stages {
		for _, o := range stage.Objects {
			rows = append(rows, []string{strconv.Itoa(i + 1), objectCode(o.ID), prose(whyStaged(o))})
		}
	}
	d.table(stagesTitle, "Stage|Object|Why", rows)
}

// orderedHint points to the command that takes the order off the user's hands.
func orderedHint(speller kubectl.Speller, preview *plan.Plan) string {
	if len(preview.Stages) > 0 {
		return "You can also add them to the targets. --ordered deletes only what those would take."
	}
	return cmp.Or(speller.Program, "gc") +
		" delete --ordered keeps that order for you. Add to its targets any that they do not take."
}
