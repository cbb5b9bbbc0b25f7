package trial

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// Verdict sums a trial up.
type Verdict struct {
	Since     time.Time `json:"since"`
	Agreed    Agreed    `json:"agreed"`
	Disagreed Disagreed `json:"disagreed"`
	// Pending counts the steps for which stock still has time.
	Pending int `json:"pending"`
	// Unjudged counts what went before its owner was looked up, or was too much to follow.
	Unjudged int `json:"unjudged"`
	// Cases has the first of those that Disagreed counts.
	Cases []Case `json:"cases"`
}

// Agreed counts the steps that were taken as the collector would have.
type Agreed struct {
	Deleted  int `json:"deleted"`
	Freed    int `json:"freed"`    // of a reference
	Finished int `json:"finished"` // foreground and orphan deletions
}

// Disagreed counts the cases of each type.
type Disagreed struct {
	Deleted    int `json:"deleted"`
	EndedEarly int `json:"endedEarly"`
	Left       int `json:"left"`
}

// Case is one disagreement.
type Case struct {
	Type   CaseType  `json:"type"`
	Time   time.Time `json:"time"`
	Object string    `json:"object"`
	UID    types.UID `json:"uid"`
	Reason string    `json:"reason"`
}

// CaseType is what stock did.
type CaseType string

// The types of case.
const (
	Deleted    CaseType = "deleted"     // what the collector would have kept
	EndedEarly CaseType = "ended-early" // a foreground deletion
	Left       CaseType = "left"        // a step that the collector would have taken
)

func newCase(t CaseType, id graph.Identity, reason string) Case {
	return Case{t, time.Now().UTC(), id.String(), id.UID, reason}
}

func (d *Disagreed) count(t CaseType) {
	switch t {
	case Deleted:
		d.Deleted++
	case EndedEarly:
		d.EndedEarly++
	case Left:
		d.Left++
	}
}

// Verdict is how the trial stands. A step that stock takes late moves from Left to Agreed.
func (t *Trial) Verdict(view View) (v Verdict) {
	var left []Case
	view(func(g *graph.Graph) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.review(g)
		v = t.verdict
		v.Cases = append([]Case{}, v.Cases...)
		for _, step := range t.due {
			if time.Since(step.Time) >= patience {
				left = append(left, step.Case)
			}
		}
		v.Disagreed.Left, v.Pending = len(left), len(t.due)-len(left)
		undecided := map[*earlyEnd]bool{}
		for _, end := range t.blockers {
			if !end.counted {
				undecided[end] = true
			}
		}
		v.Pending += len(undecided)
	})
	slices.SortFunc(left, func(a, b Case) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Object, b.Object)) })
	v.Cases = append(v.Cases, left[:min(len(left), mostCases)]...)
	return v
}

// Log writes each case, and then the sums.
func (v Verdict) Log(log *slog.Logger) {
	for _, c := range v.Cases {
		c.log(log, "verdict: stock disagreed")
	}
	v.logSums(log, "verdict")
}

func (v Verdict) logSums(log *slog.Logger, message string) {
	log.Info(message, "since", v.Since.Format(time.RFC3339),
		slog.Group("agreed", "deleted", v.Agreed.Deleted, "freed", v.Agreed.Freed, "finished", v.Agreed.Finished),
		slog.Group("disagreed", "deleted", v.Disagreed.Deleted, "endedEarly", v.Disagreed.EndedEarly, "left", v.Disagreed.Left),
		"pending", v.Pending, "unjudged", v.Unjudged)
}

func (c Case) log(log *slog.Logger, message string) {
	log.Warn(message, "type", string(c.Type), "object", c.Object, "uid", string(c.UID), "reason", c.Reason)
}

// Handler serves the verdict as JSON.
func (t *Trial) Handler(view View) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(t.Verdict(view)) // the caller has hung up
	})
}
