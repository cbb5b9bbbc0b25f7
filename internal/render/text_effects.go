package render

import (
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

// effectList is one of a plan's lists of effects, as every format heads it.
type effectList struct {
	style   style
	title   string
	effects []plan.Effect
}

func harms(preview *plan.Plan) []effectList {
	return []effectList{{red, "Stays, and breaks", preview.Breaks}, {red, "Will hang", preview.Hangs}}
}

func aftermath(preview *plan.Plan) []effectList {
	return []effectList{
		{cyan, "Comes back", preview.Recreated},
		{yellow, "Left behind", preview.LeftBehind},
		{yellow, "Left behind by a DELETE that names no policy", preview.LeftByDefault},
	}
}

const (
	orderTitle = "The order that works is to delete these first, and to wait until they are gone:"
	mostFirst  = 20 // commands, beyond which they are counted
)

func explained(e plan.Effect) string {
	if e.Guess {
		return e.Reason + " (a guess)"
	}
	return e.Reason
}

func deleteAndWait(speller kubectl.Speller, id inventory.ID) string {
	return speller.GC(kubectl.On("delete", id, "--wait")...)
}

func (p *page) effects(preview *plan.Plan) {
	p.volumes(preview.Volumes)
	p.effectLists(harms(preview))
	p.order(preview)
	p.effectLists(aftermath(preview))
	p.hooks(preview.Hooks)
	p.unknown(preview)
}

// unknown leaves out what a dump lacks, which is no surprise, and what the notice of a partial answer says.
func (p *page) unknown(preview *plan.Plan) {
	said := map[string]bool{}
	for _, gap := range preview.Partial {
		said[gap.Subject()+": "+gap.Reason] = true
	}
	var lines []string
	for _, u := range preview.Unknown {
		if u.Cause != "" && u.Cause != inventory.NotInDump && !said[u.Reason] {
			said[u.Reason] = true
			lines = append(lines, u.Reason)
		}
	}
	if len(lines) > 0 {
		p.section(span{yellow, "More may break or hang, as these were not read:"})
	}
	for _, line := range lines {
		p.line(span{plain, "  " + line})
	}
}

func (p *page) effectLists(lists []effectList) {
	for _, list := range lists {
		if len(list.effects) == 0 {
			continue
		}
		p.section(span{list.style, fmt.Sprintf("%s (%d):", list.title, len(list.effects))})
		entries := make([]entry, len(list.effects))
		for i, e := range list.effects {
			entries[i] = entry{id: e.ID, notes: styled(plain, explained(e)), likeness: explained(e)}
		}
		p.outline("  ", entries)
	}
}

// described leaves out what is known only as the object that goes, which has its warning.
func described(volumes []plan.Volume) []plan.Volume {
	return slices.DeleteFunc(slices.Clone(volumes), func(v plan.Volume) bool {
		return v.Data == plan.DataUnknown && v.BoundTo.Name == ""
	})
}

// undescribed leaves out the warnings that say of a volume what its own line says better.
func undescribed(preview *plan.Plan) []plan.Warning {
	shown := map[inventory.ID]bool{}
	for _, v := range described(preview.Volumes) {
		shown[v.ID] = true
		shown[v.BoundTo] = true
	}
	return slices.DeleteFunc(slices.Clone(preview.Warnings), func(w plan.Warning) bool {
		return w.Type == plan.DataAtStake && shown[w.ID]
	})
}

// volumes never folds, since each is somebody's data.
func (p *page) volumes(volumes []plan.Volume) {
	volumes = described(volumes)
	if len(volumes) == 0 {
		return
	}
	p.section(span{red, fmt.Sprintf("Volumes (%d):", len(volumes))})
	styles := map[plan.DataFate]style{plan.DataDestroyed: red, plan.DataKept: green, plan.DataUnknown: yellow}
	rows := make([][]cell, len(volumes))
	for i, v := range volumes {
		rows[i] = []cell{
			styled(styles[v.Data], "data "+string(v.Data)), nameOf(v.ID), styled(plain, v.Size), styled(plain, v.Policy),
			styled(faint, v.Reason),
		}
	}
	p.table("  ", rows)
}

func (p *page) order(preview *plan.Plan) {
	first := preview.DeleteFirst
	if len(first) == 0 {
		return
	}
	p.section(span{bold, orderTitle})
	shown := p.most(len(first), mostFirst)
	for _, id := range first[:shown] {
		p.line(span{plain, "  " + deleteAndWait(p.Speller, id)})
	}
	if shown < len(first) {
		p.line(span{faint, fmt.Sprintf("  … and %d more, which --expand shows", len(first)-shown)})
	}
	p.line(span{plain, orderedHint(p.Speller, preview)})
}

func (p *page) hooks(hooks []plan.Hook) {
	if len(hooks) == 0 {
		return
	}
	p.section(span{cyan, fmt.Sprintf("Helm hooks, in this order (%d):", len(hooks))})
	rows := make([][]cell, len(hooks))
	for i, h := range hooks {
		rows[i] = []cell{styled(plain, h.Event), nameOf(h.ID), styled(faint, h.Reason)}
	}
	p.table("  ", rows)
}

// harmTally is empty for a deletion that does none.
func harmTally(preview *plan.Plan) (tally string) {
	destroyed := 0
	for _, v := range preview.Volumes {
		if v.Data == plan.DataDestroyed {
			destroyed++
		}
	}
	for _, part := range []struct {
		count int
		words string
	}{{destroyed, "with data destroyed"}, {objectsIn(preview.Breaks), "broken"}, {objectsIn(preview.Hangs), "hanging"}} {
		if part.count > 0 {
			tally += fmt.Sprintf(", %d %s", part.count, part.words)
		}
	}
	return tally
}

func objectsIn(sorted []plan.Effect) int {
	return len(slices.CompactFunc(slices.Clone(sorted), func(a, b plan.Effect) bool { return a.ID == b.ID }))
}
