package operations

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

func protect(w *world.World, name string, owners ...metav1.OwnerReference) world.Object {
	w.T.Helper()
	return w.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: name, OwnerReferences: owners, Annotations: map[string]string{annotations.Protect: "true"}})
}

func unprotect(w *world.World, objects ...world.Object) {
	w.T.Helper()
	for _, o := range objects {
		w.Edit(o, func(u *unstructured.Unstructured) { u.SetAnnotations(nil) })
	}
}

// ask runs a command as the administrator. Exit code 1 is an answer too.
func ask(w *world.World, args ...string) string {
	w.T.Helper()
	stdout, stderr, code := world.RunGC(w.T, world.Plane.Kubeconfig, args...)
	require.Contains(w.T, []int{0, 1}, code, stderr)
	return stdout
}

func TestProtection(t *testing.T) {
	in := install(t, ".")
	gc := in.start().awaitLead()
	gone, waiting := in.Create(world.ConfigMap, "gone"), in.Create(world.ConfigMap, "waiting")
	left, blocker := protect(in.World, "left", gone.Blocking()), protect(in.World, "blocker", waiting.Blocking())
	below := in.Create(world.Secret, "below", left.Blocking())
	sibling := in.Create(world.Secret, "sibling", waiting.Blocking())
	assert.Contains(t, ask(in.World, "plan", "-n", in.Namespace, "configmap/gone"), "protected")

	in.Delete(gone, background)
	in.Delete(waiting, foreground)
	in.AwaitGone(gone, sibling)
	for _, o := range []world.Object{left, blocker} {
		assert.Contains(t, in.AwaitEvent(o, "Protected").Message, annotations.Protect)
	}
	in.AssertAlive(left, blocker, below)
	in.AwaitTerminating(waiting)
	assert.Contains(t, ask(in.World, "why", "-n", in.Namespace, "configmap/waiting"), annotations.Protect)
	gc.awaitMetric(`cascadegc_stuck_objects{hold="protected"}`, 3) // and the owner that waits for one of them

	unprotect(in.World, left, blocker)
	in.AwaitGone(left, below, blocker, waiting)
}

// restore creates objects as a backup has them: their owner's UID is from another life.
func restore(w *world.World, owner string, count int) (objects []world.Object) {
	w.T.Helper()
	ref := metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: owner, UID: uuid.NewUUID()}
	for i := range count {
		objects = append(objects, w.Create(world.Secret, fmt.Sprint(owner, "-", i), ref))
	}
	return objects
}

var lease = world.Kind{GroupVersionResource: schema.GroupVersionResource{Group: leases, Version: "v1", Resource: "leases"}, Kind: "Lease"}

func awaitBreaker(w *world.World, namespace string) (record world.Object) {
	w.T.Helper()
	w.Await("the breaker is recorded in "+namespace, func() bool {
		found, err := w.Client.Resource(lease.GroupVersionResource).Namespace(namespace).Get(w.T.Context(), annotations.BreakerRecord, metav1.GetOptions{})
		record = world.Object{Unstructured: found, Of: lease}
		return err == nil
	})
	return record
}

func TestBreakerSavesARestore(t *testing.T) {
	in := install(t, ".")
	gc := in.start().awaitLead()
	owner := in.Create(world.ConfigMap, "restored")
	restored := restore(in.World, owner.GetName(), 110)

	in.AwaitEvent(awaitBreaker(in.World, metav1.NamespaceSystem), "BreakerTripped")
	gc.awaitMetric("cascadegc_breaker_tripped", 1)
	collectOne(in.World, "ordinary")
	assert.Zero(t, gc.Terminate())

	// Without the limit there is no first minute of doubt, so only the record keeps them.
	gc = in.start("--max-dangling=0").awaitLead()
	for _, o := range restored {
		gc.AwaitLog("msg=keep", string(o.GetUID()), "the breaker is tripped")
	}
	collectOne(in.World, "after-restart")
	in.AssertAlive(restored...)
	gc.awaitMetric(`cascadegc_stuck_objects{hold="breaker"}`, float64(len(restored)))

	ask(in.World, "repair", "--all-namespaces", "--yes")
	gc.awaitMetric("cascadegc_breaker_tripped", 0)
	collectOne(in.World, "after-repair")
	for _, o := range restored {
		in.AwaitOwners(o, owner)
	}
}

func TestResumeEndsTheBreakersHoldOneNamespaceAtATime(t *testing.T) {
	in, other := install(t, "."), world.New(t)
	gc := in.start("--max-dangling=2").awaitLead()
	garbage, wanted := restore(in.World, "lost", 3), restore(other, "lost", 3)
	awaitBreaker(in.World, metav1.NamespaceSystem)
	for _, o := range slices.Concat(garbage, wanted) {
		gc.AwaitLog("msg=keep", string(o.GetUID()), "the breaker is tripped")
	}
	assert.Contains(t, ask(in.World, "why", "-n", in.Namespace), "gc resume --breaker -n "+in.Namespace)

	tenant, answer := tenantOf(in.World), ""
	in.Await("the collector's notice tells the tenant of the breaker", func() bool {
		answer, _, _ = world.RunGC(t, tenant, "why", "-n", in.Namespace)
		return strings.Contains(answer, "gc resume --breaker")
	})
	assert.NotContains(t, answer, "gc run")

	ask(in.World, "resume", "--breaker", "-n", in.Namespace)
	in.AwaitGone(garbage...)
	collectOne(other, "after-release")
	other.AssertAlive(wanted...)

	ask(in.World, "resume")
	other.AwaitGone(wanted...)
	gc.awaitMetric("cascadegc_breaker_tripped", 0)
}

// tenantOf returns the kubeconfig of a user who may read the namespace, and nothing else.
func tenantOf(w *world.World) string {
	kubectl(w.T, "create", "role", "tenant", "-n", w.Namespace, "--verb=get,list", "--resource=secrets,configmaps,leases")
	kubectl(w.T, "create", "rolebinding", "tenant", "-n", w.Namespace, "--role=tenant", "--user=tenant")
	user, err := world.Plane.Env.AddUser(envtest.User{Name: "tenant"}, world.Plane.Config)
	require.NoError(w.T, err)
	kubeconfig := world.WriteKubeconfig(w.T, user.Config())
	w.Await("the role takes effect", func() bool {
		return world.StartGC(w.T, kubeconfig, "tree", "-n", w.Namespace).Wait() == 0
	})
	return kubeconfig
}

func TestASuspensionOutlivesItsNamespaceUnderTheStockController(t *testing.T) {
	stock := exec.CommandContext(t.Context(), world.Program(t, "kube-controller-manager"), "--kubeconfig="+world.Plane.Kubeconfig,
		"--controllers=namespace-controller", "--leader-elect=false", "--secure-port=0")
	require.NoError(t, stock.Start())
	t.Cleanup(func() { _ = stock.Wait() }) // the end of the test has killed it
	in, w := install(t, "."), world.New(t)
	gc := in.start("--max-dangling=0", "--restore-hold=0").awaitLead()
	assert.Contains(t, ask(w, "suspend", "namespace/"+w.Namespace, "--timeout=2m"), "has confirmed")

	kubectl(t, "delete", "namespace", w.Namespace)
	w.CreateWith(world.Namespace, metav1.ObjectMeta{Name: w.Namespace})
	restored := restore(w, "owner", 1)[0]
	gc.AwaitLog("msg=keep", string(restored.GetUID()), "suspended")
	w.AssertAlive(restored)
	assert.Contains(t, ask(w, "why", "-n", w.Namespace), "gc resume namespace/"+w.Namespace)

	ask(w, "resume", "namespace/"+w.Namespace)
	w.AwaitGone(restored)
}

func TestObserve(t *testing.T) {
	in := install(t, "overlays/observe")
	in.Await("the account may not delete", func() bool { return !in.may(in.Namespace, "delete", "", "configmaps") })
	proxy, journal := world.NewProxy(t, in.account), t.TempDir()
	gc := in.startVia(proxy.Config, "--journal", journal)

	f := plant(in.World)
	f.fell()
	for _, tree := range f.trees {
		step := "would delete"
		if tree.policy == orphan {
			step = "would drop references"
		}
		for _, child := range tree.children {
			gc.AwaitLog(step, string(child.GetUID()))
		}
	}
	assert.Positive(t, gc.metrics()[`cascadegc_steps_total{action="delete",policy="Background",result="observed"}`])
	assert.Zero(t, gc.Terminate())
	assert.Empty(t, proxy.Requests(world.Writes()))

	files, err := filepath.Glob(filepath.Join(journal, "*"))
	require.NoError(t, err)
	var entries strings.Builder
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		entries.Write(data)
	}
	assert.Contains(t, entries.String(), string(f.trees[0].children[0].GetUID()))

	// What it foresaw is what a collector then does.
	world.StartGC(t, world.Plane.Kubeconfig, "run", "-n", in.Namespace)
	f.awaitOutcome()
}
