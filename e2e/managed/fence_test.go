package managed

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

func testInstallAndCrash(c *cluster) {
	c.install("overlays/managed")
	c.assertLabels("while-available cluster")
	c.setReady(corev1.ConditionFalse)
	c.awaitGuards()
	c.AwaitGone(c.garbage("before-the-collector-is-up"))

	c.setReady(corev1.ConditionTrue)
	c.awaitFence(true)
	c.assertOthersPass()
	doomed := c.another()
	content, namespace := doomed.Create(world.ConfigMap, "content"), doomed.namespace()
	c.Delete(namespace, background)
	waiting, orphaning := c.Create(world.Secret, "waiting"), c.Create(world.Secret, "orphaning")
	blocker := c.Create(world.ConfigMap, "blocker", waiting.Blocking())
	freed := c.Create(world.ConfigMap, "freed", orphaning.Ref())
	c.Delete(waiting, foreground)
	c.Delete(orphaning, orphan)
	c.awaitRefused(blocker, "fence")
	c.awaitRefused(freed, "fence")
	c.Await("stock is refused the namespace", func() bool { return c.stock.Has(doomed.Namespace+" failed", "cascadegc-fence") })
	c.AssertAlive(blocker, freed, content)

	gc := c.startCollector()
	c.AwaitGone(waiting, blocker, orphaning, namespace)
	c.AwaitOwners(freed)

	suspended, expired := c.another(), c.another()
	c.gc("suspend", "namespace/"+suspended.Namespace, "--timeout=0")
	c.gc("suspend", "namespace/"+expired.Namespace, "--timeout=0", "--for=1s")
	c.Await("the collector has marked both records as expired", func() bool {
		marked := kubectl(c.T, "get", "leases", "-A", "-o", "name", "-l", annotations.SuspensionKey+"=expired")
		return strings.Count(marked, expired.Namespace) == 2
	})
	gc.Kill()
	owner := c.Create(world.Secret, "owner")
	precious := c.protected("precious", owner.Ref())
	c.Delete(owner, background)
	held, free := suspended.garbage("held"), c.garbage("free")
	c.awaitRefused(free, "fence")

	c.setReady(corev1.ConditionFalse)
	c.AwaitGone(free, expired.garbage("no-longer-held"))
	c.awaitRefused(held, "guard-holds")
	c.awaitRefused(precious, "guard-protected")
	c.AssertAlive(held, precious)
	c.gc("resume", "namespace/"+suspended.Namespace, "namespace/"+expired.Namespace, "--breaker=false")
	kubectl(c.T, "annotate", "-n", c.Namespace, "configmap/precious", annotations.Protect+"-")
	c.AwaitGone(held, precious)
}

func (c *cluster) assertLabels(modeAndScope string) {
	c.T.Helper()
	assert.Equal(c.T, modeAndScope, kubectl(c.T, "get", "validatingadmissionpolicybinding/cascadegc-fence", "-o",
		`jsonpath={.metadata.labels.cascadegc\.io/fence-mode} {.metadata.labels.cascadegc\.io/fence-scope}`))
}

func (c *cluster) assertOthersPass() {
	t, ctx := c.T, c.T.Context()
	pods := func() int { return strings.Count(kubectl(t, "get", "pods", "-n", c.Namespace, "-o", "name"), "pod/") }
	kubectl(t, "create", "deployment", "web", "-n", c.Namespace, "--image=none", "--replicas=2")
	c.Await("the controllers have made the Pods", func() bool { return pods() == 2 })
	kubectl(t, "scale", "deployment/web", "-n", c.Namespace, "--replicas=0")
	c.Await("the controllers have deleted the Pods", func() bool { return pods() == 0 })

	pod := c.Create(world.BoundPod, "evicted")
	require.NoError(t, admin().CoreV1().Pods(c.Namespace).EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Name: pod.GetName()},
	}))
	c.AwaitTerminating(pod)
	kubectl(t, "create", "rolebinding", "kubelet", "-n", c.Namespace, "--clusterrole=system:node", "--group=system:nodes")
	kubelet := kubernetes.NewForConfigOrDie(as("system:node:node", "system:nodes")).CoreV1().Pods(c.Namespace)
	c.Await("the kubelet has its rights", func() bool {
		_, err := kubelet.Get(ctx, pod.GetName(), metav1.GetOptions{})
		return err == nil
	})
	failed := []byte(`{"status": {"phase": "Failed"}}`)
	_, err := kubelet.Patch(ctx, pod.GetName(), types.MergePatchType, failed, metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	require.NoError(t, kubelet.Delete(ctx, pod.GetName(), *metav1.NewDeleteOptions(0)))

	c.protected("by-hand")
	kubectl(t, "delete", "-n", c.Namespace, "configmap/by-hand")

	// The server cannot match a namespaceSelector for what a namespace that was forced away has left.
	forced := c.another()
	leftover, namespace := forced.Create(world.ConfigMap, "leftover"), forced.namespace()
	c.Delete(namespace, background)
	noFinalizers := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: forced.Namespace}}
	_, err = admin().CoreV1().Namespaces().Finalize(ctx, noFinalizers, metav1.UpdateOptions{})
	require.NoError(t, err)
	c.AwaitGone(namespace)
	c.Delete(leftover, background)
}

func testPartialFence(c *cluster) {
	outside := c.another()
	kubectl(c.T, "label", "namespace", c.Namespace, "cascadegc.io/fence=true")
	c.install("overlays/managed", "labelled-namespaces")
	c.assertLabels("while-available labelled")
	c.setReady(corev1.ConditionTrue)
	c.awaitFence(true)

	owner := c.Create(world.ClusterRole, "owner")
	fenced := c.Create(world.ConfigMap, "fenced", owner.Blocking())
	unfenced := outside.Create(world.ConfigMap, "unfenced", owner.Blocking())
	clusterScoped := c.Create(world.ClusterRole, "dependent", owner.Blocking())
	c.Delete(owner, foreground)
	c.AwaitGone(unfenced, clusterScoped)
	c.awaitRefused(fenced, "fence")
	c.AwaitTerminating(owner)
	c.AssertAlive(fenced)

	assert.True(c.T, c.refuses(stockCollector, c.namespace()))
	assert.True(c.T, c.refusesFinalize())
	assert.False(c.T, c.refuses(stockCollector, outside.namespace()))
	assert.False(c.T, outside.refusesFinalize())

	kubectl(c.T, "label", "namespace", outside.Namespace, "cascadegc.io/fence=true")
	outside.awaitFence(true)
	kubectl(c.T, "label", "namespace", c.Namespace, "cascadegc.io/fence-")
	c.AwaitGone(fenced, owner)
}

func (c *cluster) refusesFinalize() bool {
	c.T.Helper()
	namespaces := kubernetes.NewForConfigOrDie(as(namespaceController)).CoreV1().Namespaces()
	namespace, err := namespaces.Get(c.T.Context(), c.Namespace, metav1.GetOptions{})
	require.NoError(c.T, err)
	_, err = namespaces.Finalize(c.T.Context(), namespace, metav1.UpdateOptions{DryRun: dryRun})
	return c.refusal(err)
}
