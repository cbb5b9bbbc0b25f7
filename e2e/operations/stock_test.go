package operations

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

func TestWithTheStockCollector(t *testing.T) {
	stock := startStock(t)
	t.Run("the admission policy refuses it", func(t *testing.T) { testAdmissionPolicy(t, stock) })
	t.Run("ours runs beside it", testBesideStock)
}

// startStock returns the log of a kube-controller-manager that is collecting, and has no port.
func startStock(t *testing.T) *world.Output {
	log := &world.Output{}
	cmd := exec.CommandContext(t.Context(), world.Program(t, "kube-controller-manager"), "--kubeconfig="+world.Plane.Kubeconfig,
		"--controllers=garbage-collector-controller", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500")
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	collectOne(world.New(t), "by-stock")
	return log
}

func testAdmissionPolicy(t *testing.T, stock *world.Output) {
	w, policy := world.New(t), filepath.Join(deploy, "protection")
	kubectl(t, "apply", "-k", policy)
	t.Cleanup(func() { kubectl(t, "delete", "-k", policy) })
	owner := w.Create(world.ConfigMap, "owner")
	precious, plain := protect(w, "precious", owner.Ref()), w.Create(world.ConfigMap, "plain", owner.Ref())
	waived := w.CreateWith(world.ConfigMap, metav1.ObjectMeta{
		Name: "waived", OwnerReferences: []metav1.OwnerReference{owner.Ref()}, Annotations: map[string]string{annotations.Protect: "false"},
	})
	w.Await("the policy refuses even an administrator", func() bool {
		return apierrors.IsForbidden(w.API(precious).Delete(t.Context(), precious.GetName(), metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
	})

	w.Delete(owner, background)
	w.AwaitGone(plain, waived)
	w.Await("stock is refused", func() bool { return stock.Has("precious", "it is protected by the annotation") })
	assert.ErrorContains(t, w.API(precious).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}), annotations.Protect)
	w.AssertAlive(precious)
	unprotect(w, precious)
	w.AwaitGone(precious)

	pod := w.Create(world.BoundPod, "terminating")
	w.Delete(pod, background)
	w.Edit(pod, func(u *unstructured.Unstructured) { u.SetAnnotations(map[string]string{annotations.Protect: "true"}) })
	assert.NoError(t, w.API(pod).Delete(t.Context(), pod.GetName(), *metav1.NewDeleteOptions(0)), "a kubelet can finish a Pod")
}

func testBesideStock(t *testing.T) {
	in := install(t, "overlays/beside-stock")
	in.Await("the account may not finish namespaces", func() bool { return !in.may("", "update", "", "namespaces/finalize") })
	gc := in.start().awaitLead()
	for _, w := range []*world.World{in.World, world.New(t), world.New(t)} {
		f := plant(w)
		f.fell()
		f.awaitOutcome()
	}
	gc.awaitMetric("cascadegc_queue_depth", 0)
	for series, value := range gc.metrics() {
		if strings.Contains(series, `result="error"`) {
			assert.Zero(t, value, "losing a race is no error: %s", series)
		}
	}
	assert.Zero(t, gc.Terminate())
}
