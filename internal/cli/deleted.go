package cli

import (
	"errors"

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
A server remembers for five to ten minutes, and a quiet kind for longer. Nothing has to be installed.
With --trash it also lists those in a collector's trash.`,
		Example: `  gc deleted -n shop
  gc deleted -A -o json`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions, PreRun: dieOnSignals,
	}
	from := newSource(cmd)
	trash := newTrashFlags(cmd.Flags(), false)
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
		earlier, err := trash.open(cmd.Context(), past.Of(cluster))
		if err != nil {
			return err
		}
		list, err := undo.Recent(cmd.Context(), past.Of(cluster), earlier, namespace)
		if err = errors.Join(err, trash.writeNotes(cmd.ErrOrStderr())); err != nil {
			return err
		}
		commands := from.speller()
		commands.Connection = append(commands.Connection, trash.arguments()...)
		return writeReport(out, list, func(text render.Text, list *undo.Deletions) error {
			return text.Deletions(list, namespace, commands)
		})
	}
	return cmd
}
