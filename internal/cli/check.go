package cli

import (
	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/render"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find faulty owner references",
		Long: `Find faulty owner references, and say what a collector will do about each.

It finds owners that are missing, in another namespace, or restored under a new UID;
namespaced owners of cluster-scoped objects; the right UID with the wrong name or kind;
kinds and versions that are not served; two controllers; and cycles.

It exits with 0 if there are no findings, 1 if there are, and 2 on an error.`,
		Example: `  gc check -A
  gc check -n shop -o json
  gc check -f velero-backup.tar.gz
  kubectl cluster-info dump | gc check -f -`,
		Args: noTargets, ValidArgsFunction: cobra.NoFileCompletions,
		PreRun: dieOnSignals,
	}
	from := newSource(cmd).withDumps()
	out := newOutput(cmd, asText, asJSON, asYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v, err := from.load(cmd.Context(), nil, target.Needs{})
		if err != nil {
			return err
		}
		report := check.Run(v.Inventory)
		err = writeReport(out, report, func(text render.Text, report *check.Report) error { return text.Check(report, v.Scope()) })
		if err == nil && len(report.Findings) > 0 {
			return exitCode(exitFindings)
		}
		return err
	}
	return cmd
}
