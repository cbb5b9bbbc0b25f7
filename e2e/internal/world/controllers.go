package world

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// StartControllers runs those controllers of kube-controller-manager, with no port, until the test ends.
func StartControllers(t *testing.T, controllers string, flags ...string) {
	t.Helper()
	output := &Output{}
	cmd := exec.CommandContext(t.Context(), Program(t, "kube-controller-manager"), append(flags, "--kubeconfig="+Plane.Kubeconfig,
		"--controllers="+controllers, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500")...)
	cmd.Stdout, cmd.Stderr = output, output
	require.NoError(t, cmd.Start())
	output.showOnFailure(t, "the log of kube-controller-manager")
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
}
