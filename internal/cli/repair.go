package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/operate/repair"
	"github.com/cascadegc/cascadegc/internal/operate/suspension"
	"github.com/cascadegc/cascadegc/internal/render"
)

func newRepairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Fix the faulty owner references that have one right answer",
		Long: `Fix the findings of check that have one right answer: relink an object to its restored
owner, and update an API version that is no longer served.

It shows the changes, and writes only with --yes. Each write holds only if the object and
its reference are still those that were read. Then it reads again, and ends a tripped
breaker's hold in each namespace where nothing is left to hold.`,
		Example: `  gc repair -n shop
  gc repair -A --yes`,
		Args: noTargets, ValidArgsFunction: cobra.NoFileCompletions,
	}
	from := newSource(cmd).withDumps()
	out := newOutput(cmd, asText, asJSON, asYAML)
	yes := cmd.Flags().BoolP("yes", "y", false, "make the changes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dump := len(from.files) > 0
		if dump && *yes {
			return errors.New("a dump is never written: leave out --yes to see the commands, or -f to repair the cluster")
		}
		v, err := from.load(cmd.Context(), nil, target.Needs{})
		if err != nil {
			return err
		}
		repairs := repair.Propose(v.Inventory, check.Run(v.Inventory))
		if *yes {
			repairs.Apply(cmd.Context(), v.Cluster)
			repairs.EndHolds(cmd.Context(), func(ctx context.Context) (*inventory.Inventory, error) {
				return from.read(ctx, v.Cluster, live.Options{Namespace: v.Inventory.Namespace})
			}, suspension.Records{Client: v.Cluster.Dynamic()})
		}
		err = writeReport(out, repairs, func(text render.Text, r *repair.Repairs) error {
			return text.Repairs(r, v.Scope(), from.speller(), dump)
		})
		if failed := repairs.Failed(); err == nil && failed > 0 {
			return fmt.Errorf("%s could not be made", phrase.Count(failed, "change"))
		}
		return err
	}
	return cmd
}
