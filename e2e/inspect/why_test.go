package inspect

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
)

// causeOf requires that the object has exactly one cause, of that type.
func causeOf(w *world.World, o world.Object, wanted why.CauseType) *why.Cause {
	w.T.Helper()
	report := ask[why.Report](w, 0, "why", target(o))
	require.Len(w.T, report.Causes, 1, "%+v", report.Chain)
	cause := report.Causes[0]
	require.Equal(w.T, wanted, cause.Type, cause.Summary)
	assert.NotEmpty(w.T, cause.Risk)
	return cause
}

// fix runs a cause's command as a person would: pasted into a shell.
func fix(w *world.World, cause *why.Cause) {
	w.T.Helper()
	shell := exec.CommandContext(w.T.Context(), "sh", "-c", cause.Objects[0].Fix)
	shell.Env = []string{
		"KUBECONFIG=" + world.Plane.Kubeconfig, "HOME=" + w.T.TempDir(),
		"PATH=" + filepath.Dir(world.Program(w.T, "kubectl")) + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
	output, err := shell.CombinedOutput()
	require.NoError(w.T, err, "%s\n%s", shell, output)
}

func TestWhyFollowsBlockersToAFinalizerAndItsManager(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	top := w.Create(world.ConfigMap, "top")
	middle := w.Create(world.ConfigMap, "middle", top.Blocking())
	leaf := w.Create(world.Secret, "leaf", middle.Blocking())
	_, err := w.API(leaf).Patch(t.Context(), "leaf", types.MergePatchType,
		[]byte(`{"metadata": {"finalizers": ["`+world.Hold+`"]}}`), metav1.PatchOptions{FieldManager: "backup-operator"})
	require.NoError(t, err)
	for _, o := range []world.Object{top, middle} {
		w.Delete(o, metav1.DeletePropagationForeground)
	}
	w.Delete(leaf, metav1.DeletePropagationBackground)

	cause := causeOf(w, top, why.Finalizer)
	assert.Equal(t, "The finalizer example.com/hold has not been removed (its field manager is backup-operator)", cause.Summary)
	assert.Equal(t, leaf.GetUID(), cause.Objects[0].UID)
	assert.Equal(t, top.GetUID(), cause.Delays[0].UID)

	fix(w, cause)
	assert.Nil(t, w.Get(leaf))
}

func TestWhyTellsAGracePeriodFromADeadNode(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ready   string
		cause   why.CauseType
		summary string
	}{
		"ready":     {"True", why.GracePeriod, "still running"},
		"not ready": {"Unknown", why.DeadNode, "is not ready"},
		"removed":   {"", why.DeadNode, "does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New(t)
			if c.ready != "" {
				w.Create(kind("", "nodes", "Node", true, `"status": {"conditions": [{"type": "Ready", "status": "`+c.ready+`"}]}`), "node")
			}
			pod := w.Create(kind("", "pods", "Pod", false,
				`"spec": {"nodeName": "`+w.Namespace+`-node", "terminationGracePeriodSeconds": 3600, "containers": [{"name": "c", "image": "none"}]}`), "pod")
			w.Delete(pod, metav1.DeletePropagationBackground)

			cause := causeOf(w, pod, c.cause)
			assert.Contains(t, cause.Summary, c.summary)
			fix(w, cause)
			assert.Nil(t, w.Get(pod))
		})
	}
}

func TestWhyNamesTheLivingOwnerAtTheTop(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	top := w.Create(world.ClusterRole, "top")
	leaf := w.Create(world.Secret, "leaf", w.Create(world.ConfigMap, "middle", top.Ref()).Ref())

	assert.Equal(t, top.GetUID(), causeOf(w, leaf, why.LivingOwner).Objects[0].UID)
}

func TestWhyFollowsATerminatingOwnerOutOfTheNamespace(t *testing.T) {
	t.Parallel()
	w, elsewhere := world.New(t), world.New(t)
	owner, held := namespaceOf(elsewhere), elsewhere.Held(world.ConfigMap, "held", []string{world.Hold})
	dependent := w.Create(world.ConfigMap, "dependent", owner.Ref())
	w.Delete(held, metav1.DeletePropagationBackground)
	w.Delete(owner, metav1.DeletePropagationBackground)

	assert.Equal(t, held.GetUID(), causeOf(w, dependent, why.Finalizer).Objects[0].UID)
	assert.Empty(t, ask[why.Report](w, 0, "why").Causes, "nothing is stuck in the namespace itself")
}

func TestWhyNamesAnUnresolvableOwner(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	o := w.Create(world.ConfigMap, "left", metav1.OwnerReference{APIVersion: "uninstalled.example.com/v1", Kind: "Gadget", Name: "g", UID: "1"})

	assert.Contains(t, causeOf(w, o, why.UnresolvableOwner).Summary, "Gadget.uninstalled.example.com")
}

func TestWhyNoticesThatNoCollectorActsAndWritesNothing(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	dangling := w.Create(world.ConfigMap, "dangling", gone(w, "gone"))
	orphaning, finished := w.Create(world.ConfigMap, "orphaning"), w.Create(world.ConfigMap, "finished")
	unfreed := w.Create(world.ConfigMap, "unfreed", orphaning.Ref())
	w.Delete(orphaning, metav1.DeletePropagationOrphan)
	w.Delete(finished, metav1.DeletePropagationForeground)

	report := ask[why.Report](w, 0, "why")
	require.Len(t, report.Causes, 1)
	assert.Equal(t, why.NoCollector, report.Causes[0].Type)
	assert.Len(t, report.Causes[0].Objects, 3)

	w.AssertAlive(dangling)
	assert.Equal(t, unfreed.GetResourceVersion(), w.Get(unfreed).GetResourceVersion())
	assert.NotNil(t, w.Get(finished))
}

func TestWhyDoesNotTakeAFailedDryRunForASuccess(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	dangling := w.Create(world.ConfigMap, "dangling", gone(w, "gone"))
	proxy, dryRun := world.NewProxy(t, world.Plane.Config), world.Any(world.Delete)

	resume := proxy.Stall(dryRun)
	gc := world.StartGC(t, proxy.Kubeconfig, "why", target(dangling), "-n", w.Namespace)
	w.Await("the dry run is sent", func() bool { return proxy.Count(dryRun) > 0 })
	assert.NotZero(t, gc.Terminate())
	assert.Empty(t, gc.Stdout.String())
	resume()

	proxy.Inject(dryRun, world.Refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError))
	assert.Contains(t, askAs[why.Report](w, proxy.Kubeconfig, 0, "why", target(dangling)).Causes[0].Advice, "A dry run of the write failed")
}

func TestWhyNamesTheGuards(t *testing.T) {
	t.Parallel()
	t.Run("protection", func(t *testing.T) {
		w := world.New(t)
		owner := w.Create(world.ConfigMap, "owner")
		w.CreateWith(world.Secret, metav1.ObjectMeta{
			Name: "key", Annotations: map[string]string{annotations.Protect: "true"}, OwnerReferences: []metav1.OwnerReference{owner.Blocking()},
		})
		w.Delete(owner, metav1.DeletePropagationForeground)
		fix(w, causeOf(w, owner, why.Protected))
		causeOf(w, owner, why.NoCollector)
	})
	t.Run("suspension", func(t *testing.T) {
		w := world.New(t)
		lease := record(w, "hold", annotations.Suspension{Reason: "a restore"})
		fix(w, causeOf(w, w.Create(world.ConfigMap, "left", gone(w, "gone")), why.Suspended))
		assert.Nil(t, w.Get(lease))
	})
	t.Run("breaker", func(t *testing.T) {
		w := world.New(t)
		lease, held := record(w, "hold", annotations.Suspension{Breaker: true}), w.Create(world.ConfigMap, "held", gone(w, "owner"))
		restored := w.Create(world.ConfigMap, "owner")
		fix(w, causeOf(w, held, why.Breaker))
		w.AwaitOwners(held, restored)
		assert.Nil(t, w.Get(lease))
	})
}

func TestWhyNamesTheObjectsThatHoldANamespace(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	held, untouched := w.Held(world.ConfigMap, "held", []string{world.Hold}), w.Create(world.Secret, "untouched")
	namespace := namespaceOf(w)
	w.Edit(namespace, func(u *unstructured.Unstructured) { u.SetFinalizers([]string{"example.com/billing"}) })
	w.Delete(held, metav1.DeletePropagationBackground)
	w.Delete(namespace, metav1.DeletePropagationBackground)

	holders := map[string]why.CauseType{}
	for _, cause := range ask[why.Report](w, 0, "why", "ns/"+w.Namespace).Causes {
		holders[cause.Objects[0].Name] = cause.Type
	}
	assert.Equal(t, map[string]why.CauseType{held.GetName(): why.Finalizer, untouched.GetName(): why.NoCollector, w.Namespace: why.Finalizer}, holders)
}
