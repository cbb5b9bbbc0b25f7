package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/cascadegc/cascadegc/internal/inventory"
	"github.com/cascadegc/cascadegc/internal/plan"
	"github.com/cascadegc/cascadegc/internal/render"
	"github.com/cascadegc/cascadegc/internal/words"
	"github.com/cascadegc/cascadegc/propagation"
)

// manyObjects is the size from which a person at a terminal is asked.
const manyObjects = 20

// confirm shows a person the plan, and asks if much is at stake.
func (e *ending) confirm(ctx context.Context, inv *inventory.Inventory, preview *plan.Plan) error {
	in, screen := e.cmd.InOrStdin(), e.cmd.ErrOrStderr()
	if e.yes || !printers.IsTerminal(in) || !printers.IsTerminal(screen) {
		return e.out.warnIfPartial(preview.Partial)
	}
	if err := (render.Text{Out: screen, Colour: printers.AllowsColorOutput(screen), Expand: e.out.expand}).Plan(preview); err != nil {
		return err
	}
	if fmt.Fprintln(screen); !worthAsking(inv, preview) {
		return nil
	}
	fmt.Fprintf(screen, "Delete %s? [y/N] ", words.Count(len(preview.Deleted), "object"))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // the end of the input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(screen)
	}
	e.note("Nothing was deleted.")
	return exitCode(exitFindings)
}

// worthAsking counts a suspension, since the plan does not show what goes when that ends.
func worthAsking(inv *inventory.Inventory, preview *plan.Plan) bool {
	return len(preview.Warnings) > 0 || len(preview.Deleted) >= manyObjects || slices.ContainsFunc(preview.Kept, func(item plan.Item) bool {
		n, _ := inv.Graph.Node(item.UID)
		_, suspended := propagation.SuspensionOf(n, inv.Now)
		return suspended
	})
}
