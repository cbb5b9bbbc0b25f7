package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// spellExamples makes the examples in each help call the program as its user does.
func spellExamples(root *cobra.Command) {
	program := root.DisplayName()
	spelling := strings.NewReplacer("  gc ", "  "+program+" ", "| gc ", "| "+program+" ")
	for _, cmd := range root.Commands() {
		cmd.Example = spelling.Replace(cmd.Example)
	}
}
