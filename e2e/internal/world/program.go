package world

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/cascadegc/cascadegc/internal/test/controlplane"
)

// Program finds a program that only some tests need, such as helm, beside the
// control plane or on the PATH. Without it the test is skipped, or fails if CI=true.
func Program(t *testing.T, name string) (path string) {
	t.Helper()
	path, err := findProgram(name)
	if err != nil && skipsNothing() {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip(err)
	}
	return path
}

func findProgram(name string) (path string, err error) {
	path, err = controlplane.Program(name)
	if err != nil {
		path, err = exec.LookPath(name)
	}
	if err != nil {
		return "", fmt.Errorf("this test needs %s, which is neither in KUBEBUILDER_ASSETS nor on the PATH", name)
	}
	return path, nil
}

func skipsNothing() bool { return os.Getenv("CI") == "true" }
