package render

import (
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// partialNotice is one line. It is loud only if a gap matters, lest people learn to overlook it.
func (p *page) partialNotice(gaps []inventory.Gap) []span {
	gaps = slices.DeleteFunc(slices.Clone(gaps), func(g inventory.Gap) bool { return g.Accepted })
	if len(gaps) == 0 {
		return nil
	}
	mattering := inventory.Mattering(gaps)
	if len(mattering) == 0 {
		return []span{{faint, "Hidden from you, and unlikely to matter here: " + p.someSubjects(gaps) + "."}}
	}
	notice := []span{{yellow, "This answer is partial."}, {plain, " " + p.gapsByReason(mattering) + "."}}
	if slices.ContainsFunc(mattering, func(g inventory.Gap) bool { return g.Cause == inventory.Forbidden }) {
		notice = append(notice, span{faint, " See --accept-unread."})
	}
	return notice
}

func (p *page) someSubjects(gaps []inventory.Gap) string {
	subjects := inventory.Subjects(gaps)
	return phrase.Some(subjects, p.most(len(subjects), 3))
}

func (p *page) gapsByReason(gaps []inventory.Gap) string {
	var reasons []string
	byReason := map[string][]inventory.Gap{}
	for _, gap := range gaps {
		if byReason[gap.Reason] == nil {
			reasons = append(reasons, gap.Reason)
		}
		byReason[gap.Reason] = append(byReason[gap.Reason], gap)
	}
	var parts []string
	for _, reason := range reasons[:p.most(len(reasons), 3)] {
		parts = append(parts, strings.TrimPrefix(p.someSubjects(byReason[reason])+": "+strings.TrimSuffix(reason, "."), ": "))
	}
	if more := len(reasons) - len(parts); more > 0 {
		parts = append(parts, "and "+phrase.Count(more, "other reason"))
	}
	return strings.Join(parts, "; ")
}
