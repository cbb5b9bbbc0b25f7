package gctest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/gctest"
)

func TestASuiteAdoptsOneNamespace(t *testing.T) {
	adopted, old := world.New(t), world.New(t)
	cluster := gctest.Start(t, world.Plane.Config, patient, gctest.WithNamespaces(adopted.Namespace))
	inside, outside := cluster.Load(adopted.Namespace, gctest.Chain(2)), cluster.Load(old.Namespace, gctest.Chain(2))
	outside.Delete("n0", foreground)
	inside.AssertRemoves("n0", foreground, "n1")

	outside.AssertRemaining("n0", "n1")
	outside.RemoveFinalizer("n0", "foregroundDeletion") // by hand, as suites without a collector do
	outside.AssertRemaining("n1")
}

func TestAPauseStopsTheCollectorAndTheKubelet(t *testing.T) {
	w := world.New(t)
	cluster := gctest.Start(t, world.Plane.Config, patient, gctest.WithKubelet(), gctest.WithNamespaces(w.Namespace))
	owner := w.Create(world.ConfigMap, "owner")
	dependent, pod := w.Create(world.Secret, "dependent", owner.Blocking()), w.Create(world.BoundPod, "pod")

	cluster.Pause()
	w.Delete(owner, foreground)
	w.Delete(pod, background)
	// Another collector takes at least as long over this as the paused one would have.
	other := world.New(t)
	gctest.Start(t, world.Plane.Config, patient, gctest.WithNamespaces(other.Namespace)).
		Load(other.Namespace, gctest.Chain(2)).AssertRemoves("n0", foreground, "n1")
	w.AssertAlive(dependent)
	assert.NotNil(t, w.Get(pod))

	cluster.Resume()
	cluster.Settle()
	for _, o := range []world.Object{owner, dependent, pod} {
		assert.Nil(t, w.Get(o), o)
	}
}

// These are the steps of "Without the import" in docs/testing.md.
func TestTheProgramCollectsForASuiteThatImportsNothing(t *testing.T) {
	const command = "gc run --kubeconfig test.kubeconfig --listen ''"
	manual, err := os.ReadFile("../../docs/testing.md")
	require.NoError(t, err)
	assert.Contains(t, string(manual), command)

	user, err := world.Plane.Env.AddUser(envtest.User{Name: "gc", Groups: []string{"system:masters"}}, nil)
	require.NoError(t, err)
	kubeconfig, err := user.KubeConfig()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "test.kubeconfig")
	require.NoError(t, os.WriteFile(path, kubeconfig, 0o600))
	gc := world.StartGC(t, path, "run", "--kubeconfig", path, "--listen", "").AwaitReady()

	w := world.New(t)
	gctest.Connect(t, w.Client).Load(w.Namespace, gctest.Chain(3)).AssertRemoves("n0", foreground, "n1", "n2")
	assert.Zero(t, gc.Terminate())
}
