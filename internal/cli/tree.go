package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/render"
)

func newTreeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree [TYPE/NAME... | TYPE [NAME...]]",
		Short: "Show what an object owns, or what owns it",
		Long: `Show what an object owns, or with --up what owns it. With no target, show the whole namespace.

The tree marks blocking references, objects with several owners, cycles, finalizers,
objects that are terminating, and those that a guard holds. Below it comes what its
objects use, such as the Secrets that a Pod mounts, and what else uses them.`,
		Example: `  gc tree deploy/web
  gc tree pod web-5d9c7b-x2x8f --up
  gc tree -n shop -o html > shop.html
  gc tree -f must-gather.tar.gz -o dot | dot -Tsvg > owners.svg`,
		PreRun: dieOnSignals,
	}
	from := newSource(cmd).withFeatures().withDumps().withTargets()
	out := newOutput(cmd, asText, asJSON, asYAML, asDOT, asMermaid, asHTML)
	up := cmd.Flags().Bool("up", false, "show owners, not dependents")
	withUses := cmd.Flags().Bool("uses", true, "show uses too; without them only metadata is read")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *up && len(args) == 0 && from.selector == "" {
			return errors.New("--up needs a target, such as pod/NAME")
		}
		v, err := from.load(cmd.Context(), args, target.Needs{Details: *withUses || out.format == asHTML})
		if err != nil {
			return err
		}
		var forest *tree.Tree
		switch {
		case !v.Chosen():
			forest = tree.Over(v.Inventory, v.Inventory.Objects())
		case *up:
			forest = tree.Up(v.Inventory, v.Objects)
		default:
			forest = tree.Down(v.Inventory, v.WithLeftovers())
		}
		if *up && out.isDrawing() { // a picture always has owners on the left
			forest = tree.Over(v.Inventory, forest.Nodes())
		}
		if *withUses {
			forest.AddUses(cmd.Context(), v.Inventory)
		}
		if !out.isDrawing() {
			return writeReport(out, forest, render.Text.Tree)
		}
		return out.draw(v.Inventory, forest, nil)
	}
	return cmd
}
