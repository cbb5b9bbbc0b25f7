package render

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/status"
)

// statusPage is a status being written: a heading and its lines for each question, and then the problems.
type statusPage struct {
	*page
	*status.Report
}

// Status writes a status on one screen.
func (t Text) Status(report *status.Report) error {
	p := statusPage{t.page(), report}
	scope := "The whole cluster"
	if report.Namespace != "" {
		scope = "The namespace " + report.Namespace
	}
	p.answer("Scope", "", "", styled(plain, scope))
	p.answer("Collector", "none", p.Unknown.Collector, p.leaders()...)
	p.answer("Stock", "", "", p.stock())
	p.answer("Fence", "none", p.Unknown.Policies, p.fence()...)
	p.answer("Guards", "no policy", p.Unknown.Policies, p.guards()...)
	p.answer("Promises", "", "", p.promises()...)
	p.answer("Unreadable", "no kind", p.Unknown.Unreadable, p.unreadable()...)
	p.answer("Holds", "none", p.Unknown.Holds, p.holds()...)
	p.answer("Exemptions", "none names stock and not cascadegc", p.Unknown.Exemptions, p.exemptions()...)
	p.problems()
	return p.finish(nil)
}

func (p statusPage) answer(heading, none, unknown string, lines ...cell) {
	const width, mostLines = 12, 10
	if shown := p.most(len(lines), mostLines); shown < len(lines) {
		lines = append(lines[:shown:shown], styled(faint, "and "+phrase.Count(len(lines)-shown, "more line")+"; --expand shows them"))
	}
	switch {
	case unknown != "" && len(lines) > 0:
		lines = append(lines, cell{{yellow, "the rest is unknown"}, {plain, ": " + unknown}})
	case unknown != "":
		lines = []cell{{{yellow, "unknown"}, {plain, ": " + unknown}}}
	case len(lines) == 0:
		lines = []cell{styled(plain, none)}
	}
	for _, line := range lines {
		p.put(span{bold, heading}, span{plain, strings.Repeat(" ", width-len(heading))})
		p.line(line...)
		heading = ""
	}
}

func (p statusPage) since(then time.Time) string {
	return duration.HumanDuration(max(p.Time.Sub(then), 0))
}

func (p statusPage) leaders() (lines []cell) {
	for _, l := range p.Collector.Leaders {
		state, facts := span{green, "running"}, []string{cmp.Or(l.Version, "version unknown")}
		if !l.Alive {
			state = span{red, "stopped"}
		}
		switch {
		case l.Namespace != "":
			facts = append(facts, "in the namespace "+l.Namespace)
		case l.Version != "":
			facts = append(facts, "in the whole cluster")
		}
		facts = append(facts, l.Narrowed...)
		if l.Identity != "" {
			facts = append(facts, "led by "+l.Identity)
		}
		if !l.Renewed.IsZero() {
			facts = append(facts, "seen "+p.since(l.Renewed)+" ago")
		}
		lines = append(lines, cell{state, {plain, ": " + strings.Join(facts, ", ")}})
	}
	return lines
}

func (p statusPage) stock() cell {
	state := span{yellow, string(p.Stock.State)}
	if p.Stock.Stopped() {
		state.style = green
	} else if !p.Stock.Proven && p.Stock.State != collectors.Unknown {
		state.text += ", unproven"
	}
	return cell{state, {plain, ": " + p.Stock.Evidence}}
}

func (p statusPage) fence() (lines []cell) {
	f := p.Fence
	if f == nil {
		return nil
	}
	around := "around the whole cluster"
	switch {
	case f.Scope != annotations.LabelledFence:
	case len(f.Namespaces) > 0:
		around = "around the labelled namespaces: " + phrase.Some(f.Namespaces, p.most(len(f.Namespaces), 5))
	case p.Namespace != "":
		around = "around the labelled namespaces, which this is not"
	default:
		around = "around the namespaces with the label " + collectors.FenceLabel + "=true"
	}
	if f.Mode != "" {
		around += " (" + f.Mode + ")"
	}
	if !f.Up() {
		return []cell{{{red, "lifted"}, {plain, ": " + f.Lifted}}}
	}
	lines = []cell{{{green, "up"}, {plain, " " + around}}}
	if len(p.Unfenceable) > 0 {
		groups := phrase.Some(p.Unfenceable, p.most(len(p.Unfenceable), 5))
		lines = append(lines, styled(plain, "these aggregated APIs may skip it: "+groups))
	}
	return lines
}

func (p statusPage) guards() []cell {
	var refused []string
	if p.Guards.Protection {
		refused = append(refused, "protected")
	}
	if p.Guards.Holds {
		refused = append(refused, "suspended or held by the breaker")
	}
	if len(refused) == 0 {
		return nil
	}
	return []cell{styled(plain, "policies refuse stock what is "+strings.Join(refused, ", "))}
}

// promises has a line for each answer and reason.
func (p statusPage) promises() (lines []cell) {
	styles := map[status.Answer]style{status.Yes: green, status.Partly: yellow, status.No: red, status.Unsure: yellow}
	for rest := slices.Clone(p.Promises); len(rest) > 0; {
		first := rest[0]
		var names []string
		rest = slices.DeleteFunc(rest, func(other status.Promise) bool {
			alike := other.Holds == first.Holds && other.Reason == first.Reason
			if alike {
				names = append(names, other.ID+" "+other.Summary)
			}
			return alike
		})
		if len(names) > 3 && !p.Expand {
			for i := range names {
				names[i], _, _ = strings.Cut(names[i], " ")
			}
		}
		line := cell{{styles[first.Holds], string(first.Holds)}, {plain, ": " + strings.Join(names, ", ")}}
		if first.Reason != "" {
			line = append(line, span{faint, " (" + first.Reason + ")"})
		}
		lines = append(lines, line)
	}
	return lines
}

func (p statusPage) unreadable() (lines []cell) {
	for _, kind := range p.Unreadable {
		lines = append(lines, cell{{red, kind.Resource}, {faint, strings.TrimSuffix(": "+kind.Error, ": ")}})
	}
	return lines
}

func (p statusPage) holds() (lines []cell) {
	for _, h := range p.Holds {
		state, text := span{yellow, "suspended"}, ": "+h.Target+", for "+p.since(h.Since)
		switch {
		case h.State == status.Expired:
			state, text = span{faint, "expired"}, ": "+h.Target+", "+p.since(h.Until)+" ago"
		case h.Breaker:
			state = span{red, "breaker"}
		case h.Until.IsZero():
			text += ", until it is resumed"
		default:
			text += ", with " + duration.HumanDuration(h.Until.Sub(p.Time)) + " to go"
		}
		line := cell{state, {plain, text}}
		if about := slices.DeleteFunc([]string{h.Requester, h.Reason}, func(s string) bool { return s == "" }); len(about) > 0 {
			line = append(line, span{faint, " (" + strings.Join(about, ": ") + ")"})
		}
		lines = append(lines, line)
	}
	return lines
}

func (p statusPage) exemptions() (lines []cell) {
	for _, e := range p.Exemptions {
		lines = append(lines, append(nameOf(e.ID), span{plain, strings.TrimSuffix(" "+e.Webhook, " ")}))
	}
	return lines
}

func (p statusPage) problems() {
	if len(p.Problems) == 0 {
		verdict := span{green, "No problems."}
		if p.Unknown != (status.Unknown{}) {
			verdict.text = "No problems in what you may read."
		}
		p.section(verdict)
		return
	}
	p.section(span{red, phrase.Count(len(p.Problems), "problem") + "."})
	for _, problem := range p.Problems {
		p.section(span{bold, problem.Summary})
		p.line(span{plain, "  Fix: " + problem.Fix})
		if problem.Command != "" {
			p.line(span{plain, "    "}, span{cyan, problem.Command})
		}
	}
}
