package compat

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// apidiff runs hack/apidiff, and returns what it printed.
func apidiff(t *testing.T, verb, module, export string) (string, error) {
	t.Helper()
	module, err := filepath.Abs(module)
	require.NoError(t, err)
	export, err = filepath.Abs(export)
	require.NoError(t, err)

	tool := filepath.Join(thisModule, "hack", "apidiff")
	command := exec.CommandContext(t.Context(), "go", "-C", tool, "run", ".", verb, module, export)
	build, _ := debug.ReadBuildInfo()
	if slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		// It then finds every package compiled already.
		command.Env = append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -race")
	}
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestExportedAPI(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, pins string) {
		export := filepath.Join(pins, "api")
		// go test reuses a result unless a file that the test itself opened has changed.
		require.NoError(t, fs.WalkDir(os.DirFS(export), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_, _ = os.ReadDir(filepath.Join(thisModule, name)) // apidiff reports a missing package
			}
			return err
		}))
		output, err := apidiff(t, "check", thisModule, export)
		assert.NoError(t, err, "the release's API is broken:\n%s", output)
	})
}

func TestAPIDiffTellsBreaksFromAdditions(t *testing.T) {
	t.Parallel()
	module, export := t.TempDir(), t.TempDir()
	write := func(name, text string) { writeFile(t, []byte(text), module, name) }
	write("go.mod", "module example.com/m\n\ngo 1.26\n")
	write("gone/gone.go", "package gone\nfunc F() {}")
	write("user/user.go", "package user\nimport \"example.com/m/p\"\nfunc Use(p.Aliased) {}")
	write("p/p.go", `package p
		const Limit = 1
		func Removed() {}
		func Changed(int) {}
		type Aliased struct{}
		type Key struct{ Field, hidden int }
		type Queue[T any] struct{}
		func (*Queue[T]) Add(T) {}`)
	output, err := apidiff(t, "write", module, export)
	require.NoError(t, err, output)

	require.NoError(t, os.RemoveAll(filepath.Join(module, "gone")))
	write("p/p.go", `package p
		const Limit = 2
		func Added() {}
		func Changed(string) {}
		type Aliased = Renamed
		type Renamed struct{}
		type Key struct{ hidden []int }
		type Queue[T any] struct{ Added int }`)
	output, err = apidiff(t, "check", module, export)
	require.Error(t, err)
	assert.ElementsMatch(t, []string{
		"package example.com/m/gone: removed",
		"./p.Limit: value changed from 1 to 2",
		"./p.Removed: removed",
		"./p.Changed: changed from func(int) to func(string)",
		"./p.Key.Field: removed",
		"./p.Key: old is comparable, new is not",
		"./p.(*Queue[T]).Add: removed",
		"exit status 1",
	}, strings.Split(strings.TrimSpace(output), "\n"))
}
