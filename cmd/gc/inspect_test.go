package main

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the output that the scripts expect")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"gc": main}) }

// TestInspectScripts runs the commands on dumps. Each script finds the example of docs/inspect.md as shop.yaml.
func TestInspectScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "inspect"), UpdateScripts: *update,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "no-kubeconfig"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			shop, err := os.ReadFile(filepath.Join("..", "..", "docs", "shop.yaml"))
			return errors.Join(err, os.WriteFile(filepath.Join(env.WorkDir, "shop.yaml"), shop, 0o600))
		},
	})
}

// exits is exec with the exit code that is wanted, as in "exits 2 gc plan".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err, exit := ts.Exec(args[1], args[2:]...), (*exec.ExitError)(nil); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}
