package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/internal/operate/suspension"
)

// mostConflicts bounds the tries at a breaker's record that a collector keeps changing.
const mostConflicts = 3

type resuming struct {
	*scoping
	out                                 *output
	breaker, clusterScoped, dryRun, yes bool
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
	flags.BoolVar(&r.dryRun, "dry-run", false, "show what would go, and change nothing")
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
	case r.out.format != asText && !r.dryRun:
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
	var scopes []suspension.Scope
	if !r.breaker {
		for _, c := range chosen {
			scopes = append(scopes, c.Scope)
		}
	}
	ending, err := r.records.Find(ctx, scopes, r.area(args))
	if err != nil {
		return err
	}
	if r.dryRun {
		err = r.showOnly(ctx, ending)
	} else if !ending.Empty() {
		err = r.end(ctx, ending, r.area(args))
	}
	if err != nil {
		return err
	}
	return r.sumUp(ctx, ending, len(args) > 0)
}

func (r *resuming) end(ctx context.Context, ending *suspension.Ending, area *suspension.Area) error {
	agreed, err := r.confirm(ctx, ending)
	if err != nil {
		return err
	}
	for conflicts := 0; ; conflicts++ {
		if err := r.requireNoMore(ctx, ending, agreed); err != nil {
			return err
		}
		err := r.carryOut(ctx, ending)
		if !apierrors.IsConflict(err) || conflicts == mostConflicts {
			return err
		}
		// The suspensions have ended, and the breaker may now hold more than was read.
		ending, err = r.records.Find(ctx, nil, area)
		if err != nil || ending.Empty() {
			return err
		}
		if agreed == nil {
			if agreed, err = r.confirm(ctx, ending); err != nil {
				return err
			}
		}
	}
}

func (r *resuming) carryOut(ctx context.Context, ending *suspension.Ending) error {
	for _, s := range ending.Suspensions {
		if err := r.records.Resume(ctx, s); err != nil {
			return err
		}
		r.say("Resumed %s", s.Scope)
	}
	for _, release := range ending.Releases {
		if err := r.records.Release(ctx, release); err != nil {
			return err
		}
		r.say("Ended %s", release)
	}
	return nil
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
	if !r.dryRun {
		r.listHolds(ctx)
	}
	if named && len(ending.Unsuspended) > 0 && r.selector == "" {
		return exitCode(exitFindings)
	}
	return nil
}

func (r *resuming) listHolds(ctx context.Context) {
	namespace, _ := r.namespace()                 // it has worked before
	active, _ := r.records.Active(ctx, namespace) // who may not list them is not told
	for _, hold := range active {
		what := cmp.Or(hold.Target, "something")
		if hold.Breaker {
			what = "what the breaker holds"
		}
		if len(hold.Namespaces) > 0 {
			what += " " + suspension.Describe(hold.Namespaces...)
		}
		if !hold.Until.IsZero() {
			what += " until " + hold.Until.UTC().Format(time.RFC3339)
		}
		if hold.Reason != "" && !hold.Breaker {
			what += fmt.Sprintf(", with the reason %q", hold.Reason)
		}
		r.say("Still suspended: %s (%s)", what, recordsOf(hold))
	}
}
