package cli

import (
	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	_ "github.com/cascadegc/cascadegc/internal/inspect/uses" // declares the details that a snapshot keeps
)

func newSnapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Write the cluster's metadata as a dump",
		Long: `Write the metadata of the whole cluster, or with -n of one namespace, as a dump for -f.

Of a spec and a status it holds only what shows which object uses which. It holds no data, no
environment values and no foreign annotations, so no Secret's content is in it.
It records which kinds were read, so an owner that it lacks is known to be
missing. With -f it reduces another dump to the same form.`,
		Example: `  gc snapshot > cluster.json
  gc snapshot -n shop | gzip > shop.json.gz
  gc snapshot -f must-gather.tar.gz -o yaml > metadata.yaml`,
		Args: noTargets, ValidArgsFunction: cobra.NoFileCompletions,
		PreRun: dieOnSignals,
	}
	from := newSource(cmd).withFeatures().withDumps()
	out := newOutput(cmd, asJSON, asYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		from.allNamespaces = from.connection.namespaceFlag() == ""
		v, err := from.load(cmd.Context(), nil, target.Needs{Metadata: true, Details: true})
		if err != nil {
			return err
		}
		if err := warnIfPartial(cmd, v.Inventory.Partial()); err != nil {
			return err
		}
		if out.format == asYAML {
			return dump.WriteYAML(cmd.Context(), cmd.OutOrStdout(), v.Inventory)
		}
		return dump.WriteJSON(cmd.Context(), cmd.OutOrStdout(), v.Inventory)
	}
	return cmd
}
