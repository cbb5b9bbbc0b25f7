package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/cascadegc/cascadegc/internal/cli/demo"
)

func newDemoCommand() *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the three deletion policies at work, with no cluster",
		Long: `Delete a Deployment with its ReplicaSets and Pods under each policy, and show what
happens as a timeline and a tree. It runs the real collector on a cluster in
memory, so it reads no kubeconfig and connects to nothing.`,
		Example: `  # Compare all three policies
  gc demo

  # Show one
  gc demo --cascade=foreground`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Color = printers.AllowsColorOutput(cmd.OutOrStdout())
			return demo.Run(cmd.Context(), cmd.OutOrStdout(), options)
		},
	}
	cmd.Flags().StringVar(&options.Cascade, "cascade", "", "Show only this policy: background, foreground or orphan.")
	return cmd
}
