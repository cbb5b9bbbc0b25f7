// Package versions_test keeps go.mod at the floor, and hack/newest/go.mod in step with it.
package versions_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	controllerRuntime       = "sigs.k8s.io/controller-runtime"
	oldestControllerRuntime = "v0.21.0"
)

type moduleFile struct {
	Go      string
	Require []struct {
		Path, Version string
		Indirect      bool
	}
}

func (f moduleFile) versions() map[string]string {
	versions := map[string]string{}
	for _, r := range f.Require {
		versions[r.Path] = r.Version
	}
	return versions
}

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Stderr = "../..", &stderr
	out, err := command.Output()
	require.NoError(t, err, stderr.String())
	return strings.TrimSpace(string(out))
}

func read(t *testing.T, path string) (file moduleFile) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(goCommand(t, "mod", "edit", "-json", path)), &file))
	return file
}

func readControllerRuntimes(t *testing.T) moduleFile {
	t.Helper()
	return read(t, goCommand(t, "list", "-m", "-f", "{{.GoMod}}", controllerRuntime))
}

func TestTheFloorRaisesNothingThatControllerRuntimeNames(t *testing.T) {
	ours, theirs := read(t, "go.mod"), readControllerRuntimes(t)
	require.Equal(t, oldestControllerRuntime, ours.versions()[controllerRuntime])
	assert.Equal(t, theirs.Go, ours.Go, "the version of Go")
	named := theirs.versions()
	for _, r := range ours.Require {
		if version, ok := named[r.Path]; ok {
			assert.Equal(t, version, r.Version, "importing gctest would raise %s", r.Path)
		}
	}
}

func TestImportingGctestAddsOneOtherModule(t *testing.T) {
	named := readControllerRuntimes(t).versions()
	added := map[string]bool{}
	const format = "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}"
	for module := range strings.FieldsSeq(goCommand(t, "list", "-deps", "-f", format, "./gctest", "./gctest/crfake")) {
		if named[module] == "" && module != controllerRuntime {
			added[module] = true
		}
	}
	assert.Equal(t, map[string]bool{"github.com/dominikbraun/graph": true}, added)
}

// The indirect requirements differ, since the libraries change theirs.
func TestTheNewestVersionsCoverEveryDirectRequirement(t *testing.T) {
	newest := read(t, "hack/newest/go.mod").versions()
	for _, r := range read(t, "go.mod").Require {
		if !r.Indirect {
			assert.NotEmpty(t, newest[r.Path], "hack/newest/go.mod lacks %s: run make newest", r.Path)
		}
	}
}
