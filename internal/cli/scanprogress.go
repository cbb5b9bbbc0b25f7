package cli

import (
	"fmt"
	"io"
	"time"

	"k8s.io/cli-runtime/pkg/printers"
)

// scanProgress reports on a long reading: in one line on a terminal, and now and then elsewhere.
type scanProgress struct {
	out      io.Writer
	terminal bool
	next     time.Time
	drawn    bool
}

const (
	quietOnTerminal = 500 * time.Millisecond
	redrawInterval  = 100 * time.Millisecond
	logInterval     = 10 * time.Second
	eraseLine       = "\r\x1b[K"
)

func newScanProgress(out io.Writer) *scanProgress {
	p := &scanProgress{out: out, terminal: printers.IsTerminal(out), next: time.Now().Add(logInterval)}
	if p.terminal {
		p.next = time.Now().Add(quietOnTerminal)
	}
	return p
}

func (p *scanProgress) show(format string, args ...any) {
	switch now := time.Now(); {
	case now.Before(p.next):
	case p.terminal:
		fmt.Fprintf(p.out, eraseLine+format, args...)
		p.next, p.drawn = now.Add(redrawInterval), true
	default:
		fmt.Fprintf(p.out, format+"\n", args...)
		p.next = now.Add(logInterval)
	}
}

func (p *scanProgress) clear() {
	if p.drawn {
		fmt.Fprint(p.out, eraseLine)
	}
}
