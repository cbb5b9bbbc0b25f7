package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/daemon/version"
)

func newVersionCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Say which build this is",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch output {
			case "text":
				_, err := fmt.Fprintln(cmd.OutOrStdout(), "cascadegc", version.Current())
				return err
			case "json":
				return json.NewEncoder(cmd.OutOrStdout()).Encode(version.Current())
			}
			return fmt.Errorf("--output is %q, and must be text or json", output)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json.")
	return cmd
}
