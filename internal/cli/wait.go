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
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait (TYPE/NAME... | TYPE [NAME...] | helm/NAME | --manifests PATH | -k FOLDER)",
		Short: "Wait until objects are gone, and all that goes with them",
		Long: `Wait until objects are gone, and all that goes with them, under any policy. It deletes
nothing, and may start before the deletion or after it.

If a target is gone already or a selector matches nothing, nothing links it to what is left further
down. It then waits for every object in the namespace whose owner is gone.
On a timeout it says why, and exits with 1.`,
		Example: `  kubectl delete deploy/web && gc wait deploy/web --timeout=5m
  helm uninstall shop && gc wait helm/shop`,
	}
	from := newSource(cmd).withTargets().withSelections()
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this long and say why (default: no limit)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return from.wait(cmd.Context(), args, *timeout) }
	return cmd
}

func (s *source) wait(ctx context.Context, args []string, timeout time.Duration) error {
	switch {
	case len(args) == 0 && !s.selects():
		return errors.New("name what to wait for, such as deploy/web")
	case timeout < 0:
		return errNegativeTimeout
	}
	v, err := s.load(ctx, args, target.Needs{IgnoreNotFound: true, Remnants: true})
	if errors.As(err, new(*live.NoNamespaceError)) {
		s.say("Nothing to wait for: %s.", err)
		return nil
	} else if err != nil {
		return err
	}
	looseEnds, notes, err := v.LooseEnds()
	for _, note := range notes {
		s.note("%s", note)
	}
	if err != nil {
		return err
	}
	if err := warnIfPartial(s.cmd, v.Inventory.Partial()); err != nil {
		return err
	}
	return s.printIfStuck(s.waiter(v, timeout).Await(ctx, looseEnds))
}

func (s *source) waiter(v *target.View, timeout time.Duration) deletion.Waiter {
	return deletion.Waiter{Session: s.session(), View: v, Timeout: timeout, Display: newProgress(s.cmd.ErrOrStderr(), lineInterval)}
}

// printIfStuck writes why a wait timed out, and passes on any other result.
func (s *source) printIfStuck(err error) error {
	var stuck *deletion.StuckError
	if errors.As(err, &stuck) {
		return cmp.Or[error](textTo(s.cmd.OutOrStdout(), false).Why(stuck.Report), exitCode(exitFindings))
	}
	return err
}
