package cli

import (
	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/leftovers"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/render"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find faulty owner references, or what past deletions left",
		Long: `Find faulty owner references, and say what a collector will do about each.

It finds owners that are missing, in another namespace, or restored under a new UID;
namespaced owners of cluster-scoped objects; the right UID with the wrong name or kind;
names that no object can have; kinds and versions that are not served; two controllers;
and cycles.

With --leftovers it lists what past deletions left instead: released volumes, the PVCs of
a StatefulSet and the Pods of a Job that are gone, bindings to missing ServiceAccounts,
webhooks and APIServices with no backend, and the content of a namespace that is gone.
Each comes with its evidence and a command. Nothing is deleted.

It exits with 0 if there are no findings, 1 if there are, and 2 on an error.`,
		Example: `  gc check -A
  gc check -n shop -o json
  gc check --leftovers -A
  gc check -f velero-backup.tar.gz
  kubectl cluster-info dump | gc check -f -`,
		Args: noTargets, ValidArgsFunction: cobra.NoFileCompletions,
		PreRun: dieOnSignals,
	}
	from := newSource(cmd).withFeatures().withDumps()
	out := newOutput(cmd, asText, asJSON, asYAML)
	findLeftovers := cmd.Flags().Bool("leftovers", false, "list what past deletions left, in place of faulty references")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v, err := from.load(cmd.Context(), nil, target.Needs{Details: *findLeftovers})
		if err != nil {
			return err
		}
		if *findLeftovers {
			report := leftovers.Find(cmd.Context(), v.Inventory, from.speller())
			return exitOnFindings(len(report.Leftovers), writeReport(out, report, func(text render.Text, report *leftovers.Report) error {
				return text.Leftovers(report, v.Scope())
			}))
		}
		report := check.Run(v.Inventory)
		return exitOnFindings(len(report.Findings), writeReport(out, report, func(text render.Text, report *check.Report) error {
			return text.Check(report, v.Scope())
		}))
	}
	return cmd
}

func exitOnFindings(findings int, err error) error {
	if err == nil && findings > 0 {
		return exitCode(exitFindings)
	}
	return err
}
