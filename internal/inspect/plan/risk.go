package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// Risk is a kind of harm, as --fail-on spells it.
type Risk string

// The risks.
const (
	DataLoss Risk = "data-loss"
	Breaks   Risk = "breaks"
	Hangs    Risk = "hangs"
)

// Risks is a set of them, and the value of a flag.
type Risks []Risk

// AllRisks lists them all.
func AllRisks() Risks { return Risks{DataLoss, Breaks, Hangs} }

// Set adds a list with commas. An empty one is an error, lest an unset shell variable switch a check off.
func (r *Risks) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		risk := Risk(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(AllRisks(), risk) {
			return fmt.Errorf("the risks are %s, %s and %s", DataLoss, Breaks, Hangs)
		}
		if !slices.Contains(*r, risk) {
			*r = append(*r, risk)
		}
	}
	return nil
}

func (r *Risks) String() string {
	var names []string
	for _, risk := range *r {
		names = append(names, string(risk))
	}
	return strings.Join(names, ",")
}

// Type names the value in a command's help.
func (*Risks) Type() string { return "risks" }

// Objections says why the plan is not free of a risk. A guess counts, and so does what could not be read.
func (p *Plan) Objections(risk Risk) (objections []string) {
	var names []string
	var verdict string
	switch risk {
	case DataLoss:
		verdict = "it destroys the data of "
		for _, v := range p.Volumes {
			if v.Data == DataDestroyed {
				names = append(names, v.String())
			}
		}
	case Breaks:
		verdict, names = "it breaks ", namesOf(p.Breaks)
	case Hangs:
		verdict, names = "a deletion hangs on ", namesOf(p.Hangs)
	}
	if len(names) > 0 {
		objections = append(objections, verdict+phrase.Some(names, 3))
	}
	var doubts []string
	for _, unknown := range p.Unknown {
		if unknown.Risk == risk {
			doubts = append(doubts, unknown.Reason)
		}
	}
	if len(doubts) > 0 {
		objections = append(objections, "it cannot be ruled out: "+phrase.Some(doubts, 2))
	}
	return objections
}

// namesOf takes sorted effects, of which an object may have several.
func namesOf(effects []Effect) (names []string) {
	for _, e := range effects {
		names = append(names, e.String())
	}
	return slices.Compact(names)
}
