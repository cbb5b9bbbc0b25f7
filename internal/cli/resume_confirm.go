package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/operate/suspension"
	"github.com/cascadegc/cascadegc/internal/render"
)

// preview reads the cluster, and plans what follows the ending. Whoever may end a hold
// need not be able to read what it holds, so a reading that fails gives a partial plan.
func (r *resuming) preview(ctx context.Context, ending *suspension.Ending) (*plan.Plan, error) {
	nothing, namespaces := plan.Empty(), ending.Namespaces()
	if ending.Empty() {
		return nothing, nil
	}
	options := live.Options{Namespace: namespaces[0]}
	if len(namespaces) > 1 {
		options = live.Options{Fallback: slices.DeleteFunc(namespaces, func(name string) bool { return name == "" })}
	}
	switch inv, err := r.read(ctx, r.cluster, options); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.As(err, new(*live.NoNamespaceError)):
		return nothing, nil
	case err != nil:
		nothing.Partial = []inventory.Gap{{Cause: inventory.ReadFailed, Reason: "what will go is not known: " + err.Error()}}
		return nothing, nil
	default:
		return plan.Resume(inv, ending.Left())
	}
}

func holdsOf(ending *suspension.Ending) (holds []string) {
	for _, s := range ending.Suspensions {
		holds = append(holds, "the suspension of "+s.Scope.String())
	}
	for _, release := range ending.Releases {
		holds = append(holds, release.String())
	}
	return slices.Compact(holds)
}

func (r *resuming) showOnly(ctx context.Context, ending *suspension.Ending) error {
	preview, err := r.preview(ctx, ending)
	if err != nil || ending.Empty() && r.out.format == asText {
		return err
	}
	return writeReport(r.out, preview, func(text render.Text, p *plan.Plan) error { return text.Resumption(holdsOf(ending), p) })
}

// confirm shows what will go, and asks a person. It returns the plan that was agreed to, or nil if nobody was asked.
func (r *resuming) confirm(ctx context.Context, ending *suspension.Ending) (*plan.Plan, error) {
	preview, err := r.preview(ctx, ending)
	if err != nil || len(preview.AtRisk())+len(preview.Partial) == 0 {
		return nil, err
	}
	screen := r.cmd.ErrOrStderr()
	text := render.Text{Out: screen, Colour: printers.AllowsColorOutput(screen), Expand: r.out.expand}
	if err := text.Resumption(holdsOf(ending), preview); err != nil {
		return nil, err
	}
	fmt.Fprintln(screen)
	if r.yes || !r.atTerminal() {
		return nil, nil
	}
	question := "Resume, and let " + phrase.Count(len(preview.AtRisk()), "object") + " go"
	if len(preview.Partial) > 0 {
		question += ", besides what could not be read"
	}
	if !r.ask(ctx, question+"?") {
		r.note("Nothing was resumed.")
		return nil, exitCode(exitFindings)
	}
	return preview, nil
}

// requireNoMore reads again after an answer, since a person can take any time over it.
func (r *resuming) requireNoMore(ctx context.Context, ending *suspension.Ending, agreed *plan.Plan) error {
	if agreed == nil {
		return nil
	}
	now, err := r.preview(ctx, ending)
	if err != nil {
		return err
	}
	var more []string
	for _, id := range now.Beyond(agreed) {
		more = append(more, id.String())
	}
	newGap := slices.ContainsFunc(now.Partial, func(gap inventory.Gap) bool {
		return !slices.ContainsFunc(agreed.Partial, func(shown inventory.Gap) bool { return shown.Subject() == gap.Subject() })
	})
	switch {
	case len(more) > 0:
		r.note("The hold stays, since more would now go than was shown: %s. Run the command again.", phrase.Some(more, 3))
	case newGap:
		r.note("The hold stays, since less could be read than before the question. Run the command again.")
	default:
		return nil
	}
	return exitCode(exitFindings)
}
