package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/cascadegc/cascadegc/internal/operate/deletion"
	"github.com/cascadegc/cascadegc/internal/printable"
)

const (
	quietOnTerminal = 500 * time.Millisecond
	redrawInterval  = 100 * time.Millisecond
	lineInterval    = time.Second      // for a wait
	logInterval     = 10 * time.Second // for a reading
	barWidth        = 20
	eraseLine       = "\r\x1b[K"
)

// progress is one line that a terminal draws over. Elsewhere it is a new line, at most once in each interval.
type progress struct {
	out      io.Writer
	interval time.Duration
	terminal bool
	shown    string
	next     time.Time
}

func newProgress(out io.Writer, interval time.Duration) *progress {
	return &progress{out: out, interval: interval, terminal: printers.IsTerminal(out)}
}

// newReadingProgress stays quiet during a short reading.
func newReadingProgress(out io.Writer) *progress { return newProgress(out, logInterval).quietAtFirst() }

func (p *progress) quietAtFirst() *progress {
	p.next = time.Now().Add(p.interval)
	if p.terminal {
		p.next = time.Now().Add(quietOnTerminal)
	}
	return p
}

// Show draws a deletion, on a terminal with a bar.
func (p *progress) Show(d deletion.Progress) {
	if p.terminal {
		full := barWidth * d.Gone / max(d.Total, d.Gone, 1)
		p.printf("%s%s %s", strings.Repeat("█", full), strings.Repeat("░", barWidth-full), d)
	} else if len(d.Pending) > 0 {
		p.printf("%s", d)
	}
}

func (p *progress) printf(format string, args ...any) {
	now := time.Now()
	if now.Before(p.next) {
		return
	}
	line := p.fit(printable.Text(fmt.Sprintf(format, args...)))
	switch {
	case line == p.shown:
	case p.terminal:
		fmt.Fprint(p.out, eraseLine, line)
		p.next = now.Add(redrawInterval)
	default:
		fmt.Fprintln(p.out, line)
		p.next = now.Add(p.interval)
	}
	p.shown = line
}

// fit cuts a line that would wrap, since only the last row could be drawn over.
func (p *progress) fit(line string) string {
	if file, ok := p.out.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 1 && len([]rune(line)) >= width {
			return string([]rune(line)[:width-2]) + "…"
		}
	}
	return line
}

func (p *progress) Clear() {
	if p.terminal && p.shown != "" {
		fmt.Fprint(p.out, eraseLine)
		p.shown = ""
	}
}
