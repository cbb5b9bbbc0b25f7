package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/operate/suspension"
)

type suspending struct {
	*scoping
	lasting, timeout time.Duration
	reason           string
}

func newSuspendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend" + scopesUsage,
		Short: "Make the collector leave an object's tree, a namespace or the cluster alone",
		Long: `Make the collector change nothing in an object's tree, a namespace or the whole cluster.
It returns when a collector has confirmed that it has stopped there, or says that none did.
The suspension is a Lease, so it survives restarts and the deletion of the object.

It does not hold the stock collector in kube-controller-manager, and it refuses nobody's DELETE.`,
		Example: `  gc suspend deploy/web --for=2h --reason="looking into the outage"
  gc suspend --all

  # Restore a dump that has the old owner references
  gc suspend namespace/shop --timeout=30s
  kubectl create -f shop.yaml
  gc repair -n shop --yes
  gc resume namespace/shop`,
	}
	s, flags := &suspending{scoping: newScoping(cmd)}, cmd.Flags()
	flags.DurationVar(&s.lasting, "for", 0, "end by itself after this long (default: only by resume)")
	flags.StringVar(&s.reason, "reason", "", "why, for gc why to show")
	flags.DurationVar(&s.timeout, "timeout", 5*time.Second,
		"how long to wait for a collector's confirmation, 0 for no limit; if given, exit with 1 when none comes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case flags.Changed("for") && s.lasting <= 0:
			return errors.New("--for must be above zero")
		case s.timeout < 0:
			return errNegativeTimeout
		case len(s.reason) > longestReason:
			return errLongReason
		}
		return s.run(cmd.Context(), args)
	}
	return cmd
}

func (s *suspending) run(ctx context.Context, args []string) error {
	chosen, err := s.choose(ctx, args, true)
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		return errors.New("nothing to suspend: name an object that exists or a namespace, or give --all")
	}
	terms, until := annotations.Suspension{Reason: s.reason, Requester: s.cluster.User(ctx)}, "it is resumed"
	if s.lasting > 0 {
		terms.Until = time.Now().Add(s.clockOffset(ctx)).Add(s.lasting).UTC()
		until = terms.Until.Format(time.RFC3339)
	}
	var receipts []suspension.Receipt
	for _, c := range chosen {
		terms.Roots = c.roots
		receipt, err := s.records.Suspend(ctx, c.Scope, terms)
		if err != nil {
			return fmt.Errorf("cannot suspend %s: %w", c, err)
		}
		receipts = append(receipts, receipt)
		s.say("Suspended %s until %s (%s)", c, until, recordsOf(receipt.Hold))
		s.warnOfMissingRecord(receipt)
		if len(c.roots) > suspension.MostRoots {
			s.note("Warning: the record has room for the top %d of the tree's %d owners. What lies below the others is held "+
				"only while they exist. Suspend the namespace to hold it all.", suspension.MostRoots, len(c.roots))
		}
	}
	s.note("This holds cascadegc alone, and not the stock collector in kube-controller-manager.")
	return s.awaitConfirmation(ctx, receipts)
}

func (s *suspending) warnOfMissingRecord(r suspension.Receipt) {
	const unread = "A collector started with --namespace obeys a record in kube-system only if it may list Leases there."
	switch {
	case r.NotCopied != nil && r.Copied:
		s.say("Its earlier copy in kube-system could not be changed, and holds on its own terms: %s", r.NotCopied)
	case r.NotCopied != nil:
		s.say("It ends if the namespace %s is deleted, since it could not be copied to kube-system: %s", r.Namespace, r.NotCopied)
	case suspension.NoNamespace(r.NotInNamespace):
		s.note("The namespace %s is absent or terminating, so the only record is in kube-system. %s", r.Namespace, unread)
	case r.NotInNamespace != nil:
		s.note("Warning: the record in the namespace %s could not be written: %s. %s", r.Namespace, r.NotInNamespace, unread)
	}
}

func (s *suspending) awaitConfirmation(ctx context.Context, receipts []suspension.Receipt) error {
	limited := ctx
	if s.timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	unconfirmed := s.records.AwaitConfirmation(limited, receipts)
	for _, r := range unconfirmed {
		s.say("No collector confirmed the suspension of %s. It is recorded, but if a collector is running, "+
			"it may not have stopped yet.", r.Scope)
	}
	switch {
	case len(unconfirmed) == 0:
		s.say("A collector has confirmed that it has stopped there.")
	case ctx.Err() != nil:
		return ctx.Err()
	case s.cmd.Flags().Changed("timeout"):
		return exitCode(exitFindings)
	}
	return nil
}
