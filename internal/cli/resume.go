package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/operate/suspension"
	"github.com/cascadegc/cascadegc/internal/render"
)

type resuming struct {
	*scoping
	out                         *output
	dryRun                      dryRun
	breaker, clusterScoped, yes bool
}

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume" + scopesUsage,
		Short: "End a suspension, or the breaker's hold",
		Long: `End the suspension that the same arguments began, even if the object is gone. All that it
held back is then collected, so after a restore run repair first. It shows what will go,
and at a terminal it asks.

With no target it also ends the hold of a breaker that has tripped: everywhere, or with -n
in that namespace alone. It lists the holds that are left.`,
		Example: `  gc resume deploy/web
  gc resume namespace/shop --dry-run
  gc resume --all

  # What the breaker holds in one namespace is garbage
  gc resume --breaker -n shop`,
	}
	r, flags := &resuming{scoping: newScoping(cmd), out: newOutput(cmd, asText, asJSON, asYAML)}, cmd.Flags()
	flags.BoolVar(&r.breaker, "breaker", false, "end only the breaker's hold; --breaker=false ends only the suspension")
	flags.BoolVar(&r.clusterScoped, "cluster-scoped", false, "with --breaker, end its hold on cluster-scoped objects alone")
	r.dryRun.addFlag(cmd, "show what would go, and change nothing; it also takes kubectl's =client, =server and =none")
	flags.BoolVarP(&r.yes, "yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return r.run(cmd.Context(), args) }
	return cmd
}

func (r *resuming) validate(args []string) error {
	flags := r.cmd.Flags()
	switch {
	case r.breaker && (len(args) > 0 || flags.Changed("selector")):
		return errors.New("--breaker takes no target: choose a namespace with -n")
	case r.clusterScoped && (!r.breaker || r.all || r.allNamespaces || flags.Changed("namespace")):
		return errors.New("--cluster-scoped needs --breaker, and goes with none of -n, -A and --all")
	case r.out.format != asText && r.dryRun == forReal:
		return errors.New("-o is the format of the preview, so it needs --dry-run")
	}
	return nil
}

// area is where the breaker's hold is to end, or nil if it is to stay.
func (r *resuming) area(args []string) *suspension.Area {
	if len(args) > 0 || r.cmd.Flags().Changed("breaker") && !r.breaker {
		return nil
	}
	namespace := r.connection.namespaceFlag()
	return &suspension.Area{Namespace: namespace, Everywhere: namespace == "" && !r.clusterScoped}
}

func (r *resuming) run(ctx context.Context, args []string) error {
	if err := r.validate(args); err != nil {
		return err
	}
	chosen, err := r.choose(ctx, args, false)
	if err != nil {
		return err
	}
	var scopes []holds.Scope
	if !r.breaker {
		for _, c := range chosen {
			scopes = append(scopes, c.Scope)
		}
	}
	resumption := suspension.Resumption{Operator: r.operator(), Area: r.area(args), Read: r.read, Confirm: r.confirm}
	ending, err := resumption.Find(ctx, scopes, resumption.Area)
	if err != nil {
		return err
	}
	if r.dryRun != forReal {
		err = r.showOnly(ctx, resumption, ending)
	} else if !ending.Empty() {
		err = resumption.End(ctx, ending)
	}
	if err != nil {
		return err
	}
	return r.sumUp(ctx, ending, len(args) > 0)
}

func (r *resuming) showOnly(ctx context.Context, resumption suspension.Resumption, ending *suspension.Ending) error {
	preview, err := resumption.Preview(ctx, ending)
	if err != nil || ending.Empty() && r.out.format == asText {
		return err
	}
	return writeReport(r.out, preview, func(text render.Text, p *plan.Plan) error { return text.Resumption(ending.Holds(), p) })
}

// confirm shows what will go, and asks a person.
func (r *resuming) confirm(ctx context.Context, ending *suspension.Ending, preview *plan.Plan) (asked bool, err error) {
	if err := textTo(r.cmd.ErrOrStderr(), r.out.expand).Resumption(ending.Holds(), preview); err != nil {
		return false, err
	}
	r.cmd.PrintErrln()
	if r.yes || !r.atTerminal() {
		return false, nil
	}
	question := "Resume, and let " + phrase.Count(len(preview.AtRisk()), "object") + " go"
	if len(inventory.Mattering(preview.Partial)) > 0 {
		question += ", besides what could not be read"
	}
	if !r.ask(ctx, question+"?") {
		r.note("Nothing was resumed.")
		return true, exitCode(exitFindings)
	}
	return true, nil
}

// sumUp says what was not there to end, and what still holds.
func (r *resuming) sumUp(ctx context.Context, ending *suspension.Ending, named bool) error {
	if named {
		for _, scope := range ending.Unsuspended {
			r.note("Nothing to resume: %s is not suspended by that name.", scope)
		}
	} else if ending.Empty() && r.out.format == asText {
		r.say("Nothing to resume.")
	}
	if ending.Hidden {
		r.note("You may not read the Leases in kube-system, so a hold that is recorded there is hidden from you, and stays.")
	}
	if r.dryRun == forReal {
		namespace, _ := r.namespace() // it has worked before
		r.operator().ListHolds(ctx, namespace)
	}
	if named && len(ending.Unsuspended) > 0 && r.selector == "" {
		return exitCode(exitFindings)
	}
	return nil
}
