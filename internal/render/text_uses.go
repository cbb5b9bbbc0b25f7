package render

import (
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// uses writes a line for each object that is used, so that a thousand Pods that mount one Secret take one.
func (p *page) uses(forest *tree.Tree) {
	var entries []entry
	for rest := forest.Uses; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(use uses.Use) bool { return use.Used != rest[0].Used })
		if end < 0 {
			end = len(rest)
		}
		entries, rest = append(entries, p.usersOf(rest[:end])), rest[end:]
	}
	if len(entries) > 0 {
		p.section(span{bold, fmt.Sprintf("In use (%d):", len(entries))})
		p.outline("  ", entries)
	}
	gaps := forest.UsesPartial
	if len(entries) == 0 { // then it is no news that a dump lacks something
		gaps = slices.DeleteFunc(slices.Clone(gaps), func(g inventory.Gap) bool { return g.Cause == inventory.NotInDump })
	}
	if unread := beyond(forest.Partial, gaps); len(unread) > 0 {
		p.section(span{faint, "There may be more uses. Not read: " + phrase.Some(unread, p.most(len(unread), 5)) + "."})
	}
}

// usersOf takes the uses of one object.
func (p *page) usersOf(all []uses.Use) entry {
	used, home := all[0].Used, all[0].Used.Namespace
	var users, relations []string
	for _, use := range all {
		name := use.User.Short()
		if use.User.Namespace != "" && use.User.Namespace != home {
			name += " in " + use.User.Namespace
		}
		users = append(users, name+manner(use))
		relations = append(relations, string(use.Relation)+manner(use))
	}
	slices.Sort(relations)
	users = slices.Compact(users)
	e := entry{id: used, likeness: fmt.Sprint(all[0].Presence, slices.Compact(relations))}
	if all[0].Presence == inventory.Missing {
		e.notes = cell{{red, "missing"}, {plain, ", "}}
	}
	e.notes = append(e.notes, span{faint, "used by "}, span{plain, phrase.Some(users, p.most(len(users), shownOfRun))})
	return e
}

// manner is empty for a use that a spec states, and needs.
func manner(use uses.Use) string {
	switch {
	case use.Guess:
		return " (a guess, for the finalizer " + use.Via + ")"
	case use.Relation == uses.DependsOn:
		return " (by depends-on)"
	case use.Optional:
		return " (optional)"
	}
	return ""
}

// beyond names the gaps that are not among those that have been said.
func beyond(said, gaps []inventory.Gap) (subjects []string) {
	for _, gap := range inventory.Mattering(gaps) {
		if !slices.ContainsFunc(said, func(g inventory.Gap) bool { return g.Subject() == gap.Subject() }) {
			subjects = append(subjects, gap.Subject())
		}
	}
	return subjects
}
