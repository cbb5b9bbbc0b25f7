package operations

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestClusterWideRole(t *testing.T) {
	in := install(t, ".")
	gc := in.start("--log-level=debug").awaitLead()
	assert.Equal(t, "ok\n", gc.page("/healthz"))
	assert.Equal(t, "ok\n", gc.page("/readyz"))

	f := plant(in.World)
	f.fell()
	f.awaitOutcome()
	in.AwaitEvent(f.trees[1].root, "CascadeFinished")

	widget, _ := in.Define("v1")
	owner := in.Create(world.ClusterRole, "owner")
	custom := in.Create(widget, "custom", owner.Blocking())
	in.Delete(owner, foreground)
	in.AwaitGone(custom, owner)

	// The server lets an account change a role that it could not grant only in its references.
	owner = in.Create(world.ClusterRole, "second-owner")
	powerful := world.ClusterRole
	powerful.Body = `"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]`
	role := in.Create(powerful, "role", owner.Ref())
	in.Delete(owner, orphan)
	in.AwaitGone(owner)
	in.AwaitOwners(role)

	doomed := *in.World
	doomed.Namespace += "-doomed"
	namespace := in.Create(world.Namespace, "doomed")
	content := doomed.Create(world.Secret, "content")
	in.Delete(namespace, background)
	in.AwaitGone(content, namespace)

	gc.assertNeverForbidden()
	gc.awaitMetric("cascadegc_unreadable_kinds", 0)
	for _, verb := range []string{"create", "update", "deletecollection"} {
		assert.False(t, in.may(in.Namespace, verb, "", "pods"), verb)
	}
	assert.False(t, in.may("", "escalate", "rbac.authorization.k8s.io", "clusterroles"))
	assert.False(t, in.may(in.Namespace, "create", leases, "leases"))

	in.awaitFlowSchema("/api/v1/configmaps?limit=1", "cascadegc")
	in.awaitFlowSchema("/apis/coordination.k8s.io/v1/namespaces/"+system+"/leases/cascadegc", "cascadegc-election")
	assert.Zero(t, gc.Terminate())
}

func (in *installation) awaitFlowSchema(path, name string) {
	in.T.Helper()
	schema, err := admin().FlowcontrolV1().FlowSchemas().Get(in.T.Context(), name, metav1.GetOptions{})
	require.NoError(in.T, err)
	client, err := rest.HTTPClientFor(in.account)
	require.NoError(in.T, err)
	server, _, err := rest.DefaultServerUrlFor(in.account)
	require.NoError(in.T, err)
	in.Await(path+" matches the FlowSchema "+name, func() bool {
		response, err := client.Get("https://" + server.Host + path)
		require.NoError(in.T, err)
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK && response.Header.Get(flowcontrolv1.ResponseHeaderMatchedFlowSchemaUID) == string(schema.UID)
	})
}

func TestNamespacedRole(t *testing.T) {
	home, second, foreign := world.New(t), world.New(t), world.New(t)
	sidecar := filepath.Join(deploy, "overlays/sidecar")
	kubectl(t, "apply", "-n", home.Namespace, "-k", sidecar)
	kubectl(t, "apply", "-n", second.Namespace, "-f", filepath.Join(sidecar, "role.yaml"))
	kubectl(t, "create", "-n", second.Namespace, "rolebinding", "cascadegc", "--role=cascadegc", "--serviceaccount="+home.Namespace+":app")
	in := installed(home, home.Namespace, "app")
	in.awaitRight(second.Namespace, "list", "", "configmaps")
	require.False(t, in.may("", "list", "", "configmaps"))
	require.False(t, in.may(home.Namespace, "list", "networking.k8s.io", "ingresses"))

	gc := in.start("--namespace="+second.Namespace, "--max-dangling=1").awaitLead()
	theirs := foreign.Create(world.ConfigMap, "owner")
	untouched := foreign.Create(world.ConfigMap, "dependent", theirs.Ref())
	foreign.Delete(theirs, background)
	for _, w := range []*world.World{home, second} {
		f := plant(w)
		f.fell()
		f.awaitOutcome()
	}
	foreign.AssertAlive(untouched)
	foreign.Delete(untouched, background)
	gc.awaitMetric("cascadegc_unreadable_kinds", 0)

	held := append(restore(home, "lost", 1), restore(second, "lost", 1)...)
	records := []world.Object{awaitBreaker(home, home.Namespace), awaitBreaker(second, second.Namespace)}
	for _, record := range records {
		home.AwaitEvent(record, "BreakerTripped")
	}
	home.AssertAlive(held...)
	for _, o := range append(held, records...) { // which a later test's collector would find
		home.Delete(o, background)
	}
}

func TestALeaseThatIsForbiddenEndsTheRun(t *testing.T) {
	in := install(t, ".")
	_, stderr, code := world.RunGC(t, world.WriteKubeconfig(t, in.account), append(in.args, "--leader-elect-namespace=default")...)
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "cannot use the Lease default/cascadegc")
}
