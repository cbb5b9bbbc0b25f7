package render

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// diagram is a forest as boxes and arrows, from owner to dependent.
type diagram struct {
	boxes  []box
	arrows []arrow
}

type box struct {
	lines   []string
	fate    plan.Fate // empty outside a plan
	missing bool      // an owner that was not read, or an object beside the forest
}

type arrow struct {
	from, to int
	blocking bool
	use      bool // from a user to what it uses
}

// diagramOf colours the boxes by the preview, unless that is nil.
func diagramOf(forest *tree.Tree, preview *plan.Plan) (d diagram) {
	index := map[types.UID]int{}
	for i, o := range forest.Objects {
		index[o.UID], d.boxes = i, append(d.boxes, box{lines: label(o.ID, plainText(notesOn(o)))})
	}
	missing := map[inventory.ID]int{}
	for i, o := range forest.Objects {
		for _, owner := range o.Owners {
			from, drawn := index[owner.UID]
			if owner.Problem != "" {
				from, drawn = missing[owner.ID]
				if !drawn {
					from, drawn = len(d.boxes), true
					missing[owner.ID], d.boxes = from, append(d.boxes, box{lines: label(owner.ID, owner.State), missing: true})
				}
			}
			if drawn {
				d.arrows = append(d.arrows, arrow{from: from, to: i, blocking: owner.Blocking})
			}
		}
	}
	d.addUses(forest)
	if preview != nil {
		for item, fate := range preview.Fates() {
			b := &d.boxes[index[item.UID]]
			b.fate, b.lines = fate, append(b.lines, string(fate))
		}
	}
	return d
}

func (d *diagram) addUses(forest *tree.Tree) {
	index := map[inventory.ID]int{}
	for i, o := range forest.Objects {
		index[o.ID] = i
	}
	boxOf := func(id inventory.ID, presence inventory.Presence) int {
		if _, drawn := index[id]; !drawn {
			index[id], d.boxes = len(d.boxes), append(d.boxes, box{lines: label(id, absence(presence)), missing: true})
		}
		return index[id]
	}
	for _, use := range forest.Uses {
		d.arrows = append(d.arrows, arrow{from: boxOf(use.User, inventory.Present), to: boxOf(use.Used, use.Presence), use: true})
	}
	d.arrows = slices.Compact(d.arrows)
}

// absence is the note on an object that is used.
func absence(presence inventory.Presence) string {
	switch presence {
	case inventory.Missing:
		return "missing"
	case inventory.Unknown:
		return "not read"
	default:
		return ""
	}
}

func label(id inventory.ID, note string) []string {
	lines := []string{id.ShortKind(), strings.TrimPrefix(id.Namespace+"/"+id.Name, "/")}
	if note != "" {
		lines = append(lines, note)
	}
	return lines
}

func (b box) text(escape func(string) string, separator string) string {
	escaped := make([]string, len(b.lines))
	for i, line := range b.lines {
		escaped[i] = escape(printable.Text(line))
	}
	return strings.Join(escaped, separator)
}

func fill(fate plan.Fate) string {
	switch fate {
	case plan.Deleted:
		return "#fbd5d5"
	case plan.Blocked:
		return "#fde7b0"
	case plan.Orphaned:
		return "#d3e5fd"
	case plan.Kept:
		return "#d2f0d9"
	}
	return "#ffffff"
}

// DOT writes a forest for Graphviz, coloured by the preview unless that is nil.
// A blocking reference is a bold arrow.
func DOT(w io.Writer, forest *tree.Tree, preview *plan.Plan) error {
	d, out := diagramOf(forest, preview), bufio.NewWriter(w)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace
	fmt.Fprint(out, "digraph owners {\n  rankdir=LR;\n  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\"];\n")
	for i, b := range d.boxes {
		look := fmt.Sprintf("fillcolor=%q", fill(b.fate))
		if b.missing {
			look = `style="rounded,dashed"`
		}
		fmt.Fprintf(out, "  n%d [label=\"%s\", %s];\n", i, b.text(escape, `\n`), look)
	}
	for _, a := range d.arrows {
		look := ""
		if a.blocking {
			look = " [style=bold]"
		} else if a.use {
			look = ` [style=dotted, label="uses"]`
		}
		fmt.Fprintf(out, "  n%d -> n%d%s;\n", a.from, a.to, look)
	}
	fmt.Fprint(out, "}\n")
	return out.Flush()
}

// Mermaid is DOT for Mermaid.
func Mermaid(w io.Writer, forest *tree.Tree, preview *plan.Plan) error {
	d, out := diagramOf(forest, preview), bufio.NewWriter(w)
	fmt.Fprint(out, "flowchart LR\n")
	for i, b := range d.boxes {
		class := ""
		if b.missing {
			class = ":::missing"
		} else if b.fate != "" {
			class = ":::" + string(b.fate)
		}
		fmt.Fprintf(out, "  n%d[\"%s\"]%s\n", i, b.text(mermaidEntities, "<br>"), class)
	}
	for _, a := range d.arrows {
		shaft := "-->"
		if a.blocking {
			shaft = "==>"
		} else if a.use {
			shaft = "-. uses .->"
		}
		fmt.Fprintf(out, "  n%d %s n%d\n", a.from, shaft, a.to)
	}
	fmt.Fprint(out, "  classDef missing stroke-dasharray:4\n")
	if preview != nil {
		for _, fate := range []plan.Fate{plan.Deleted, plan.Blocked, plan.Orphaned, plan.Kept} {
			fmt.Fprintf(out, "  classDef %s fill:%s,color:#000\n", fate, fill(fate))
		}
	}
	return out.Flush()
}

// mermaidEntities leaves only harmless characters, since a label may hold HTML, Markdown and directives.
func mermaidEntities(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./,", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}
