package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
	"github.com/cascadegc/cascadegc/internal/operate/ordered"
)

// validateOrdered refuses the flags that --ordered could not honour, and sets those that it implies.
func (e *deleteCommand) validateOrdered() error {
	switch flags := e.cmd.Flags(); {
	case !e.ordered:
		return nil
	case *e.policy != plan.Background:
		return errors.New("--ordered deletes in the background and waits for all that goes, so it takes no other --cascade")
	case e.request.Grace != nil:
		return errors.New("--ordered leaves each Pod its own grace period, so it takes no --grace-period")
	case flags.Changed("wait") && !e.wait:
		return errors.New("--ordered has to wait for each stage, so it cannot go with --wait=false")
	case !flags.Changed("ignore-not-found"): // a second run lacks what the first has deleted
		e.ignoreNotFound = true
	}
	e.wait = true
	return nil
}

// runOrdered is the rest of run, for --ordered.
func (e *deleteCommand) runOrdered(ctx context.Context, d *deletion.Deletion, args []string) error {
	t := &ordered.Teardown{Deletion: d, Reread: func(ctx context.Context) (*target.View, error) {
		return e.load(ctx, args, target.Needs{Details: true, Pruned: true, IgnoreNotFound: true, Probe: true})
	}}
	for _, line := range d.View.Missing() {
		e.note("%s", line)
	}
	preview, err := t.Preview(ctx)
	switch {
	case err != nil:
		return err
	case e.dryRun == onServer:
		return cmp.Or(e.writePlan(e.out, preview), t.Rehearse(ctx, preview), e.failOn(*e.risks, preview))
	case e.dryRun != forReal:
		return e.showOnly(ctx, d, preview)
	case len(d.View.Objects) == 0:
		d.NoteNothing()
		return nil
	}
	if e.yes || !e.atTerminal() { // else the whole plan is shown
		text := textTo(e.cmd.ErrOrStderr(), e.out.expand)
		text.Speller = e.speller()
		if err := text.Stages(preview); err != nil {
			return err
		}
		e.cmd.PrintErrln()
	}
	if err := e.approve(ctx, d, preview); err != nil {
		return err
	}
	defer t.NoteUndo()
	return t.Run(ctx, preview)
}
