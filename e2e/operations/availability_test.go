package operations

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// shortLease spares the tests some waiting. Package election tests the times themselves, on a fake clock.
const shortLease = "--leader-elect-lease-duration=10s"

func TestLeaderKilledInMidCascade(t *testing.T) {
	in := install(t, "overlays/instead-of-stock")
	leadersWay, standbysWay := world.NewProxy(t, in.account), world.NewProxy(t, in.account)
	leader := in.startVia(leadersWay.Config, shortLease).awaitLead()
	standby := in.startVia(standbysWay.Config)

	f := plant(in.World)
	f.fellHalfway(leadersWay)
	leader.awaitMetric("cascadegc_leader", 1)
	standby.awaitMetric("cascadegc_leader", 0)
	assert.Empty(t, standbysWay.Requests(world.Writes()))
	assert.Greater(t, standby.metrics()["cascadegc_graph_objects"], 0.0, "the standby's graph is warm")

	leader.Kill()
	standby.awaitLead()
	f.awaitOutcome()
	assert.False(t, standby.Stderr.Has("nobody saw that deletion"), "the standby saw the deletions, so the breaker has nothing to count")

	assert.Zero(t, standby.Terminate())
	lease, err := admin().CoordinationV1().Leases(system).Get(t.Context(), "cascadegc", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Empty(t, *lease.Spec.HolderIdentity, "a clean stop gives the Lease up")
}

func TestAPIServerRestartedInMidCascade(t *testing.T) {
	in := install(t, ".")
	proxy := world.NewProxy(t, in.account)
	gc := in.startVia(proxy.Config, shortLease).awaitLead()
	f := plant(in.World)
	resume := f.fellHalfway(proxy)

	// envtest would make new keys, which no kubeconfig or token outlives.
	server := world.Plane.Env.ControlPlane.GetAPIServer()
	keys, err := os.MkdirTemp(planeFolder(), "keys")
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(keys, os.DirFS(server.CertDir)))
	require.NoError(t, server.Stop())
	server.CertDir = keys
	func() {
		defer func() { require.NoError(t, server.Start()) }() // the other tests need it, whatever happens here
		resume()
		gc.AwaitLog("lost the Lease")
		assert.Equal(t, "ok\n", gc.page("/healthz"))
	}()

	f.awaitOutcome()
	collectOne(in.World, "afterwards")
	assert.Zero(t, gc.Terminate())
}
