package world

import (
	"os"
	"os/exec"
	"testing"

	"github.com/cascadegc/cascadegc/internal/controlplane"
)

// Program finds a program that only some tests need, such as helm, beside the
// control plane or on the PATH. Without it the test is skipped, or fails if CI=true.
func Program(t *testing.T, name string) (path string) {
	t.Helper()
	path, err := controlplane.Program(name)
	if err != nil {
		path, err = exec.LookPath(name)
	}
	if err != nil {
		giveUp := t.Skipf
		if os.Getenv("CI") == "true" {
			giveUp = t.Fatalf
		}
		giveUp("this test needs %s, which is neither in KUBEBUILDER_ASSETS nor on the PATH", name)
	}
	return path
}
