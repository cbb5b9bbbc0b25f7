package kubectl

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

func TestAShellTakesEachArgumentAsOneWord(t *testing.T) {
	for _, word := range []string{"", "plain", "two words", "it's", `"$(echo no)"`, "`echo no`", "a;b|c&d>e", "*", "~", "#", `\`, "é", "\x1b[2J\n'7", "\xff"} {
		command := Speller{Program: "printf [%s]"}.GC(word)
		output, err := exec.CommandContext(t.Context(), "bash", "-c", command).Output()
		require.NoError(t, err, command)
		assert.Equal(t, "["+word+"]", string(output), command)
		assert.NotContains(t, command, "\x1b")
	}
}

func TestACommandNamesTheClusterAndNoNameIsAFlag(t *testing.T) {
	id := inventory.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "--all"}
	assert.Equal(t, "kubectl delete deployment.apps/--all -n shop '--context=my prod'",
		Speller{Connection: []string{"--context=my prod"}}.Kubectl(On("delete", id)...))
}
