package gctest

import (
	"slices"
	"strings"
)

// deepest is where printing starts again at the margin, or the text of a chain
// would grow with the square of its length.
const deepest = 20

// String gives the text that [Parse] reads.
func (t *Tree) String() string { return t.print(func(int) string { return "" }) }

// print adds a member's note, if it has one, as a comment where the member first appears.
func (t *Tree) print(note func(member int) string) string {
	p := printer{tree: t, note: note, dependents: make([][]link, t.Len()), named: make([]bool, t.Len())}
	for i, m := range t.members {
		for _, l := range m.owners {
			p.dependents[l.to] = append(p.dependents[l.to], link{i, l.blocking})
		}
	}
	for i, m := range t.members {
		if len(m.owners) == 0 {
			p.root(i)
		}
	}
	for i := range t.members { // what only a cycle owns
		if !p.named[i] {
			p.root(i)
		}
	}
	return p.text.String()
}

type printer struct {
	tree       *Tree
	note       func(int) string
	dependents [][]link // of those whose dependents are yet to be printed
	named      []bool
	tooDeep    []int
	text       strings.Builder
}

func (p *printer) root(i int) {
	for p.tooDeep = []int{i}; len(p.tooDeep) > 0; p.tooDeep = p.tooDeep[1:] {
		p.subtree(link{p.tooDeep[0], true}, 0)
	}
}

func (p *printer) subtree(l link, depth int) {
	p.line(l, depth)
	dependents := p.dependents[l.to]
	if depth == deepest && len(dependents) > 0 {
		p.tooDeep = append(p.tooDeep, l.to)
		return
	}
	p.dependents[l.to] = nil
	for _, dependent := range dependents {
		p.subtree(dependent, depth+1)
	}
}

func (p *printer) line(l link, depth int) {
	m := p.tree.members[l.to]
	words := []string{m.name}
	if !p.named[l.to] {
		p.named[l.to], words = true, m.words()
		if note := p.note(l.to); note != "" {
			words = append(words, " # "+note)
		}
	}
	if !l.blocking {
		words = slices.Insert(words, 1, wordNonblocking)
	}
	p.text.WriteString(strings.Repeat("  ", depth) + strings.Join(words, " ") + "\n")
}

func (m member) words() []string {
	words := []string{m.name}
	if m.kind != configMaps {
		words[0] = m.kind.Kind + "/" + m.name
	}
	for _, finalizer := range m.finalizers {
		words = append(words, wordFinalizer+finalizer)
	}
	if m.protected {
		words = append(words, wordProtected)
	}
	return words
}
