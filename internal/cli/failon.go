package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

// addFailOnFlag adds --fail-on, which is empty by default.
func addFailOnFlag(cmd *cobra.Command) *plan.Risks {
	risks := new(plan.Risks)
	cmd.Flags().Var(risks, "fail-on",
		"exit with 1, deleting nothing, unless the plan is known to be free of these: data-loss, breaks, hangs")
	var names []string
	for _, risk := range plan.AllRisks() {
		names = append(names, string(risk))
	}
	mustComplete(cmd, "fail-on", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return risks
}

// failOn says why a plan is not free of the risks, and then returns the exit code.
func (s *source) failOn(risks plan.Risks, preview *plan.Plan) (verdict error) {
	for _, risk := range risks {
		for _, objection := range preview.Objections(risk) {
			s.note("The plan fails on %s: %s.", risk, objection)
			verdict = exitCode(exitFindings)
		}
	}
	hidden := func(u plan.Unknown) bool { return u.Cause == inventory.Forbidden && slices.Contains(risks, u.Risk) }
	if slices.ContainsFunc(preview.Unknown, hidden) {
		s.note("To judge by your own namespaces alone, pass --%s=elsewhere.", acceptFlag)
	}
	return verdict
}
