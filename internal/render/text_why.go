package render

import (
	"fmt"
	"slices"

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
	for _, cause := range report.Causes {
		p.cause(cause, false)
	}
	return p.finish(report.Partial)
}

// withoutDigits makes alike the reasons that differ only in a time or a count.
func withoutDigits(reason string) string {
	return string(slices.DeleteFunc([]byte(reason), func(b byte) bool { return '0' <= b && b <= '9' }))
}

// Stuck writes only the causes. Scope says where was looked, as in "namespace shop".
func (t Text) Stuck(report *why.Report, scope string) error {
	p := t.page()
	if len(report.Causes) == 0 {
		p.line(span{green, "Nothing is stuck in " + scope + "."})
	}
	for _, cause := range report.Causes {
		p.cause(cause, true)
	}
	return p.finish(report.Partial)
}

func (p *page) cause(c *why.Cause, withDelays bool) {
	p.section(span{bold, "Cause: " + c.Summary + "."})
	var held, delayed, fixes []string
	listed := map[string]bool{}
	for _, o := range c.Objects {
		held = append(held, o.String())
		if !listed[o.Fix] {
			listed[o.Fix], fixes = true, append(fixes, o.Fix)
		}
	}
	for _, id := range c.Delays {
		delayed = append(delayed, id.String())
	}
	var rows [][]cell
	row := func(label string, s style, text string) {
		if text != "" {
			rows = append(rows, []cell{styled(faint, label), styled(s, text)})
		}
	}
	row("Holds", plain, phrase.Some(held, p.most(len(held), longestRun)))
	if withDelays {
		row("Delays", plain, phrase.Some(delayed, p.most(len(delayed), longestRun)))
	}
	row("Advice", plain, c.Advice)
	shown, label := p.most(len(fixes), shownOfRun), "Fix"
	for _, fix := range fixes[:shown] {
		row(label, cyan, fix)
		label = ""
	}
	if shown < len(fixes) {
		row("", faint, fmt.Sprintf("… and %d more, which --expand shows", len(fixes)-shown))
	}
	row("Risk", yellow, c.Risk)
	p.table("  ", rows)
}
