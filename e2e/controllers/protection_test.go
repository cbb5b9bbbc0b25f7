package controllers_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

var (
	protection = map[string]string{annotations.Protect: "true"}

	workload      = `"spec": {"selector": {"matchLabels": {"app": "a"}}, ` + template("Always") + `}`
	statefulSet   = kind("apps", "statefulsets", "StatefulSet", workload)
	daemonSet     = kind("apps", "daemonsets", "DaemonSet", workload)
	revision      = kind("apps", "controllerrevisions", "ControllerRevision", "")
	service       = kind("", "services", "Service", `"spec": {"clusterIP": "None"}`)
	endpoints     = kind("", "endpoints", "Endpoints", `"subsets": [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]`)
	endpointSlice = kind("discovery.k8s.io", "endpointslices", "EndpointSlice", "")
)

func TestProtectionUnderRealControllers(t *testing.T) {
	installPolicy(t)
	world.StartControllers(t, "deployment,replicaset,statefulset,daemonset,endpointslicemirroring", "--use-service-account-credentials")
	for name, test := range map[string]func(*tree){
		"a Deployment prunes its old ReplicaSets": testPruning,
		"a ReplicaSet protected by hand stays":    testByHand,
		"a template does not stop scaling":        testTemplate,
		"a Pod can be taken off its node":         testNodeAccounts,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&tree{World: world.New(t)})
		})
	}
	for owner, copied := range map[world.Kind]world.Kind{deployment: replicaSet, statefulSet: revision, daemonSet: revision, endpoints: endpointSlice} {
		t.Run("a copy from a "+owner.Kind+" protects nothing", func(t *testing.T) {
			t.Parallel()
			testCopy(&tree{World: world.New(t)}, owner, copied)
		})
	}
}

func installPolicy(t *testing.T) {
	kubectl := func(verb string) {
		cmd := exec.Command(world.Program(t, "kubectl"), "--kubeconfig", world.Plane.Kubeconfig, verb, "-k", "../../deploy/protection")
		cmd.Env = []string{"HOME=" + t.TempDir()}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	kubectl("apply")
	t.Cleanup(func() { kubectl("delete") })
	tr := &tree{World: world.New(t)}
	probe := tr.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: "probe", Annotations: protection})
	tr.Await("the policy is in force", func() bool { return tr.refuses("", probe) })
}

// refuses tries a DELETE as a dry run, as that user with every right or else as the administrator.
func (tr *tree) refuses(user string, o world.Object, groups ...string) bool {
	tr.T.Helper()
	config := rest.CopyConfig(world.Plane.Config)
	if user != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: append(groups, "system:masters")}
	}
	err := dynamic.NewForConfigOrDie(config).Resource(o.Of.GroupVersionResource).Namespace(o.GetNamespace()).
		Delete(tr.T.Context(), o.GetName(), metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "it is protected") {
		return true
	}
	require.NoError(tr.T, err)
	return false
}

func (tr *tree) patch(o world.Object, format string, args ...any) {
	tr.T.Helper()
	_, err := tr.API(o).Patch(tr.T.Context(), o.GetName(), types.MergePatchType, fmt.Appendf(nil, format, args...), metav1.PatchOptions{})
	require.NoError(tr.T, err)
}

// awaitAnnotated returns the only object of the kind, once it has the annotation.
func (tr *tree) awaitAnnotated(k world.Kind) world.Object {
	tr.T.Helper()
	var found []world.Object
	tr.Await("one "+k.Kind+" is left, with the annotation", func() bool {
		found = tr.list(k)
		return len(found) == 1 && found[0].GetAnnotations()[annotations.Protect] == "true"
	})
	return found[0]
}

func account(name string) string { return "system:serviceaccount:kube-system:" + name }

func testCopy(tr *tree, ownerKind, copiedKind world.Kind) {
	tr.Create(service, "root") // Endpoints are mirrored only for a Service
	owner := tr.CreateWith(ownerKind, metav1.ObjectMeta{Name: "root", Annotations: protection})
	copied := tr.awaitAnnotated(copiedKind)
	assert.True(tr.T, tr.refuses("", owner))
	assert.False(tr.T, tr.refuses("", copied))

	tr.Collect(world.Plane.Config, collector.Options{})
	tr.patch(owner, `{"metadata": {"annotations": {%q: null}}}`, annotations.Protect)
	tr.assertPlans(owner, copied, true)
	tr.Delete(owner, metav1.DeletePropagationBackground)
	tr.AwaitGone(copied)
}

// assertPlans checks whether the owner's plan deletes the dependent, in the cluster and in a snapshot.
func (tr *tree) assertPlans(owner, dependent world.Object, deleted bool) {
	gc := func(args ...string) []byte {
		stdout, stderr, code := world.RunGC(tr.T, world.Plane.Kubeconfig, append(args, "-n", tr.Namespace)...)
		require.Zero(tr.T, code, stderr)
		return []byte(stdout)
	}
	snapshot := filepath.Join(tr.T.TempDir(), "snapshot")
	require.NoError(tr.T, os.WriteFile(snapshot, gc("snapshot"), 0o600))
	for _, source := range [][]string{nil, {"-f", snapshot}} {
		type item struct{ UID types.UID }
		var plan struct{ Deleted []item }
		require.NoError(tr.T, json.Unmarshal(gc(append(source, "plan", owner.Of.Resource+"/root", "-o", "json")...), &plan))
		assert.Equal(tr.T, deleted, slices.Contains(plan.Deleted, item{dependent.GetUID()}), source)
	}
}

func testPruning(tr *tree) {
	root := tr.CreateWith(deployment, metav1.ObjectMeta{Name: "root", Annotations: protection})
	old := tr.awaitAnnotated(replicaSet)
	tr.patch(root, `{"spec": {"replicas": 0, "revisionHistoryLimit": 0, "template": {"metadata": {"labels": {"release": "2"}}}}}`)
	tr.AwaitGone(old)
}

func testByHand(tr *tree) {
	tr = grow(tr.World, deployment, replicaSet)
	tr.patch(tr.middle, `{"metadata": {"annotations": {%q: "true"}}}`, annotations.Protect)
	for _, user := range []string{"", account("generic-garbage-collector"), account("deployment-controller")} {
		assert.True(tr.T, tr.refuses(user, tr.middle), user)
	}

	c := tr.Collect(world.Plane.Config, collector.Options{})
	tr.assertPlans(tr.root, tr.middle, false)
	tr.Delete(tr.root, metav1.DeletePropagationBackground)
	tr.AwaitEvent(tr.middle, "Protected")
	c.AwaitSettled()
	tr.AssertAlive(append(tr.pods, tr.middle)...)
}

func testTemplate(tr *tree) {
	set := tr.Create(kind("apps", "replicasets", "ReplicaSet",
		strings.Replace(workload, `"metadata": {`, fmt.Sprintf(`"metadata": {"annotations": {%q: "true"}, `, annotations.Protect), 1)), "root")
	made := tr.awaitAnnotated(pod)
	for _, user := range []string{"", account("generic-garbage-collector"), account("namespace-controller"), "system:kube-controller-manager"} {
		assert.True(tr.T, tr.refuses(user, made), user)
	}
	tr.patch(set, `{"spec": {"replicas": 0}}`)
	tr.AwaitGone(made)
}

func testNodeAccounts(tr *tree) {
	bound := tr.CreateWith(world.BoundPod, metav1.ObjectMeta{Name: "by-hand", Annotations: protection})
	other := tr.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: "no-pod", Annotations: protection})
	for _, user := range []string{account("node-controller"), account("pod-garbage-collector"), "system:kube-scheduler"} {
		assert.False(tr.T, tr.refuses(user, bound), user)
		assert.True(tr.T, tr.refuses(user, other), user)
	}
	assert.False(tr.T, tr.refuses("system:node:node", bound, "system:nodes"))
	assert.True(tr.T, tr.refuses(account("replicaset-controller"), bound))
}
