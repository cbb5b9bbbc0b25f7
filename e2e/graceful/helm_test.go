package graceful

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

var (
	apps        = schema.GroupVersion{Group: "apps", Version: "v1"}
	deployment  = world.Kind{GroupVersionResource: apps.WithResource("deployments"), Kind: "Deployment"}
	statefulSet = world.Kind{GroupVersionResource: apps.WithResource("statefulsets"), Kind: "StatefulSet", Body: replicaSet.Body}
	replicaSet  = world.Kind{GroupVersionResource: apps.WithResource("replicasets"), Kind: "ReplicaSet", Body: `"spec": {
		"selector": {"matchLabels": {"app": "web"}},
		"template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "c", "image": "none"}]}}}`}
)

// helm starts the real Helm, and returns the function that waits for it to succeed.
func (s stage) helm(args ...string) (wait func()) {
	program := world.Program(s.T, "helm")
	cmd, output := exec.CommandContext(s.T.Context(), program, append(args, "--namespace", s.Namespace)...), &world.Output{}
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + s.kubeconfig, "HOME=" + s.T.TempDir()}, output, output
	require.NoError(s.T, cmd.Start())
	return func() { require.NoError(s.T, cmd.Wait(), "helm %q printed:\n%s", args, output) }
}

// pollingWait is the flag for Helm's polling waiter. Helm 4's default one takes an object
// that it has not seen yet for gone, and then returns early or fails.
func (s stage) pollingWait() string {
	version, err := exec.CommandContext(s.T.Context(), world.Program(s.T, "helm"), "version", "--short").Output()
	require.NoError(s.T, err)
	if bytes.HasPrefix(version, []byte("v3.")) {
		return "--wait"
	}
	return "--wait=legacy"
}

func (s stage) existing(kind world.Kind, name string) world.Object {
	found, err := s.Client.Resource(kind.GroupVersionResource).Namespace(s.Namespace).Get(s.T.Context(), name, metav1.GetOptions{})
	require.NoError(s.T, err)
	return world.Object{Unstructured: found, Of: kind}
}

// install also does the Deployment controller's work, which copies Helm's annotations to a ReplicaSet.
func (s stage) install(flags ...string) (f family) {
	s.helm(append([]string{"install", "shop", "testdata/shop"}, flags...)...)()
	f.root = s.existing(deployment, "web")
	f.child = s.CreateWith(replicaSet, metav1.ObjectMeta{
		Name: "web-1", Labels: f.root.GetLabels(), Annotations: f.root.GetAnnotations(), OwnerReferences: []metav1.OwnerReference{f.root.Blocking()},
	})
	f.pod = s.Create(world.BoundPod, "web-1-a", f.child.Blocking())
	return f
}

func TestThePlanOfAReleaseIsWhatHelmThenDoes(t *testing.T) {
	s := parallelStage(t)
	c := s.collect()
	f := s.install()
	data := s.Create(claim, "data-db-0")
	s.Create(claim, "data-db-other-0")
	s.CreateWith(world.Secret, metav1.ObjectMeta{Name: "impostor", Labels: f.root.GetLabels(), Annotations: f.root.GetAnnotations()})

	var plan struct {
		Deleted, Kept []struct{ Name, Reason string }
	}
	require.NoError(t, json.Unmarshal([]byte(s.gc("plan", "helm/shop", "-o", "json").Stdout.String()), &plan))
	var deleted []string
	for _, item := range plan.Deleted {
		deleted = append(deleted, item.Name)
	}
	assert.ElementsMatch(t, []string{"web", "web-1", "web-1-a", "db"}, deleted)
	reasons := map[string]string{
		"kept": "resource-policy: keep", "odd-policy": "resource-policy", "hook": "hook", "orders.shop.example.com": "CRD", "data-db-0": "PVC",
	}
	assert.Len(t, plan.Kept, len(reasons))
	for _, item := range plan.Kept {
		require.Contains(t, reasons, item.Name)
		assert.Contains(t, item.Reason, reasons[item.Name])
	}
	tree := s.gc("tree", "helm/shop").Stdout.String()
	assert.Contains(t, tree, "Pod/web-1-a")
	assert.NotContains(t, tree, "impostor")
	assert.Contains(t, s.gc("why", "helm/shop").Stdout.String(), "helm uninstall shop")
	assert.Contains(t, s.exits(2, "plan", "helm/shopp").Stderr.String(), "no record")

	s.helm("uninstall", "shop")()
	s.finish(f.pod)
	c.AwaitSettled()
	s.AwaitGone(f.root, f.child)
	s.AssertAlive(data, s.existing(world.ConfigMap, "kept"), s.existing(world.ConfigMap, "odd-policy"), s.existing(world.ConfigMap, "hook"))
}

func TestThePlanOfListsAndOddPoliciesIsWhatHelmThenDoes(t *testing.T) {
	s := parallelStage(t)
	s.helm("install", "lists", "testdata/lists")()
	names := func() (names []string) {
		list, err := s.Client.Resource(world.ConfigMap.GroupVersionResource).Namespace(s.Namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		for _, item := range list.Items {
			names = append(names, item.GetName())
		}
		return names
	}
	installed := names()
	var plan struct{ Deleted, Kept []struct{ Name string } }
	require.NoError(t, json.Unmarshal([]byte(s.gc("plan", "helm/lists", "-o", "json").Stdout.String()), &plan))
	var deleted, kept []string
	for _, item := range plan.Deleted {
		deleted = append(deleted, item.Name)
	}
	for _, item := range plan.Kept {
		kept = append(kept, item.Name)
	}

	s.helm("uninstall", "lists")()
	assert.ElementsMatch(t, names(), kept)
	assert.ElementsMatch(t, installed, append(deleted, kept...))
	assert.ElementsMatch(t, []string{"in-a-kept-list", "null-policy", "loud-policy"}, kept)
}

func TestHelmUninstallInTheBackground(t *testing.T) {
	s := parallelStage(t)
	s.collect()
	f := s.install("--skip-crds")
	before := s.start("wait", "helm/shop")
	before.AwaitLog("0 of 4 gone")

	s.helm("uninstall", "shop", "--cascade=background", "--wait")()
	s.AwaitTerminating(f.pod)
	after := s.start("wait", "helm/shop")
	after.AwaitLog("waiting for", "web-1-a")
	before.AwaitLog("3 of 4 gone")
	assert.Contains(t, s.gc("why", "helm/shop").Stdout.String(), "web-1-a")

	s.finish(f.pod)
	assert.Zero(t, before.Wait())
	assert.Zero(t, after.Wait())
	s.gc("wait", "helm/shop")
}

func TestWaitFindsAHeldObjectAfterTheRecordIsGone(t *testing.T) {
	s := parallelStage(t)
	s.collect()
	f := s.install("--skip-crds")
	s.helm("uninstall", "shop", "--cascade=foreground")()
	s.AwaitTerminating(f.root, f.pod)

	p := s.start("wait", "helm/shop")
	p.AwaitLog("waiting for", "Deployment")
	s.finish(f.pod)
	assert.Zero(t, p.Wait())
	assert.Nil(t, s.Get(f.root))
}

func TestHelmUninstallInTheForeground(t *testing.T) {
	s := parallelStage(t)
	c := s.collect()
	f := s.install("--skip-crds")
	uninstalled := s.helm("uninstall", "shop", "--cascade=foreground", s.pollingWait())
	s.AwaitTerminating(f.pod)
	c.AwaitSettled()
	s.AwaitTerminating(f.root, f.child)

	s.finish(f.pod)
	uninstalled()
	assert.Nil(t, s.Get(f.root))
	assert.Nil(t, s.Get(f.child))
}

func TestHelmUninstallThatOrphans(t *testing.T) {
	s := parallelStage(t)
	c := s.collect()
	f := s.install("--skip-crds")
	s.helm("uninstall", "shop", "--cascade=orphan", s.pollingWait())()
	assert.Nil(t, s.Get(f.root))
	s.gc("wait", "helm/shop")
	c.AwaitSettled()
	s.AssertAlive(f.child, f.pod)
	assert.Empty(t, s.Get(f.child).GetOwnerReferences())
}
