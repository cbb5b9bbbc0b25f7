package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// answer is what a command printed with -o json, run in the release's folder.
type answer struct {
	Command  string          `json:"command"`
	ExitCode int             `json:"exitCode"`
	Output   json.RawMessage `json:"output"`
}

func answerOf(t *testing.T, gc program, command string) answer {
	t.Helper()
	stdout, exitCode := gc.run(t, append(strings.Fields(command), "-o", "json")...)
	require.True(t, json.Valid([]byte(stdout)), "gc %s exited with %d and printed %q", command, exitCode, stdout)
	return answer{command, exitCode, json.RawMessage(stdout)}
}

var (
	// prose is the members that are for people, and may be reworded.
	prose = []string{"advice", "collector", "fix", "problem", "reason", "risk", "summary"}
	// ofTheBuild is the members of gc version.
	ofTheBuild = []string{"commit", "go", "platform", "version"}
	// growing is the arrays that may gain elements. One more in any other changes the answer.
	growing = []string{"aliases", "categories", "kinds", "listed", "warnings"}
)

// The answers for docs/shop.yaml, and for the snapshot and the journal that the release wrote.
func TestJSONOutput(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, pins string) {
		for _, file := range glob(t, filepath.Join(pins, "answers", "*.json")) {
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				var released answer
				require.NoError(t, json.Unmarshal(readFile(t, file), &released))
				current := answerOf(t, offline(pins), released.Command)
				assert.Equal(t, released.ExitCode, current.ExitCode, "the exit code of gc %s", released.Command)
				for _, loss := range lossesIn(t, released.Output, current.Output, freeTextOf(released.Command)) {
					t.Errorf("gc %s: %s", released.Command, loss)
				}
			})
		}
	})
}

// freeTextOf gives the members of a command's output whose text may change.
func freeTextOf(command string) []string {
	switch strings.Fields(command)[0] {
	case "history", "snapshot": // they repeat what was stored
		return nil
	case "version":
		return ofTheBuild
	default:
		return prose
	}
}

// lossesIn says what the current JSON lacks of the released one.
func lossesIn(t *testing.T, released, current []byte, freeText []string) []string {
	t.Helper()
	var before, after any
	require.NoError(t, json.Unmarshal(released, &before))
	require.NoError(t, json.Unmarshal(current, &after))
	return losses("", before, after, freeText)
}

func losses(path string, released, current any, freeText []string) (found []string) {
	member := path[strings.LastIndex(path, ".")+1:]
	changed := func() []string { return []string{fmt.Sprintf("%s was %v, and is %v", path, released, current)} }
	switch released := released.(type) {
	case map[string]any:
		members, isObject := current.(map[string]any)
		if !isObject {
			return changed()
		}
		for _, name := range slices.Sorted(maps.Keys(released)) {
			found = append(found, losses(path+"."+name, released[name], members[name], freeText)...)
		}
		return found
	case []any:
		elements, isArray := current.([]any)
		mayGrow := slices.Contains(growing, member)
		if !isArray || !mayGrow && len(elements) != len(released) {
			return changed()
		}
		for i, element := range released {
			at := fmt.Sprintf("%s[%d]", path, i)
			keeps := func(candidate any) bool { return losses(at, element, candidate, freeText) == nil }
			if !mayGrow {
				found = append(found, losses(at, element, elements[i], freeText)...)
			} else if !slices.ContainsFunc(elements, keeps) {
				found = append(found, fmt.Sprintf("%s has lost %v", path, element))
			}
		}
		return found
	case string:
		text, _ := current.(string)
		if text != "" && slices.Contains(freeText, member) {
			return nil
		}
	}
	if released != current {
		return changed()
	}
	return nil
}

func TestLossesTellsBreaksFromAdditions(t *testing.T) {
	t.Parallel()
	const released = `{"kept": [{"uid": "a", "reason": "why"}], "blocked": [], "warnings": [{"type": "x"}]}`
	for _, c := range []struct {
		old, new string
		breaks   bool
	}{
		{`"uid": "a"`, `"uid": "a", "more": 1`, false},
		{`"why"`, `"reworded"`, false},
		{`{"type": "x"}`, `{"type": "y"}, {"type": "x"}`, false},
		{`"uid"`, `"id"`, true},
		{`"a"`, `"b"`, true},
		{`"why"`, `""`, true},
		{`"why"`, `["why"]`, true},
		{`"x"`, `"y"`, true},
		{`[]`, `null`, true},
		{`[]`, `[{"uid": "b"}]`, true},
	} {
		found := lossesIn(t, []byte(released), []byte(strings.Replace(released, c.old, c.new, 1)), prose)
		assert.Equal(t, c.breaks, len(found) > 0, "%s to %s: %v", c.old, c.new, found)
	}
}
