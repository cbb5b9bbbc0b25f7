// Package render writes reports for people and for programs. Whatever came from
// a cluster or a file stays text in each of its formats. A new format gets a
// format_*.go file, and the text of a new report a text_*.go file.
package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// Text writes reports for a terminal or a pipe.
type Text struct {
	Out    io.Writer
	Colour bool
	// Expand turns off the folding of long runs of siblings.
	Expand bool
	// Speller spells the commands that a report does not bring with it.
	Speller kubectl.Speller
}

// style is the parameter of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// span is text in one style.
type span struct {
	style style
	text  string
}

// cell is one column of a row.
type cell []span

func styled(s style, text string) cell { return cell{{s, text}} }

func (c cell) width() (n int) {
	for _, s := range c {
		n += utf8.RuneCountInString(printable.Text(s.text))
	}
	return n
}

// page is one report being written. All text passes through its put.
type page struct {
	Text
	out     *bufio.Writer
	started bool
	heading namespaces // those that the report as a whole is about
}

func (t Text) page() *page { return &page{Text: t, out: bufio.NewWriter(t.Out)} }

func (p *page) put(spans ...span) {
	p.started = true
	for _, s := range spans {
		if p.Colour && s.style != plain && s.text != "" {
			fmt.Fprintf(p.out, "\x1b[%sm%s\x1b[0m", s.style, printable.Text(s.text))
		} else {
			fmt.Fprint(p.out, printable.Text(s.text))
		}
	}
}

func (p *page) line(spans ...span) {
	p.put(spans...)
	fmt.Fprintln(p.out)
}

// section starts a paragraph.
func (p *page) section(spans ...span) {
	if p.started {
		p.line()
	}
	if len(spans) > 0 {
		p.line(spans...)
	}
}

// widest keeps one long name from pushing every other row's text off the screen.
const widest = 72

// table aligns rows, and leaves out the columns that are empty in all of them.
func (p *page) table(indent string, rows [][]cell) {
	var widths []int
	for _, row := range rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(c.width(), widest))
		}
	}
	for _, row := range rows {
		padding := indent
		for i, c := range row {
			if width := c.width(); width > 0 {
				p.put(span{plain, padding})
				p.put(c...)
				padding = strings.Repeat(" ", max(widths[i]-width, 0)+2)
			} else if widths[i] > 0 {
				padding += strings.Repeat(" ", widths[i]+2)
			}
		}
		p.line()
	}
}

// finish ends a report with what it could not know.
func (p *page) finish(gaps []inventory.Gap) error {
	if notice := p.partialNotice(gaps); len(notice) > 0 {
		p.section(notice...)
	}
	return p.out.Flush()
}

// most is how many of n items to show.
func (p *page) most(n, folded int) int {
	if p.Expand {
		return n
	}
	return min(n, folded)
}

// Partial writes only the notice that an answer is partial, to go beside another format.
func (t Text) Partial(gaps []inventory.Gap) error { return t.page().finish(gaps) }

// namespaces fills a column only if the objects are not all in one namespace, that of the heading.
type namespaces struct {
	first   *string
	several bool
}

func (n *namespaces) see(id inventory.ID) {
	if n.first == nil {
		n.first = &id.Namespace
	}
	n.several = n.several || id.Namespace != *n.first
}

func (n *namespaces) cell(id inventory.ID) cell {
	if !n.several {
		return nil
	}
	return styled(faint, id.Namespace)
}

func nameOf(id inventory.ID) cell { return cell{{faint, id.ShortKind() + "/"}, {plain, id.Name}} }
