// Package demo shows the three deletion policies to a newcomer. What it prints
// is what the real collector did, just then, to a cluster in memory.
package demo

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A lesson is one policy, and what to look for in its run.
type lesson struct {
	policy  metav1.DeletionPropagation
	summary string
	advice  string
}

// cascade is the policy as kubectl's --cascade spells it.
func (l lesson) cascade() string { return strings.ToLower(string(l.policy)) }

var lessons = []lesson{
	{
		metav1.DeletePropagationBackground,
		"The default. The owner goes at once, and the collector clears up after it.",
		"you do not need to wait",
	},
	{
		metav1.DeletePropagationForeground,
		"The owner stays, marked as terminating, until everything below it is gone.",
		`"gone" must mean all of it`,
	},
	{
		metav1.DeletePropagationOrphan,
		"Only the owner goes. The collector first frees what it owns, which lives on.",
		"the Pods must keep running",
	},
}

// Options says what to show. The zero value shows every policy without colour.
type Options struct {
	Cascade string // background, foreground or orphan, to show that one alone
	Color   bool
}

// Run deletes a Deployment under each policy, and writes to out as it happens.
func Run(ctx context.Context, out io.Writer, options Options) error {
	chosen := lessons
	if options.Cascade != "" {
		i := slices.IndexFunc(lessons, func(l lesson) bool { return strings.EqualFold(options.Cascade, l.cascade()) })
		if i < 0 {
			return fmt.Errorf("--cascade is %q, and must be background, foreground or orphan", options.Cascade)
		}
		chosen = lessons[i : i+1]
	}

	page := &page{out: out, color: options.Color}
	var runs []*run
	for _, l := range chosen {
		r, err := newRun(l)
		if err != nil {
			return err
		}
		if len(runs) == 0 {
			page.introduce(r)
		}
		page.announce(r)
		if err := r.play(ctx, page.tell); err != nil {
			return err
		}
		page.chart(r)
		runs = append(runs, r)
	}
	page.conclude(runs)
	return page.err
}
