package cli

import (
	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
	"github.com/cascadegc/cascadegc/internal/render"
)

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [TYPE/NAME... | TYPE [NAME...]]",
		Short: "Explain why an object still exists",
		Long: `Explain why an object still exists, down to the root cause: the Pod that holds a PVC,
say, or the controller that does not run. With no target, list everything that is stuck, by cause,
the oldest first.

The fixes are in order, each with its risk: first what keeps data, then what removes
the cause, and last what skips a clean-up. Stop as soon as the object is gone.

It changes nothing. To find a webhook that refuses a write, it sends that write as a server dry run.`,
		Example: `  gc why deploy/web
  gc why namespace/shop
  gc why -A --exit-code
  gc why -f support-bundle.tar.gz`,
		PreRun: dieOnSignals,
	}
	from := newSource(cmd).withFeatures().withDumps().withTargets()
	out := newOutput(cmd, asText, asJSON, asYAML)
	failIfStuck := cmd.Flags().Bool("exit-code", false, "exit with 1 if a deletion is stuck; one within its grace period is not")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		v, err := from.load(cmd.Context(), args, target.Needs{Facts: true, Details: true, Pruned: true, Remnants: true})
		if err != nil {
			return err
		}
		var report *why.Report
		write := render.Text.Why
		if v.Chosen() {
			report = why.ExplainView(cmd.Context(), v, v.Objects, from.speller())
		} else {
			report = why.Stuck(cmd.Context(), v.Inventory, why.OptionsFor(v, from.speller()))
			write = func(text render.Text, report *why.Report) error {
				report.SortByAge() // JSON keeps the order that it was released with
				return text.Stuck(report, v.Scope())
			}
		}
		err = writeReport(out, report, write)
		from.commentOn(report)
		if err == nil && *failIfStuck && report.HasStuck() {
			return exitCode(exitFindings)
		}
		return err
	}
	return cmd
}
