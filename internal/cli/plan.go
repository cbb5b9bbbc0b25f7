package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/render"
)

func newPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan (TYPE/NAME... | TYPE [NAME...] | --manifests PATH | -k FOLDER)",
		Short: "Show what a deletion would take with it",
		Long: `Show what a deletion would take with it, in which order, what survives and why,
and which finalizers it would wait for. It also says which data is destroyed, what
breaks, what will hang, and what comes back. It writes nothing.

A namespace's plan includes its content, a CustomResourceDefinition's its objects, and
that of an object of Flux or Argo CD what the tool deletes with it.`,
		Example: `  gc plan deploy/web
  gc plan deploy/web --cascade=orphan
  gc plan statefulsets -l app=db --compare
  gc plan --manifests shop.yaml
  gc plan helm/shop
  gc plan namespace/shop --fail-on=data-loss,breaks,hangs -o markdown
  gc plan namespace/shop -o html > plan.html
  gc plan crd/widgets.example.com -f backup.tar.gz -o json`,
		PreRun: dieOnSignals,
	}
	from := newSource(cmd).withFeatures().withDumps().withTargets().withSelections()
	ignoreNotFound := cmd.Flags().Bool("ignore-not-found", false, "pass over a target that does not exist")
	out := newOutput(cmd, asText, asJSON, asYAML, asMarkdown, asDOT, asMermaid, asHTML)
	policy := addCascadeFlag(cmd)
	compare := cmd.Flags().Bool("compare", false, "set the three policies side by side")
	risks := addFailOnFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("cascade", "compare")
	cmd.MarkFlagsMutuallyExclusive("fail-on", "compare")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 && from.selector == "" && !from.selects():
			return from.noTarget("name what would be deleted, such as deploy/web")
		case *compare && (out.format == asDOT || out.format == asMermaid):
			return errors.New("a diagram shows one policy: use --cascade, or -o html")
		}
		v, err := from.load(cmd.Context(), args, target.Needs{Details: true, Pruned: true, IgnoreNotFound: *ignoreNotFound})
		if err != nil {
			return err
		}
		if !v.Inventory.Catalog.Discovered && !v.Inventory.Listed(inventory.Scope{Kind: inventory.PVC}) {
			from.note("The dump leaves kinds out, PersistentVolumeClaims among them, so the deletion may take more than this plan shows.")
		}
		if *compare && !out.isDrawing() {
			return from.writeComparison(cmd.Context(), out, v)
		}
		preview, err := v.Plan(cmd.Context(), *policy)
		if err != nil {
			return err
		}
		if out.isDrawing() {
			forest := tree.OfPlan(v.Inventory, preview)
			if out.format == asHTML {
				forest.AddUses(cmd.Context(), v.Inventory)
			}
			err = out.draw(v.Inventory, forest, preview)
		} else {
			err = from.writePlan(out, preview)
		}
		if err != nil {
			return err
		}
		from.warn(from.adviser.OnPlan(v.Inventory, preview))
		return from.failOn(*risks, preview)
	}
	return cmd
}

// writePlan is for every format but the drawings.
func (s *source) writePlan(out *output, preview *plan.Plan) error {
	if out.format == asMarkdown {
		return s.markdown(out).Plans(preview)
	}
	return writeReport(out, preview, s.planAsText)
}

func (s *source) planAsText(text render.Text, preview *plan.Plan) error {
	text.Speller = s.speller()
	return text.Plan(preview)
}

func (s *source) markdown(out *output) render.Markdown {
	return render.Markdown{Out: s.cmd.OutOrStdout(), Expand: out.expand, Speller: s.speller()}
}

// addCascadeFlag adds --cascade, which is background by default.
func addCascadeFlag(cmd *cobra.Command) *plan.Policy {
	policy := ptr.To(plan.Background)
	cmd.Flags().Var(policy, "cascade", "what becomes of dependents: background, foreground or orphan")
	var names []string
	for _, p := range plan.Policies() {
		names = append(names, string(p))
	}
	mustComplete(cmd, "cascade", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return policy
}

func (s *source) writeComparison(ctx context.Context, out *output, v *target.View) error {
	var previews []*plan.Plan
	byPolicy := map[plan.Policy]*plan.Plan{}
	for _, policy := range plan.Policies() {
		preview, err := v.Plan(ctx, policy)
		if err != nil {
			return err
		}
		previews, byPolicy[policy] = append(previews, preview), preview
	}
	if out.format == asMarkdown {
		return s.markdown(out).Plans(previews...)
	}
	return writeReport(out, byPolicy, func(text render.Text, _ map[plan.Policy]*plan.Plan) error {
		return text.Comparison(previews)
	})
}
