package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/cli"
	"github.com/cascadegc/cascadegc/internal/test/controlplane"
)

// patience is how long one command may take to print what the tutorial shows.
const patience = 2 * time.Minute

// TestMain puts this binary on the PATH as gc.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"gc": func() { os.Exit(cli.Main()) }})
}

func TestTheTutorialShowsWhatItsCommandsPrint(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	require.NoError(t, err)
	steps := stepsOf(string(page))
	require.NotEmpty(t, steps)
	kubectl, err := controlplane.Program("kubectl")
	require.NoError(t, err)

	home := t.TempDir()
	env := []string{
		"KUBECONFIG=" + startSandbox(t), "HOME=" + home, "GORACE=atexit_sleep_ms=0",
		"PATH=" + pathWith(filepath.Dir(kubectl)),
	}
	for _, step := range steps {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		printed := step.run(ctx, home, env)
		cancel()
		if !step.matches(printed) {
			require.Equal(t, step.output, printed, "$ %s", step.command)
		}
	}
}

// pathWith is the PATH with that folder second, after the one that has gc.
func pathWith(folder string) string {
	const separator = string(os.PathListSeparator)
	gc, rest, _ := strings.Cut(os.Getenv("PATH"), separator)
	return strings.Join([]string{gc, folder, rest}, separator)
}

func startSandbox(t *testing.T) (kubeconfig string) {
	ready, stopped := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(stopped)
		assert.NoError(t, serve(t.Context(), func(kubeconfig string) { ready <- kubeconfig }))
	}()
	t.Cleanup(func() { <-stopped })
	select {
	case kubeconfig = <-ready:
	case <-stopped:
		t.FailNow()
	}
	return kubeconfig
}

// A step is a line that starts with "$ " in a console block, and the lines below it.
type step struct{ command, output string }

var (
	consoleBlock = regexp.MustCompile("(?s)```console(\n.*?)```")
	onlyReads    = regexp.MustCompile(`^(kubectl get|gc (tree|plan|why|check)) `)
)

func stepsOf(page string) (steps []step) {
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for _, text := range strings.Split(block[1], "\n$ ")[1:] {
			command, output, _ := strings.Cut(text, "\n")
			steps = append(steps, step{command, strings.TrimSpace(output)})
		}
	}
	return steps
}

// run repeats a command that only reads until its output matches, since the collector works meanwhile.
func (s step) run(ctx context.Context, dir string, env []string) (printed string) {
	for poll := time.Tick(100 * time.Millisecond); ; {
		cmd := exec.CommandContext(ctx, "bash", "-c", s.command)
		cmd.Dir = dir
		cmd.Env = env
		cmd.WaitDelay = time.Second
		output, err := cmd.CombinedOutput()
		if ctx.Err() != nil && printed != "" {
			return printed // the last whole attempt
		}
		printed = strings.TrimSpace(string(output))
		if err != nil {
			printed += "\n(" + err.Error() + ")"
		}
		if s.matches(printed) || !onlyReads.MatchString(s.command) || ctx.Err() != nil {
			return printed
		}
		<-poll
	}
}

// matches takes "…" in the tutorial for any text within a line.
func (s step) matches(printed string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(s.output), "…", ".*")
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(printed)
}
