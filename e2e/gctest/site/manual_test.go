package site

import (
	"os"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// TestMain gives envtest the time that it needs on a busy machine.
func TestMain(m *testing.M) {
	os.Setenv("KUBEBUILDER_CONTROLPLANE_START_TIMEOUT", "3m")
	os.Setenv("KUBEBUILDER_CONTROLPLANE_STOP_TIMEOUT", "1m")
	log.SetLogger(logr.Discard())
	m.Run()
}

func TestTheManualShowsThisCode(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/testing.md")
	require.NoError(t, err)
	for _, file := range []string{"reconciler.go", "reconciler_test.go", "clientgo_test.go"} {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		_, code, _ := strings.Cut(string(source), "package site\n")
		assert.True(t, strings.Contains(string(manual), "package site\n"+code+"```\n"), "docs/testing.md does not show %s as it is", file)
	}
}
