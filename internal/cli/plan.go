package cli

import (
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
and which finalizers it would wait for. It writes nothing.

A namespace's plan includes its content, and a CustomResourceDefinition's its objects.`,
		Example: `  gc plan deploy/web
  gc plan deploy/web --cascade=orphan
  gc plan statefulsets -l app=db --compare
  gc plan --manifests shop.yaml
  gc plan helm/shop
  gc plan namespace/shop -o html > plan.html
  gc plan crd/widgets.example.com -f backup.tar.gz -o json`,
		PreRun: dieOnSignals,
	}
	from := newSource(cmd).withDumps().withTargets().withSelections()
	ignoreNotFound := cmd.Flags().Bool("ignore-not-found", false, "pass over a target that does not exist")
	out := newOutput(cmd, asText, asJSON, asYAML, asDOT, asMermaid, asHTML)
	policy := addCascadeFlag(cmd)
	compare := cmd.Flags().Bool("compare", false, "set the three policies side by side")
	cmd.MarkFlagsMutuallyExclusive("cascade", "compare")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 && from.selector == "" && !from.selects():
			return from.noTarget("name what would be deleted, such as deploy/web")
		case *compare && (out.format == asDOT || out.format == asMermaid):
			return errors.New("a diagram shows one policy: use --cascade, or -o html")
		}
		v, err := from.load(cmd.Context(), args, target.Needs{IgnoreNotFound: *ignoreNotFound})
		if err != nil {
			return err
		}
		if !v.Inventory.Catalog.Discovered && !v.Inventory.Listed(inventory.Scope{Kind: inventory.PVC}) {
			from.note("The dump leaves kinds out, PersistentVolumeClaims among them, so the deletion may take more than this plan shows.")
		}
		if *compare && !out.isDrawing() {
			return writeComparison(out, v)
		}
		preview, err := v.Plan(*policy)
		if err != nil {
			return err
		}
		if out.isDrawing() {
			return out.draw(v.Inventory, tree.OfPlan(v.Inventory, preview), preview)
		}
		return writeReport(out, preview, render.Text.Plan)
	}
	return cmd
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

func writeComparison(out *output, v *target.View) error {
	var previews []*plan.Plan
	byPolicy := map[plan.Policy]*plan.Plan{}
	for _, policy := range plan.Policies() {
		preview, err := v.Plan(policy)
		if err != nil {
			return err
		}
		previews, byPolicy[policy] = append(previews, preview), preview
	}
	return writeReport(out, byPolicy, func(text render.Text, _ map[plan.Policy]*plan.Plan) error {
		return text.Comparison(previews)
	})
}
