package render

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// Markdown writes plans for a pull request, in GitHub's dialect.
type Markdown struct {
	Out io.Writer
	// Expand turns off the cutting of long tables.
	Expand  bool
	Speller kubectl.Speller
}

// mostRows keeps a plan short enough for a comment.
const mostRows = 50

// Plans writes each with its harms first.
func (m Markdown) Plans(previews ...*plan.Plan) error {
	d := &document{Markdown: m}
	for _, preview := range previews {
		d.plan(preview)
	}
	_, err := m.Out.Write(bytes.TrimSuffix(d.text.Bytes(), []byte("\n")))
	return err
}

// document is Markdown being written. Whatever is not a constant passes through prose or code.
type document struct {
	Markdown
	text bytes.Buffer
}

func (d *document) paragraph(format string, args ...any) {
	fmt.Fprintf(&d.text, format+"\n\n", args...)
}

func (d *document) plan(preview *plan.Plan) {
	d.paragraph("## Deleting %s with %s", prose(targetsOf(preview)), code("--cascade="+string(preview.Policy)))
	d.paragraph("**%s.**", tally(preview))
	d.table("This answer is partial", "Not read|Why", rowsOf(inventory.Mattering(preview.Partial), func(g inventory.Gap) []string {
		return []string{code(g.Subject()), prose(g.Reason)}
	}))
	d.table("Volumes", "Data|Volume|Size|Policy|Why", rowsOf(described(preview.Volumes), func(v plan.Volume) []string {
		return []string{"**" + string(v.Data) + "**", objectCode(v.ID), prose(v.Size), prose(v.Policy), prose(v.Reason)}
	}))
	d.effectLists(harms(preview))
	d.order(preview)
	d.stages(preview.Stages)
	d.table("Not known", "Risk|Why", rowsOf(preview.Unknown, func(u plan.Unknown) []string {
		return []string{string(u.Risk), prose(u.Reason)}
	}))
	d.table("Warnings", "Object|Why", rowsOf(undescribed(preview), func(w plan.Warning) []string {
		return []string{objectCode(w.ID), prose(w.Reason)}
	}))
	d.effectLists(aftermath(preview))
	d.table("Helm hooks, in this order", "Event|Object|Effect", rowsOf(preview.Hooks, func(h plan.Hook) []string {
		return []string{prose(h.Event), objectCode(h.ID), prose(h.Reason)}
	}))
	itemRow := func(item plan.Item) []string { return []string{objectCode(item.ID), prose(item.Reason)} }
	d.table("Deleted, in this order", "Step|Object|Why", rowsOf(preview.Deleted, func(item plan.Item) []string {
		return append([]string{strconv.Itoa(item.Step)}, itemRow(item)...)
	}))
	d.table("Of those, waiting for something else", "Object|Why", rowsOf(preview.Blocked, itemRow))
	d.table("Orphaned", "Object|Why", rowsOf(preview.Orphaned, itemRow))
	d.table("Kept", "Object|Why", rowsOf(preview.Kept, itemRow))
}

func (d *document) effectLists(lists []effectList) {
	for _, list := range lists {
		d.table(list.title, "Object|Why", rowsOf(list.effects, func(e plan.Effect) []string {
			return []string{objectCode(e.ID), prose(explained(e))}
		}))
	}
}

func (d *document) order(preview *plan.Plan) {
	first := preview.DeleteFirst
	if len(first) == 0 {
		return
	}
	d.paragraph(orderTitle)
	d.rows("Command", rowsOf(first, func(id inventory.ID) []string { return []string{code(deleteAndWait(d.Speller, id))} }))
	d.paragraph("%s", prose(orderedHint(d.Speller, preview)))
}

func rowsOf[T any](items []T, row func(T) []string) (rows [][]string) {
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return rows
}

func (d *document) table(title, columns string, rows [][]string) {
	if len(rows) > 0 {
		d.paragraph("### %s (%d)", title, len(rows))
		d.rows(columns, rows)
	}
}

func (d *document) rows(columns string, rows [][]string) {
	heads, shown := strings.Split(columns, "|"), len(rows)
	if !d.Expand {
		shown = min(shown, mostRows)
	}
	fmt.Fprintf(&d.text, "| %s |\n|%s\n", strings.Join(heads, " | "), strings.Repeat("---|", len(heads)))
	for _, row := range rows[:shown] {
		fmt.Fprintf(&d.text, "| %s |\n", strings.Join(row, " | "))
	}
	d.text.WriteByte('\n')
	if shown < len(rows) {
		d.paragraph("… and %d more, which `--expand` shows.", len(rows)-shown)
	}
}

func objectCode(id inventory.ID) string { return code(id.String()) }

var (
	plainWord = regexp.MustCompile(`^\(?[A-Za-z0-9]+(['-][A-Za-z0-9]+)*\)?[,.;:]?$`)
	tameText  = regexp.MustCompile(`^[A-Za-z0-9 ._/:=,@+-]+$`)
)

// prose sets as code each word that is not plain. An escape would not do: GitHub
// makes mentions and links of text after it has parsed it, though not of code.
func prose(text string) string {
	words := strings.Fields(printable.Text(text))
	for i, word := range words {
		if stem := strings.TrimRight(word, ",.;:"); !plainWord.MatchString(word) {
			words[i] = code(stem) + word[len(stem):]
		}
	}
	return strings.Join(words, " ")
}

// code uses entities for all that could end a code span or a table's cell.
func code(text string) string {
	switch {
	case text == "":
		return ""
	case tameText.MatchString(text):
		return "`" + text + "`"
	}
	var escaped strings.Builder
	for _, r := range printable.Text(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" /-,=", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "&#%d;", r)
		}
	}
	return "<code>" + escaped.String() + "</code>"
}
