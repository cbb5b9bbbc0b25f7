package managed

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

const chart = deploy + "/chart"

func tryHelm(t *testing.T, args ...string) (output string, _ error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), world.Program(t, "helm"), append([]string{"--namespace", system}, args...)...)
	cmd.Env = []string{"KUBECONFIG=" + world.Plane.Kubeconfig, "HOME=" + t.TempDir()}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func helm(t *testing.T, args ...string) string {
	t.Helper()
	out, err := tryHelm(t, args...)
	require.NoError(t, err, "helm %s\n%s", strings.Join(args, " "), out)
	return out
}

func testHelm(c *cluster) {
	world.Program(c.T, "helm")
	releases, err := filepath.Glob("../compat/testdata/*/deploy.yaml")
	require.NoError(c.T, err)
	require.NotEmpty(c.T, releases)
	c.T.Cleanup(c.removePolicies)
	for _, manifests := range releases {
		c.another().takeOverAndUninstall(manifests)
	}
	c.another().installAgainAndNarrow()
}

func (c *cluster) takeOverAndUninstall(manifests string) {
	kubectl(c.T, "apply", "-f", manifests)
	uids := func() string { return kubectl(c.T, "get", "-f", manifests, "-o", "jsonpath={.items[*].metadata.uid}") }
	before := uids()
	suspended := c.another()
	record := c.record("kube-system", encode(c.T, annotations.Suspension{Namespace: suspended.Namespace}))

	takeOver := []string{"install", "cascadegc", chart, "--take-ownership", "--set", "mode=managed"}
	if !strings.HasPrefix(helm(c.T, "version", "--short"), "v3.") {
		takeOver = append(takeOver, "--server-side=false")
	}
	helm(c.T, takeOver...)
	assert.Equal(c.T, before, uids(), "no object is replaced")
	c.setReady(corev1.ConditionTrue)
	c.awaitFence(true)
	c.awaitGuards()
	gc := c.startCollector()
	held := suspended.garbage("held")
	c.AwaitGone(c.garbage("collected"))
	gc.Kill()

	helm(c.T, "upgrade", "cascadegc", chart, "--set", "mode=managed,fence.whenDown=wait,trash.enabled=true,crossNamespaceOwners=true")
	c.assertLabels("while-installed cluster")
	owner := c.Create(world.Secret, "owner")
	precious, pending := c.protected("precious", owner.Ref()), c.Create(world.ConfigMap, "pending", owner.Ref())
	c.Delete(owner, background)
	c.awaitRefused(pending, "fence")

	helm(c.T, "uninstall", "cascadegc")
	c.AwaitGone(pending)
	c.awaitRefused(precious, "guard-protected")
	c.awaitRefused(held, "guard-holds")
	c.AssertAlive(precious, held)
	c.awaitOnlyKept("persistentvolumeclaim/cascadegc")

	c.Delete(record, background)
	// The controller that removes this finalizer does not run here.
	kubectl(c.T, "patch", "-n", system, "pvc/cascadegc", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	c.removePolicies()
	kubectl(c.T, "delete", "namespace", system)
}

// Every binding but the anchor's has gone by now, so the fence rises only if the anchor was kept.
func (c *cluster) installAgainAndNarrow() {
	helm(c.T, "install", "cascadegc", chart, "--create-namespace", "--set", "mode=managed")
	c.setReady(corev1.ConditionTrue)
	c.awaitFence(true)

	helm(c.T, "upgrade", "cascadegc", chart, "--set", "mode=beside-stock,scope.namespaces={"+c.Namespace+"}")
	c.awaitFence(false)
	rights := func(namespace string) string {
		return kubectl(c.T, "auth", "can-i", "--list", "-n", namespace, "--as", "system:serviceaccount:"+system+":cascadegc")
	}
	c.Await("the account has rights only in its scope", func() bool {
		return strings.Contains(rights(c.Namespace), "*.*") && !strings.Contains(rights("default"), "*.*")
	})
	// With stock fenced by hand, only the narrowed collector can collect.
	kubectl(c.T, "apply", "-k", deploy+"/fence")
	c.awaitFence(true)
	gc := c.startCollector()
	c.AwaitGone(c.garbage("in-scope"))
	assert.Zero(c.T, gc.Terminate())
	assert.Empty(c.T, gc.Stderr.Lines("level=WARN"))
	kubectl(c.T, "delete", "-k", deploy+"/fence")

	helm(c.T, "uninstall", "cascadegc")
	c.awaitOnlyKept()
}

// awaitOnlyKept waits until nothing of ours is left but the guards' policies, the anchor and these objects.
func (c *cluster) awaitOnlyKept(kept ...string) {
	c.T.Helper()
	const kinds = "deployments,replicasets,pods,services,serviceaccounts,poddisruptionbudgets,persistentvolumeclaims," +
		"roles,rolebindings,clusterroles,clusterrolebindings,flowschemas,validatingadmissionpolicies,validatingadmissionpolicybindings"
	var left []string
	defer func() { assert.Equal(c.T, kept, left) }() // names them if the wait fails
	c.Await("the uninstall is complete", func() bool {
		left = nil
		for name := range strings.FieldsSeq(kubectl(c.T, "get", kinds, "-A", "-o", "name")) {
			if strings.Contains(name, "/cascadegc") && !strings.Contains(name, "-guard-") && !strings.Contains(name, "-anchor-") {
				left = append(left, name)
			}
		}
		return slices.Equal(left, kept)
	})
}
