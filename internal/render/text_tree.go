package render

import (
	"strings"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
)

// Tree writes a forest.
func (t Text) Tree(forest *tree.Tree) error {
	p := t.page()
	entries := make([]entry, len(forest.Rows))
	for i, row := range forest.Rows {
		var notes []span
		switch {
		case row.Repeat && row.Cycle:
			notes = []span{{red, "cycle"}, {faint, "shown above"}}
		case row.Repeat && row.Shared:
			notes = []span{{cyan, "shared"}, {faint, "shown above"}}
		case row.Repeat:
			notes = []span{{faint, "shown above"}}
		default:
			notes = notesOn(row.Object)
		}
		if row.Annotated {
			notes = append([]span{{faint, "by annotation"}}, notes...)
		}
		if row.Blocking {
			notes = append([]span{{faint, "blocking"}}, notes...)
		}
		entries[i] = entry{id: row.ID, depth: row.Depth, notes: joined(notes), likeness: plainText(notes)}
	}
	if len(entries) == 0 {
		p.line(span{plain, "No objects."})
	}
	p.outline("", entries)
	p.uses(forest)
	return p.finish(forest.Partial)
}

// notesOn lists what marks an object out.
func notesOn(o *tree.Object) (notes []span) {
	note := func(applies bool, s style, text string) {
		if applies {
			notes = append(notes, span{s, text})
		}
	}
	phase := o.Node.Phase()
	note(phase == graph.Terminating, red, "terminating")
	note(phase == graph.Waiting, red, "terminating in the foreground")
	note(phase == graph.Orphaning, red, "terminating and orphaning")
	note(o.Shared, cyan, "shared")
	note(o.Cycle, red, "cycle")
	note(o.Protected, green, "protected")
	note(o.Suspended, green, "suspended")
	note(o.Breaker, green, "held by the breaker")
	if o.NeededBy != nil {
		notes = append(notes, span{green, "waits for " + o.NeededBy.Short()})
	}
	var needs []string
	for _, id := range o.DependsOn {
		needs = append(needs, id.Short())
	}
	note(len(needs) > 0, cyan, "depends on "+phrase.Some(needs, shownOfRun))
	note(len(o.Finalizers) > 0, yellow, "finalizers: "+strings.Join(o.Finalizers, " "))
	for _, owner := range o.Owners {
		note(owner.Problem != "", yellow, owner.Problem)
	}
	return notes
}

func joined(notes []span) (c cell) {
	for i, note := range notes {
		if i > 0 {
			c = append(c, span{plain, ", "})
		}
		c = append(c, note)
	}
	return c
}

func plainText(notes []span) string {
	texts := make([]string, len(notes))
	for i, note := range notes {
		texts[i] = note.text
	}
	return strings.Join(texts, ", ")
}
