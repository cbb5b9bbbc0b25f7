package cli

import (
	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/past"
	"github.com/cascadegc/cascadegc/internal/operate/undo"
	"github.com/cascadegc/cascadegc/internal/render"
)

func newDeletedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deleted",
		Short: "List what was deleted lately, grouped by cascade",
		Long: `List the deletions that the API server still remembers, the latest first, each with what it took.
A server remembers for five to ten minutes, and a quiet kind for longer. Nothing has to be installed.`,
		Example: `  gc deleted -n shop
  gc deleted -A -o json`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions, PreRun: dieOnSignals,
	}
	from := newSource(cmd)
	out := newOutput(cmd, asText, asJSON, asYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		namespace, err := from.namespace()
		if err != nil {
			return err
		}
		cluster, err := from.connect(cmd.Context())
		if err != nil {
			return err
		}
		list, err := undo.Recent(cmd.Context(), past.Of(cluster), nil, namespace)
		if err != nil {
			return err
		}
		return writeReport(out, list, func(text render.Text, list *undo.Deletions) error {
			return text.Deletions(list, namespace, from.speller())
		})
	}
	return cmd
}
