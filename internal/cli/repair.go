package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/dump"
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
breaker's hold in each namespace where nothing is left to hold.

With --from it also puts back the references that a restore from that backup has stripped.`,
		Example: `  gc repair -n shop
  gc repair -A --yes
  gc repair -n shop --from backup.tar.gz`,
		Args: noTargets, ValidArgsFunction: cobra.NoFileCompletions,
	}
	from := newSource(cmd).withFeatures().withDumps()
	out := newOutput(cmd, asText, asJSON, asYAML)
	yes := cmd.Flags().BoolP("yes", "y", false, "make the changes")
	backup := cmd.Flags().StringArray("from", nil,
		"the `backup` that was restored: a file, a folder, an archive, or - for standard input (repeatable)")
	cmd.MarkFlagsMutuallyExclusive("from", "filename")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		offline := len(from.files) > 0
		if offline && *yes {
			return errors.New("a dump is never written: leave out --yes to see the commands, or -f to repair the cluster")
		}
		v, err := from.load(cmd.Context(), nil, target.Needs{})
		if err != nil {
			return err
		}
		repairs := repair.Propose(v.Inventory, check.Run(v.Inventory))
		if len(*backup) > 0 {
			if err := proposeFromBackup(cmd, *backup, v, repairs); err != nil {
				return err
			}
		}
		if *yes {
			repairs.Apply(cmd.Context(), v.Cluster)
			repairs.EndHolds(cmd.Context(), func(ctx context.Context) (*inventory.Inventory, error) {
				return from.read(ctx, v.Cluster, live.Options{Namespace: v.Inventory.Namespace})
			}, suspension.Records{Client: v.Cluster.Dynamic()})
		}
		err = writeReport(out, repairs, func(text render.Text, r *repair.Repairs) error {
			return text.Repairs(r, v.Scope(), from.speller(), offline)
		})
		if failed := repairs.Failed(); err == nil && failed > 0 {
			return fmt.Errorf("%s could not be made", phrase.Count(failed, "change"))
		}
		return err
	}
	return cmd
}

func proposeFromBackup(cmd *cobra.Command, paths []string, v *target.View, repairs *repair.Repairs) error {
	backup, stats, err := dump.Read(cmd.Context(), paths, dump.Options{Stdin: cmd.InOrStdin()})
	if err != nil {
		return fmt.Errorf("read --from: %w", err)
	}
	if stats.NoUID > 0 {
		cmd.PrintErrf("Left out %s of the backup with no metadata.uid.\n", phrase.Count(stats.NoUID, "object"))
	}
	if repairs.ProposeFrom(cmd.Context(), backup, v.Inventory, v.Cluster) == 0 {
		return fmt.Errorf("no object of the backup is in %s: they are matched by kind, namespace and name", v.Scope())
	}
	return nil
}
