package demo

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// A style is an ANSI graphic rendition.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

const pageWidth = 80

// page writes the demo's text, and keeps the first error.
type page struct {
	out     io.Writer
	color   bool
	lastWhy string
	err     error
}

func (p *page) line(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintf(p.out, format+"\n", args...)
	}
}

func (p *page) paint(s style, text string) string {
	if !p.color || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (p *page) heading(title string) {
	p.line("\n%s %s\n", p.paint(bold, title), p.paint(faint, strings.Repeat("─", pageWidth-len(title)-1)))
}

func (p *page) introduce(r *run) {
	p.line("A Kubernetes object names its owners. Here a Deployment owns two ReplicaSets,")
	p.line("and the newer one owns three Pods:\n")
	for _, l := range r.lives {
		p.line("  %s%s", p.paint(faint, l.branch), short(l.Identity))
	}
	p.line("\nWhen you delete an owner, a garbage collector deals with the rest, by the policy")
	p.line("that you chose. This is the real collector on a cluster in memory, slowed to one")
	p.line("write every %s. A Pod takes %s to stop.", seconds(writeTime), seconds(podStopTime))
}

func (p *page) announce(r *run) {
	p.heading(string(r.policy))
	p.line("%s\n", r.summary)
	root := strings.ToLower(short(r.root().Identity))
	p.line("  $ %s\n", p.paint(bold, fmt.Sprintf("kubectl delete %s --cascade=%s", root, r.cascade())))
}

// tell gives a reason only when it is not the one just given.
func (p *page) tell(e event) {
	look := faint
	switch e.who {
	case user:
		look = bold
	case theCollector:
		look = cyan
	default:
	}
	p.line("  %s  %s  %s", p.paint(faint, seconds(e.at)), p.paint(look, fmt.Sprintf("%-9s", e.who)), e.what)
	if e.why != "" && e.why != p.lastWhy {
		p.lastWhy = e.why
		p.line("%19s%s", "", p.paint(faint, "↳ "+e.why))
	}
}

func (p *page) conclude(runs []*run) {
	const row = "  %-12s%-17s%-20s%s"
	p.heading("In short")
	p.line("%s", p.paint(faint, fmt.Sprintf(row, "--cascade", "The owner went", "Its dependents", "Use it when")))
	for _, r := range runs {
		p.line(row, r.cascade(), "at "+seconds(r.root().gone.Sub(r.began)), r.fateOfDependents(), r.advice)
	}
	p.line("\nOn a cluster of yours, %s previews a deletion and changes nothing,", p.paint(bold, "gc plan"))
	p.line("%s explains one that is stuck, and %s is the collector.", p.paint(bold, "gc why"), p.paint(bold, "gc run"))
}

func (r *run) fateOfDependents() string {
	kept, outlived := 0, false
	for _, l := range r.lives[1:] {
		if l.gone.IsZero() {
			kept++
		}
		outlived = outlived || l.gone.After(r.root().gone)
	}
	switch {
	case kept > 0:
		return fmt.Sprintf("%d of %d were kept", kept, len(r.lives)-1)
	case outlived:
		return "went after it"
	}
	return "went before it"
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1fs", d.Seconds()) }
