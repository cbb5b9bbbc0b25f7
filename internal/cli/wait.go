package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
	"github.com/cascadegc/cascadegc/internal/render"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait (TYPE/NAME... | TYPE [NAME...] | helm/NAME | --manifests PATH | -k FOLDER)",
		Short: "Wait until objects are gone, and all that goes with them",
		Long: `Wait until objects are gone, and all that goes with them, under any policy. It deletes
nothing, and may start before the deletion or after it.

If a target is gone already or a selector matches nothing, nothing links it to what is left further
down. It then waits for every object in the namespace whose owner is gone.
With --must-exist that is an error, so that a mistyped name cannot pass for a deletion that is over.
On a timeout it says why, and exits with 1.`,
		Example: `  kubectl delete deploy/web && gc wait deploy/web --timeout=5m
  helm uninstall shop && gc wait helm/shop`,
	}
	w := &waitCommand{awaiting: newAwaiting(cmd, asText, asJSON, asYAML)}
	cmd.Flags().DurationVar(&w.timeout, "timeout", 0, "give up after this long and say why (default: no limit)")
	cmd.Flags().BoolVar(&w.mustExist, "must-exist", false, "fail if a target does not exist at the start, or if nothing matches")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 && !w.selects():
			return errors.New("name what to wait for, such as deploy/web")
		case w.timeout < 0:
			return errNegativeTimeout
		}
		return w.conclude(w.run(cmd.Context(), args))
	}
	return cmd
}

type waitCommand struct {
	*awaiting
	mustExist bool
}

func (w *waitCommand) run(ctx context.Context, args []string) error {
	v, err := w.load(ctx, args, target.Needs{IgnoreNotFound: !w.mustExist, Remnants: true, Probe: true})
	switch {
	case errors.As(err, new(*live.NoNamespaceError)) && !w.mustExist:
		w.tell("Nothing to wait for: %s.", err)
		return nil
	case err != nil:
		return err
	case w.mustExist:
		if err := v.RequireTargets(); err != nil {
			return err
		}
	}
	looseEnds, notes, err := v.LooseEnds()
	for _, note := range notes {
		w.note("%s", note)
	}
	if err != nil {
		return err
	}
	waiter := w.waiter(v)
	if err := w.warnIfPartial(); err != nil {
		return err
	}
	return waiter.Await(ctx, looseEnds)
}

// awaiting is what wait has in common with the commands that delete.
type awaiting struct {
	*source
	out     *output
	timeout time.Duration
	outcome *deletion.Outcome
}

func newAwaiting(cmd *cobra.Command, formats ...string) *awaiting {
	from := newSource(cmd).withFeatures().withTargets().withSelections()
	return &awaiting{source: from, out: newOutput(cmd, formats...), outcome: deletion.NewOutcome()}
}

func (a *awaiting) waiter(v *target.View) deletion.Waiter {
	session := a.session()
	session.Say, a.outcome.Partial = a.tell, v.PartialForDeletion()
	return deletion.Waiter{
		Session: session, View: v, Timeout: a.timeout, Display: newProgress(a.cmd.ErrOrStderr(), lineInterval), Outcome: a.outcome,
	}
}

// tell is say, but leaves standard output to a report that a program will read.
func (a *awaiting) tell(format string, args ...any) {
	if a.out.format == asText {
		a.say(format, args...)
	} else {
		a.note(format, args...)
	}
}

func (a *awaiting) warnIfPartial() error {
	return textTo(a.cmd.ErrOrStderr(), a.out.expand).Partial(a.outcome.Partial)
}

// conclude writes the outcome, which as text is only why a wait timed out.
func (a *awaiting) conclude(err error) error {
	a.outcome.Conclude(err)
	if a.outcome.State == deletion.TimedOut {
		err = exitCode(exitFindings)
	}
	return cmp.Or(writeReport(a.out, a.outcome, func(text render.Text, o *deletion.Outcome) error {
		if o.Why == nil {
			return nil
		}
		return text.Why(o.Why)
	}), err)
}
