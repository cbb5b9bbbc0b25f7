package world

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/cli"
)

// asGC makes the test binary be gc. That saves a build, and puts the command
// under the race detector whenever the tests are.
const asGC = "CASCADEGC_TEST_AS_GC"

func init() {
	if os.Getenv(asGC) == "" {
		return
	}
	go func() { // so that no process outlives a test binary that was killed
		_, _ = io.Copy(io.Discard, os.NewFile(3, "lifeline"))
		os.Exit(1)
	}()
	os.Exit(cli.Main())
}

// Process is gc as a process of its own. It is killed when the test ends.
type Process struct {
	// Cmd may be changed between Command and Start.
	Cmd            *exec.Cmd
	Stdout, Stderr *Output

	t    *testing.T
	done chan struct{}
}

// Command prepares gc with an empty home and KUBECONFIG set to kubeconfig, so
// that it can find no other cluster.
func Command(t *testing.T, kubeconfig string, args ...string) *Process {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	p := &Process{Cmd: exec.Command(self, args...), Stdout: &Output{}, Stderr: &Output{}, t: t, done: make(chan struct{})}
	p.Cmd.Args[0] = "gc"
	p.Cmd.Env = []string{
		asGC + "=1", "KUBECONFIG=" + kubeconfig, "HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"),
		"GORACE=atexit_sleep_ms=0",
	}
	p.Cmd.Stdout, p.Cmd.Stderr = p.Stdout, p.Stderr
	return p
}

// StartGC starts gc and returns at once.
func StartGC(t *testing.T, kubeconfig string, args ...string) *Process {
	t.Helper()
	return Command(t, kubeconfig, args...).Start()
}

// RunGC runs gc to its end.
func RunGC(t *testing.T, kubeconfig string, args ...string) (stdout, stderr string, exitCode int) {
	t.Helper()
	p := StartGC(t, kubeconfig, args...)
	exitCode = p.Wait()
	return p.Stdout.String(), p.Stderr.String(), exitCode
}

// Start starts a process that Command prepared.
func (p *Process) Start() *Process {
	p.t.Helper()
	theirs, ours, err := os.Pipe()
	require.NoError(p.t, err)
	defer theirs.Close()
	p.Cmd.ExtraFiles = []*os.File{theirs}
	require.NoError(p.t, p.Cmd.Start())
	go func() {
		defer close(p.done)
		defer ours.Close()
		_ = p.Cmd.Wait() // the exit code says it all
	}()
	p.Stderr.showOnFailure(p.t, "the standard error of "+strings.Join(p.Cmd.Args, " "))
	p.t.Cleanup(func() {
		p.Kill()
		assert.False(p.t, p.Stderr.Has("WARNING: DATA RACE"), "gc has a data race:\n%s", p.Stderr)
	})
	return p
}

// AwaitLog waits for a line on standard error that contains all the parts, and returns it.
func (p *Process) AwaitLog(parts ...string) string {
	p.t.Helper()
	(&World{T: p.t}).Await("gc logs "+strings.Join(parts, ", "), func() bool {
		running := p.Running()
		found := p.Stderr.Has(parts...)
		require.True(p.t, found || running, "gc ended without logging %q", parts)
		return found
	})
	return p.Stderr.Lines(parts...)[0]
}

// AwaitReady waits until gc run, logging as text, says that it is ready.
func (p *Process) AwaitReady() *Process {
	p.t.Helper()
	p.AwaitLog("msg=ready")
	return p
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait returns the exit code, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("gc did not end within %s", Patience)
	}
	return p.Cmd.ProcessState.ExitCode()
}

// Terminate sends SIGTERM and returns the exit code.
func (p *Process) Terminate() int {
	p.t.Helper()
	require.NoError(p.t, p.Cmd.Process.Signal(syscall.SIGTERM))
	return p.Wait()
}

// Kill is a crash: it sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have ended already
	<-p.done
}
