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
		Long: `Explain why an object still exists, down to the root cause, with the command that
would fix it and its risk. With no target, list everything that is stuck, by cause.

It changes nothing. To find a webhook that refuses a write, it sends that write as a server dry run.`,
		Example: `  gc why deploy/web
  gc why namespace/shop
  gc why -A
  gc why -f support-bundle.tar.gz`,
		PreRun: dieOnSignals,
	}
	from := newSource(cmd).withDumps().withTargets()
	out := newOutput(cmd, asText, asJSON, asYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		v, err := from.load(cmd.Context(), args, target.Needs{Facts: true, Remnants: true})
		if err != nil {
			return err
		}
		if v.Chosen() {
			return writeReport(out, why.ExplainView(cmd.Context(), v, v.Objects, from.speller()), render.Text.Why)
		}
		stuck := why.Stuck(cmd.Context(), v.Inventory, why.OptionsFor(v, from.speller()))
		return writeReport(out, stuck, func(text render.Text, report *why.Report) error {
			return text.Stuck(report, v.Scope())
		})
	}
	return cmd
}
