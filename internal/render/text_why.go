package render

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
)

// Why writes the chains from the targets to their causes, and then the causes.
func (t Text) Why(report *why.Report) error {
	p := t.page()
	entries := make([]entry, len(report.Chain))
	for i, link := range report.Chain {
		likeness := withoutDigits(withoutNames(link.Reason))
		entries[i] = entry{id: link.ID, depth: link.Depth, notes: styled(plain, link.Reason), likeness: likeness}
	}
	if len(entries) == 0 {
		p.line(span{plain, "No objects."})
	}
	p.outline("", entries)
	p.causes(report.Causes, func(rows *labelled, c *why.Cause) { rows.objects("Holds", heldBy(c)) })
	return p.finish(report.Partial)
}

// withoutDigits makes alike the reasons that differ only in a time or a count.
func withoutDigits(reason string) string {
	return string(slices.DeleteFunc([]byte(reason), func(b byte) bool { return '0' <= b && b <= '9' }))
}

// Stuck writes only the causes, with ages. Scope says where was looked, as in "namespace shop".
func (t Text) Stuck(report *why.Report, scope string) error {
	p := t.page()
	if len(report.Causes) == 0 {
		p.line(span{green, "Nothing is stuck in " + scope + "."})
	}
	p.causes(report.Causes, func(rows *labelled, c *why.Cause) {
		var aged []string
		for _, o := range c.Objects {
			aged = append(aged, o.String()+age(o.Since, report.Taken))
		}
		rows.list("Holds", plain, aged, longestRun)
		rows.objects("Delays", c.Delays)
	})
	return p.finish(report.Partial)
}

// age is a date if nobody knows when the cluster was read.
func age(since, taken time.Time) string {
	switch {
	case since.IsZero():
		return ""
	case taken.IsZero():
		return ", since " + since.UTC().Format(time.RFC3339)
	}
	return ", for " + duration.HumanDuration(max(taken.Sub(since), 0))
}

func heldBy(c *why.Cause) (ids []inventory.ID) {
	for _, o := range c.Objects {
		ids = append(ids, o.ID)
	}
	return ids
}

// causes writes every precaution before all causes and every last resort after them,
// so that the commands are safe to run from the top down.
func (p *page) causes(causes []*why.Cause, objects func(*labelled, *why.Cause)) {
	p.stage("First: ", causes, why.Precaution)
	for _, c := range causes {
		p.cause(c, objects)
	}
	p.stage("Last resort: ", causes, why.LastResort)
}

// stage writes the fixes of one stage, and those that several causes share only once.
func (p *page) stage(heading string, causes []*why.Cause, stage why.Stage) {
	type wording struct{ action, risk string }
	var fixes []*why.Fix
	merged := map[wording]*why.Fix{}
	for _, c := range causes {
		for _, fix := range c.Fixes {
			if fix.Stage != stage {
				continue
			}
			key := wording{fix.Action, fix.Risk}
			if merged[key] == nil {
				merged[key] = &why.Fix{Stage: stage, Action: fix.Action, Risk: fix.Risk}
				fixes = append(fixes, merged[key])
			}
			merged[key].Commands = append(merged[key].Commands, fix.Commands...)
			merged[key].Deletes = append(merged[key].Deletes, fix.Deletes...)
		}
	}
	for _, fix := range fixes {
		fix.Commands, fix.Deletes = phrase.Unique(fix.Commands), phrase.Unique(fix.Deletes)
		p.section(span{bold, heading + fix.Action})
		rows := labelled{page: p}
		rows.fix(fix)
		p.table("  ", rows.rows)
	}
}

func (p *page) cause(c *why.Cause, objects func(*labelled, *why.Cause)) {
	p.section(span{bold, "Cause: " + c.Summary + "."})
	var evidence []string
	for _, o := range c.Objects {
		for _, fact := range o.Evidence {
			if len(c.Objects) > 1 {
				fact = o.Short() + ": " + fact
			}
			evidence = append(evidence, fact)
		}
	}
	rows := labelled{page: p}
	objects(&rows, c)
	rows.list("Seen", plain, evidence, longestRun)
	rows.add("You lack", yellow, phrase.Some(c.Rights, p.most(len(c.Rights), longestRun)))
	rows.add("Advice", plain, c.Advice)
	for _, fix := range c.Fixes {
		if fix.Stage == why.Look || fix.Stage == why.Cure {
			rows.add("Do", plain, fix.Action)
			rows.fix(fix)
		}
	}
	p.table("  ", rows.rows)
}

// labelled is the rows of a table of two columns.
type labelled struct {
	page *page
	rows [][]cell
}

func (l *labelled) add(label string, s style, text string) {
	if text != "" {
		l.rows = append(l.rows, []cell{styled(faint, label), styled(s, text)})
	}
}

func (l *labelled) list(label string, s style, lines []string, folded int) {
	shown := l.page.most(len(lines), folded)
	for _, line := range lines[:shown] {
		l.add(label, s, line)
		label = ""
	}
	if shown < len(lines) {
		l.add("", faint, fmt.Sprintf("… and %d more, which --expand shows", len(lines)-shown))
	}
}

func (l *labelled) objects(label string, ids []inventory.ID) {
	var names []string
	for _, id := range ids {
		names = append(names, id.String())
	}
	l.add(label, plain, phrase.Some(names, l.page.most(len(names), longestRun)))
}

func (l *labelled) fix(fix *why.Fix) {
	switch fix.Stage {
	case why.Look:
		l.list("Look", cyan, fix.Commands, shownOfRun)
	case why.Precaution: // to leave one out would lose its data
		l.list("Fix", cyan, fix.Commands, len(fix.Commands))
	case why.Cure, why.LastResort:
		l.list("Fix", cyan, fix.Commands, shownOfRun)
	}
	l.objects("Deletes", fix.Deletes)
	l.add("Risk", yellow, fix.Risk)
}
