package render

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/operate/undo"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

const mostCascades = 30

// Deletions writes each cascade with what it took, and the command that undoes it.
func (t Text) Deletions(list *undo.Deletions, namespace string, commands kubectl.Speller) error {
	p := t.page()
	var cascades []undo.Cascade
	var remade []inventory.ID // a rollout's Pods would bury the rest
	for _, c := range list.Cascades {
		if c.Remade && len(c.Took) == 0 {
			remade = append(remade, c.Root)
		} else {
			cascades = append(cascades, c)
		}
	}
	shown := p.most(len(cascades), mostCascades)
	later := map[inventory.ID]bool{}
	for _, c := range cascades[:shown] {
		heading := []span{{bold, c.Root.String()}, {plain, ", deleted " + between(c.NotBefore, c.NotAfter)}}
		if c.Orphaned {
			heading = append(heading, span{plain, ", orphaning its dependents"})
		}
		if c.Running {
			heading = append(heading, span{yellow, ", still running"})
		}
		if c.Partial {
			heading = append(heading, span{yellow, ", partly forgotten"})
		}
		p.section(heading...)
		p.byKind(c.Took)

		name, args := c.Root, kubectl.On("undo", c.Root)
		name.UID = ""
		if later[name] {
			args = append(args, "--uid="+string(c.Root.UID))
		}
		later[name] = true
		p.line(span{cyan, "  " + commands.GC(args...)})
	}
	if shown < len(cascades) {
		p.section(span{faint, fmt.Sprintf("%d earlier; --expand shows them.", len(cascades)-shown)})
	}
	if len(remade) > 0 {
		p.section(span{plain, "These went on their own. Their controllers make them again if they are needed."})
		p.byKind(remade)
	}
	if len(list.Cascades) == 0 {
		where := "the namespace " + namespace
		if namespace == "" {
			where = "the cluster"
		}
		p.section(span{plain, "The server remembers no deletion in " + where + "."})
	}
	gaps := slices.DeleteFunc(slices.Clone(list.Gaps), func(gap deleted.Gap) bool {
		return gap.Cause == deleted.Expired || gap.Cause == deleted.UnlinksExpired
	})
	if len(gaps) < len(list.Gaps) {
		p.section(span{faint, "A server forgets a deletion after five to ten minutes."})
	}
	p.pastGaps(gaps)
	return p.finish(nil)
}

// between says no more of a time than is known.
func between(notBefore, notAfter time.Time) string {
	switch {
	case notAfter.IsZero():
		return "at a time that is not known"
	case notBefore.IsZero():
		return "by " + notAfter.Format(time.RFC3339)
	case notAfter.Sub(notBefore) <= time.Second:
		return "at " + notBefore.Format(time.RFC3339)
	}
	return "between " + notBefore.Format(time.RFC3339) + " and " + notAfter.Format(time.RFC3339)
}

// byKind writes a row for each kind, with the first few names.
func (p *page) byKind(objects []inventory.ID) {
	var kinds []string
	names := map[string][]string{}
	for _, id := range objects {
		if names[id.ShortKind()] == nil {
			kinds = append(kinds, id.ShortKind())
		}
		names[id.ShortKind()] = append(names[id.ShortKind()], id.Name)
	}
	var rows [][]cell
	for _, kind := range kinds {
		slices.Sort(names[kind])
		rows = append(rows, []cell{styled(faint, kind), styled(plain, phrase.Some(names[kind], p.most(len(names[kind]), 5)))})
	}
	p.table("  ", rows)
}

func (p *page) pastGaps(gaps []deleted.Gap) {
	if len(gaps) > 0 {
		p.section(span{yellow, "This answer is partial."}, span{plain, " Deleted objects of these kinds may be missing from it."})
	}
	var reasons []string
	kinds := map[string][]string{}
	for _, gap := range gaps {
		if kinds[gap.Reason] == nil {
			reasons = append(reasons, gap.Reason)
		}
		kinds[gap.Reason] = append(kinds[gap.Reason], cmp.Or(gap.GroupKind().String(), "Any kind"))
	}
	for _, reason := range reasons {
		p.line(span{plain, "  " + phrase.Some(kinds[reason], p.most(len(kinds[reason]), 40)) + ": " + reason})
	}
}

// Notes writes a line for each.
func (t Text) Notes(notes []string) error {
	p := t.page()
	for _, note := range notes {
		p.line(span{plain, note})
	}
	return p.out.Flush()
}
