package printable

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

var steering = []string{"\a", "\b", "\x1b", "\x7f", "\u0085", "\u009b", "\u200b", "\u2028", "\u202e", "\ufeff", "\U000e0041"}

func TestEachFormatSpellsOutWhatSteersATerminalAndKeepsItsMeaning(t *testing.T) {
	for _, character := range steering {
		report := map[string][]string{"key" + character: {"a" + character + "b", "two\nlines" + character, "yes", "1e3", "Größe"}}
		encoded, err := json.Marshal(report)
		require.NoError(t, err)
		asYAML, err := YAML(encoded)
		require.NoError(t, err)
		for _, text := range []string{Text("a" + character), string(JSON(encoded)), string(asYAML)} {
			assert.NotContains(t, text, character)
		}
		var fromJSON, fromYAML map[string][]string
		require.NoError(t, errors.Join(json.Unmarshal(JSON(encoded), &fromJSON), yaml.Unmarshal(asYAML, &fromYAML)))
		assert.Equal(t, report, fromJSON)
		assert.Equal(t, report, fromYAML)
	}
}

func TestOnlyOurOwnLineBreaksAreShownAsLines(t *testing.T) {
	const name = "a\ngc: forged\a"
	hinted := WithLines(errors.New("no "+name), "Did you mean:", "  "+name)
	err := fmt.Errorf("plan: %w", errors.Join(fmt.Errorf("first: %w (twice)", hinted), errors.New("second")))
	assert.Equal(t, []string{`plan: first: no a\ngc: forged\a`, "Did you mean:", `  a\ngc: forged\a (twice)`, "second"}, Lines(err))
	assert.True(t, strings.HasPrefix(hinted.Error(), "no "+name+"\nDid you mean:\n"))
}
