package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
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

It refuses nobody's DELETE, and holds the stock collector only through the policies of deploy/guards.
It warns where stock can act.`,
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
	receipts, err := s.operator().SuspendAll(ctx, chosen, s.reason, s.lasting)
	if err != nil {
		return err
	}
	switch confirmed := s.operator().Confirmed(ctx, receipts, s.timeout); {
	case !confirmed && ctx.Err() != nil:
		return ctx.Err()
	case !confirmed && s.cmd.Flags().Changed("timeout"):
		return exitCode(exitFindings)
	}
	return nil
}

const scopesUsage = " [TYPE/NAME... | TYPE NAME... | namespace/NAME | --all]"

// scoping is what suspend and resume have in common: the choice of scopes.
type scoping struct {
	*source
	all     bool
	cluster *live.Cluster
}

func newScoping(cmd *cobra.Command) *scoping {
	s := &scoping{source: newSource(cmd).withFeatures().withTargets()}
	cmd.Flags().BoolVar(&s.all, "all", false, "the whole cluster, or with -n the whole namespace")
	return s
}

// choose reads the arguments. It reads the cluster only if names alone will not do.
func (s *scoping) choose(ctx context.Context, args []string, withRoots bool) (chosen []holds.Choice, err error) {
	asked, err := s.parse(ctx, args)
	targets, selector := asked.Targets, asked.Selector
	switch {
	case err != nil:
	case s.all && len(targets) > 0:
		err = errors.New("give either targets or --all, not both")
	case len(targets) > 0 || selector != nil:
		err = asked.RequireNames()
	case s.cmd.Flags().Changed("namespace"): // also if it is empty, which must not widen the choice
		targets = []inventory.Target{{Type: "namespaces", Name: s.connection.namespaceFlag()}}
	}
	if _, named := asked.FirstRelease(); err == nil && named {
		err = errors.New("a release has no one root: name its namespace, or its objects")
	}
	if err != nil {
		return nil, err
	}
	s.cluster, err = s.connect(ctx)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 && (s.all || s.allNamespaces) {
		return []holds.Choice{{}}, nil
	}
	if selector == nil {
		namespace, err := s.namespace()
		if err != nil {
			return nil, err
		}
		chosen, args, err = holds.ByName(s.cluster.Catalog, targets, namespace, withRoots)
		if err != nil || len(args) == 0 {
			return chosen, err
		}
	}
	v, err := s.load(ctx, args, target.Needs{})
	if err != nil {
		return nil, err
	}
	for _, n := range v.Objects {
		chosen = append(chosen, holds.Of(n))
	}
	return chosen, warnIfPartial(s.cmd, v.Inventory.Partial())
}

func (s *scoping) operator() suspension.Operator {
	return suspension.Operator{Session: s.session(), Records: suspension.Records{Client: s.cluster.Dynamic()}, Cluster: s.cluster}
}
