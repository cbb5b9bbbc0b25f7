package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
	"github.com/cascadegc/cascadegc/internal/render"
)

const (
	barWidth     = 20
	lineInterval = time.Second
)

// waitProgress shows a deletion as a bar on a terminal, and elsewhere as a line for each change.
type waitProgress struct {
	out      io.Writer
	terminal bool
	shown    string
	next     time.Time
}

func newWaitProgress(out io.Writer) *waitProgress {
	return &waitProgress{out: out, terminal: printers.IsTerminal(out)}
}

func (p *waitProgress) show(progress deletion.Progress) {
	now := time.Now()
	if now.Before(p.next) || !p.terminal && len(progress.Pending) == 0 {
		return
	}
	line := render.Clean(describeProgress(progress))
	if p.terminal {
		line = p.fit(bar(progress) + " " + line)
	}
	switch {
	case line == p.shown:
	case p.terminal:
		fmt.Fprint(p.out, eraseLine, line)
		p.next = now.Add(redrawInterval)
	default:
		fmt.Fprintln(p.out, line)
		p.next = now.Add(lineInterval)
	}
	p.shown = line
}

// fit cuts a line that would wrap, since only the last row could be drawn over.
func (p *waitProgress) fit(line string) string {
	if file, ok := p.out.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 1 && len([]rune(line)) >= width {
			return string([]rune(line)[:width-2]) + "…"
		}
	}
	return line
}

func (p *waitProgress) clear() {
	if p.terminal && p.shown != "" {
		fmt.Fprint(p.out, eraseLine)
		p.shown = ""
	}
}

func bar(p deletion.Progress) string {
	full := barWidth * p.Gone / max(p.Total, p.Gone, 1)
	return strings.Repeat("█", full) + strings.Repeat("░", barWidth-full)
}

func describeProgress(p deletion.Progress) string {
	text := fmt.Sprintf("%d of %d gone", p.Gone, p.Total)
	if len(p.Pending) == 0 {
		return text
	}
	first := slices.MinFunc(p.Pending, func(a, b graph.Identity) int { return inventory.IDFrom(a).Compare(inventory.IDFrom(b)) })
	if text += ", waiting for " + first.String(); len(p.Pending) > 1 {
		text += fmt.Sprintf(" and %d more", len(p.Pending)-1)
	}
	return text
}
