package render

import (
	"fmt"
	"strings"

	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/operate/repair"
)

// Check writes findings, grouped by their type and by what a collector will do.
// Scope says where was looked, as in "namespace shop".
func (t Text) Check(report *check.Report, scope string) error {
	p := t.page()
	p.heading.see(inventory.ID{Namespace: report.Namespace})
	p.findings(report.Findings)
	repairable := 0
	for _, f := range report.Findings {
		if f.Repair != nil {
			repairable++
		}
	}
	verdict := span{green, "No findings."}
	if len(report.Findings) > 0 {
		verdict = span{red, phrase.Count(len(report.Findings), "finding") + "."}
	}
	if repairable > 0 {
		verdict.text += fmt.Sprintf(" gc repair can fix %d.", repairable)
	}
	s := report.Summary
	p.section(span{plain, fmt.Sprintf("Checked %s in %s (%d terminating) and %s (%d resolved). ",
		phrase.Count(s.Objects, "object"), scope, s.Terminating, phrase.Count(s.References, "reference"), s.Resolved)}, verdict)
	return p.finish(report.Partial)
}

func (p *page) findings(findings []check.Finding) {
	type group struct {
		check.Type
		collector string
	}
	var order []group
	entries := map[group][]entry{}
	for _, f := range findings {
		g := group{f.Type, f.Collector}
		if entries[g] == nil {
			order = append(order, g)
		}
		entries[g] = append(entries[g], entry{id: f.ID, notes: styled(plain, f.Reason), likeness: withoutNames(f.Reason)})
	}
	for _, g := range order {
		p.section(span{red, fmt.Sprintf("%s (%d)", g.Type, len(entries[g]))}, span{plain, ". Collector: " + g.collector + "."})
		p.outline("  ", entries[g])
	}
}

// Repairs writes each change, unfolded, since it is what --yes agrees to.
// For a dump, it also writes the commands that would make them.
func (t Text) Repairs(r *repair.Repairs, scope string, commands kubectl.Speller, dump bool) error {
	p := t.page()
	for _, a := range r.Repairs {
		p.section(span{bold, a.String()}, span{plain, ": " + a.Reason})
		for _, change := range a.Changes {
			if a.Reference == nil {
				p.line(span{red, fmt.Sprintf("  - %s: %s", change.Field, change.From)})
			}
			p.line(span{green, fmt.Sprintf("  + %s: %s", change.Field, change.To)})
		}
		if dump {
			p.line(span{cyan, "  " + commands.Patch(a.ID, a.Patch)})
		}
		p.failure(a)
	}
	if len(r.Unlinked) > 0 {
		p.section(span{yellow, "These are left as they are:"})
		var entries []entry
		for _, a := range r.Unlinked {
			entries = append(entries, entry{id: a.ID, notes: styled(plain, a.Reason), likeness: withoutNames(a.Reason)})
		}
		p.outline("  ", entries)
	}
	for _, a := range r.Breakers {
		p.section(span{bold, a.String()}, span{plain, ": " + a.Reason})
		if len(a.Namespaces) == 0 {
			p.line(span{red, "  - this record, which ends the hold"})
		} else {
			p.line(span{red, "  - its hold " + holds.Describe(a.Namespaces...)})
		}
		if dump { // deleting the record would also give up what has arrived since the dump
			p.line(span{cyan, "  " + check.RepairCommand(commands, a.Namespaces...)})
		}
		p.failure(a)
	}
	switch changes := len(r.Repairs) + len(r.Breakers); {
	case changes == 0:
		p.section(span{plain, "Nothing to repair in " + scope + "."})
	case r.Applied:
		p.section(span{plain, fmt.Sprintf("Made %d of %s.", changes-r.Failed(), phrase.Count(changes, "change"))})
	case dump:
		p.section(span{plain, fmt.Sprintf("%s to make in the cluster. A dump is never written.", phrase.Count(changes, "change"))})
	default:
		p.section(span{plain, fmt.Sprintf("Nothing was written. To make %s, add --yes.", phrase.Count(changes, "change"))})
	}
	if len(r.Remaining) > 0 {
		p.line(span{yellow, fmt.Sprintf("gc check lists %s with no single right answer.", phrase.Count(len(r.Remaining), "finding"))})
	}
	for _, a := range r.Tripped {
		p.tripped(a, commands)
	}
	if r.HoldsHidden {
		p.line(span{yellow, "You may not list Leases in kube-system, so a hold that is recorded there stays as it is."})
	}
	return p.finish(r.Partial)
}

func (p *page) tripped(a repair.Attempt, commands kubectl.Speller) {
	where := strings.TrimRight(" "+holds.Describe(a.Namespaces...), " ")
	p.line(span{yellow, fmt.Sprintf("The breaker stays tripped%s (%s): %s.", where, a.ID, a.Reason)})
	shown := p.most(len(a.Namespaces), longestRun)
	for _, namespace := range a.Namespaces[:shown] {
		p.line(span{plain, "  If that is garbage: "}, span{cyan, holds.ReleaseCommand(commands, a.ID, namespace)})
	}
	if more := len(a.Namespaces) - shown; more > 0 {
		p.line(span{faint, fmt.Sprintf("  … and %d more, which --expand shows", more)})
	}
}

func (p *page) failure(a repair.Attempt) {
	if a.Error != "" {
		p.line(span{red, "  Not changed: " + a.Error})
	}
}
