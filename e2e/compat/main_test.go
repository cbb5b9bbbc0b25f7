// Package compat holds this build to what each release promised. A folder of testdata
// is one release, as pin.sh recorded it from that release's own source and program.
// Additions pass. Never edit a pin to make a test pass, unless it holds a wrong result.
package compat

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

// thisModule is the root of the source under test.
const thisModule = "../.."

// forEachRelease runs a subtest on the folder of each pinned release.
func forEachRelease(t *testing.T, test func(t *testing.T, pins string)) {
	t.Helper()
	for _, pins := range glob(t, "testdata/*") {
		t.Run(filepath.Base(pins), func(t *testing.T) { test(t, pins) })
	}
}

// glob fails if nothing matches, so that a lost pin cannot pass.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, "nothing matches %s", pattern)
	return paths
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}

// program is a build of gc, and where it runs.
type program struct {
	binary     string // empty for this build
	dir        string
	kubeconfig string
}

func (gc program) start(t *testing.T, args ...string) *world.Process {
	t.Helper()
	p := world.Command(t, gc.kubeconfig, args...)
	p.Cmd.Dir = gc.dir
	if gc.binary != "" {
		p.Cmd.Path = gc.binary
	}
	return p.Start()
}

func (gc program) run(t *testing.T, args ...string) (stdout string, exitCode int) {
	t.Helper()
	p := gc.start(t, args...)
	exitCode = p.Wait()
	return p.Stdout.String(), exitCode
}

func (gc program) mustRun(t *testing.T, args ...string) (stdout string) {
	t.Helper()
	stdout, exitCode := gc.run(t, args...)
	require.Zero(t, exitCode, "gc %v", args)
	return stdout
}

// offline is this build with no cluster to reach.
func offline(dir string) program { return program{dir: dir, kubeconfig: os.DevNull} }
