package dump

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// anchors carries those that the parser has found in a document from one of its pieces to the next.
type anchors struct {
	byName map[string]*yaml.Node
	nodes  int
}

// keep takes in a piece's anchors, and returns how many nodes all of them hold.
func (a *anchors) keep(n *yaml.Node) int {
	a.visit(n, false)
	return a.nodes
}

func (a *anchors) visit(n *yaml.Node, anchored bool) {
	if n.Anchor != "" {
		if a.byName == nil {
			a.byName = map[string]*yaml.Node{}
		}
		a.byName[n.Anchor], anchored = n, true
	}
	if anchored {
		n.Line = 0 // which means nothing in a later piece
		a.nodes++
	}
	for _, child := range n.Content {
		a.visit(child, anchored)
	}
}

var mayBeAlias = regexp.MustCompile(`\*[\w-]+`)

// declare gives an entry of a list that makes the parser accept the piece's aliases. One that is only text does no harm.
func (a *anchors) declare(piece []byte) string {
	if len(a.byName) == 0 {
		return ""
	}
	var placeholders []string
	for _, alias := range mayBeAlias.FindAll(piece, -1) {
		if name := string(alias[1:]); a.byName[name] != nil {
			placeholders = append(placeholders, "&"+name+" 0")
		}
	}
	if len(placeholders) == 0 {
		return ""
	}
	slices.Sort(placeholders)
	return "[" + strings.Join(slices.Compact(placeholders), ", ") + "]"
}

// restore takes that entry out of the parsed piece, and gives each placeholder its value.
func (a *anchors) restore(document *yaml.Node) {
	list := document.Content[0]
	if list.Kind == yaml.MappingNode {
		list = list.Content[1]
	}
	for _, placeholder := range list.Content[0].Content {
		*placeholder = *a.byName[placeholder.Anchor]
	}
	list.Content = list.Content[1:]
}
