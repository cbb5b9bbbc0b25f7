package managed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

const (
	deploy = "../../deploy"
	system = "cascadegc-system"

	stockCollector      = "system:serviceaccount:kube-system:generic-garbage-collector"
	namespaceController = "system:serviceaccount:kube-system:namespace-controller"

	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
)

var (
	dryRun = []string{metav1.DryRunAll}
	lease  = world.Kind{
		GroupVersionResource: schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"},
		Kind:                 "Lease",
	}
)

// A cluster is a test's namespace, and the log of kube-controller-manager.
type cluster struct {
	*world.World
	stock *world.Output
}

// another is a further namespace.
func (c *cluster) another() *cluster { return &cluster{world.New(c.T), c.stock} }

func startStock(t *testing.T) *world.Output {
	log := &world.Output{}
	cmd := exec.CommandContext(t.Context(), world.Program(t, "kube-controller-manager"),
		"--kubeconfig="+world.Plane.Kubeconfig, "--use-service-account-credentials",
		"--controllers=garbage-collector-controller,namespace-controller,deployment-controller,replicaset-controller",
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500")
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	c := &cluster{world.New(t), log}
	c.AwaitGone(c.garbage("first"))
	return log
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	args = append([]string{"--kubeconfig", world.Plane.Kubeconfig}, args...)
	ctx, cancel := context.WithTimeout(context.Background(), world.Patience) // clean-ups call this too
	defer cancel()
	cmd := exec.CommandContext(ctx, world.Program(t, "kubectl"), args...)
	cmd.Env = []string{"HOME=" + filepath.Dir(world.Plane.Kubeconfig)}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "kubectl %s\n%s", strings.Join(args, " "), out)
	return string(out)
}

func (c *cluster) gc(args ...string) {
	c.T.Helper()
	_, stderr, code := world.RunGC(c.T, world.Plane.Kubeconfig, args...)
	require.Zero(c.T, code, stderr)
}

func as(user string, groups ...string) *rest.Config {
	config := rest.CopyConfig(world.Plane.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	return config
}

func admin() *kubernetes.Clientset { return kubernetes.NewForConfigOrDie(world.Plane.Config) }

// install applies a folder of deploy/ with components, as a user would. The policies go when the test ends.
func (c *cluster) install(base string, components ...string) {
	c.T.Helper()
	kubectl(c.T, "apply", "--warnings-as-errors", "-k", kustomization(c.T, []string{base}, components))
	c.T.Cleanup(c.removePolicies)
}

func kustomization(t *testing.T, folders, components []string) (folder string) {
	t.Helper()
	folder = t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(folder, "deploy"), os.DirFS(deploy)))
	text := "resources: [deploy/" + strings.Join(folders, ", deploy/") + "]\ncomponents:\n"
	for _, component := range components {
		text += "- deploy/components/" + component + "\n"
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "kustomization.yaml"), []byte(text), 0o600))
	return folder
}

// removePolicies leaves the anchor.
func (c *cluster) removePolicies() {
	kubectl(c.T, "delete", "validatingadmissionpolicybindings,validatingadmissionpolicies", "-l", "app.kubernetes.io/name=cascadegc")
}

// setReady does the kubelet's part for the collector's Pods, and waits until the Deployment shows it.
func (c *cluster) setReady(ready corev1.ConditionStatus) {
	c.T.Helper()
	ctx, client := c.T.Context(), admin()
	patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Ready", "status": %q}]}}`, ready)
	c.Await("the Deployment shows whether its Pods are ready", func() bool {
		pods, err := client.CoreV1().Pods(system).List(ctx, metav1.ListOptions{})
		require.NoError(c.T, err)
		for _, pod := range pods.Items {
			_, err := client.CoreV1().Pods(system).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
			require.True(c.T, err == nil || apierrors.IsNotFound(err), err)
		}
		d, err := client.AppsV1().Deployments(system).Get(ctx, "cascadegc", metav1.GetOptions{})
		require.NoError(c.T, err)
		return d.Status.Replicas == *d.Spec.Replicas && (d.Status.AvailableReplicas > 0) == (ready == corev1.ConditionTrue)
	})
}

// startCollector runs one replica with the Deployment's arguments and its account's token.
func (c *cluster) startCollector() *world.Process {
	c.T.Helper()
	d, err := admin().AppsV1().Deployments(system).Get(c.T.Context(), "cascadegc", metav1.GetOptions{})
	require.NoError(c.T, err)
	config := rest.AnonymousClientConfig(world.Plane.Config)
	config.BearerToken = strings.TrimSpace(kubectl(c.T, "create", "token", "-n", system, "cascadegc"))
	kubectl(c.T, "delete", "lease", "-n", system, "cascadegc", "--ignore-not-found") // of a leader that was killed
	args := slices.Concat(d.Spec.Template.Spec.Containers[0].Args, []string{"--listen=", "--leader-elect-namespace=" + system})
	gc := world.StartGC(c.T, world.WriteKubeconfig(c.T, config), args...).AwaitReady()
	gc.AwaitLog("leading")
	return gc
}

// refuses asks the server, in a dry run, whether a policy refuses the user the DELETE.
func (c *cluster) refuses(user string, o world.Object) bool {
	c.T.Helper()
	api := dynamic.NewForConfigOrDie(as(user)).Resource(o.Of.GroupVersionResource).Namespace(o.GetNamespace())
	return c.refusal(api.Delete(c.T.Context(), o.GetName(), metav1.DeleteOptions{DryRun: dryRun}))
}

func (c *cluster) refusal(err error) bool {
	c.T.Helper()
	if err != nil {
		require.ErrorContains(c.T, err, "ValidatingAdmissionPolicy 'cascadegc-")
	}
	return err != nil
}

// awaitFence allows for the server's caches of policies and parameters.
func (c *cluster) awaitFence(up bool) {
	c.T.Helper()
	probe := c.Create(world.ConfigMap, "probe")
	c.Await(fmt.Sprint("the fence is up: ", up), func() bool { return c.refuses(stockCollector, probe) == up })
	c.Delete(probe, background)
}

// awaitRefused waits until the real stock collector has tried to write the object, and failed.
func (c *cluster) awaitRefused(o world.Object, policy string) {
	c.T.Helper()
	c.Await("stock is refused "+o.String(), func() bool {
		return c.stock.Has(string(o.GetUID()), "ValidatingAdmissionPolicy 'cascadegc-"+policy+"'")
	})
}

// garbage makes an object, and deletes its owner.
func (c *cluster) garbage(name string) world.Object {
	c.T.Helper()
	owner := c.Create(world.Secret, name)
	dependent := c.Create(world.ConfigMap, name, owner.Ref())
	c.Delete(owner, background)
	return dependent
}

func (c *cluster) protected(name string, owners ...metav1.OwnerReference) world.Object {
	c.T.Helper()
	return c.CreateWith(world.ConfigMap, metav1.ObjectMeta{
		Name: name, OwnerReferences: owners, Annotations: map[string]string{annotations.Protect: "true"},
	})
}

// namespace is the cluster's own Namespace object.
func (c *cluster) namespace() world.Object {
	c.T.Helper()
	u, err := c.Client.Resource(world.Namespace.GroupVersionResource).Get(c.T.Context(), c.Namespace, metav1.GetOptions{})
	require.NoError(c.T, err)
	return world.Object{Unstructured: u, Of: world.Namespace}
}
