package operations

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

const (
	deploy = "../../deploy"
	system = "cascadegc-system"
	leases = "coordination.k8s.io"
)

func admin() *kubernetes.Clientset { return kubernetes.NewForConfigOrDie(world.Plane.Config) }

// planeFolder lasts as long as the control plane.
func planeFolder() string { return filepath.Dir(world.Plane.Kubeconfig) }

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command(world.Program(t, "kubectl"), append([]string{"--kubeconfig", world.Plane.Kubeconfig, "--warnings-as-errors"}, args...)...)
	cmd.Env = []string{"HOME=" + planeFolder()}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "kubectl %s\n%s", strings.Join(args, " "), out)
	return string(out)
}

// installation is what a kubelet would need to run a Deployment's collector.
type installation struct {
	*world.World
	home    string // the Pod's namespace
	account *rest.Config
	args    []string
}

// install applies a whole-cluster kustomization, and takes its rights away again when the test ends.
func install(t *testing.T, folder string) *installation {
	t.Helper()
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(deploy, folder)
	}
	kubectl(t, "apply", "-k", folder)
	t.Cleanup(func() {
		ctx, client, everything := context.Background(), admin(), metav1.ListOptions{}
		ours := metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=cascadegc"}
		assert.NoError(t, client.RbacV1().ClusterRoleBindings().DeleteCollection(ctx, metav1.DeleteOptions{}, ours))
		for _, namespace := range []string{system, metav1.NamespaceSystem} {
			assert.NoError(t, client.RbacV1().RoleBindings(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, ours))
			assert.NoError(t, client.CoordinationV1().Leases(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, everything))
		}
	})
	return installed(world.New(t), system, "cascadegc")
}

func installed(w *world.World, namespace, deployment string) *installation {
	w.T.Helper()
	d, err := admin().AppsV1().Deployments(namespace).Get(w.T.Context(), deployment, metav1.GetOptions{})
	require.NoError(w.T, err)
	pod := d.Spec.Template.Spec
	containers := slices.Concat(pod.InitContainers, pod.Containers)
	at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "gc" })
	require.GreaterOrEqual(w.T, at, 0)

	in := &installation{World: w, home: namespace, account: loginOf(w.T, namespace, pod.ServiceAccountName)}
	for _, arg := range containers[at].Args {
		if !strings.HasPrefix(arg, "--listen") { // the default is on loopback
			in.args = append(in.args, strings.ReplaceAll(arg, "$(POD_NAMESPACE)", namespace))
		}
	}
	in.awaitRight(w.Namespace, "list", "", "configmaps")
	if !slices.Contains(in.args, "--observe") {
		in.awaitRight(namespace, "create", leases, "leases")
	}
	return in
}

func loginOf(t *testing.T, namespace, account string) *rest.Config {
	t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(48 * 3600))}}
	request, err := admin().CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), account, request, metav1.CreateOptions{})
	require.NoError(t, err)
	config := rest.AnonymousClientConfig(world.Plane.Config)
	config.BearerToken = request.Status.Token
	return config
}

func (in *installation) may(namespace, verb, group, resource string) bool {
	in.T.Helper()
	resource, subresource, _ := strings.Cut(resource, "/")
	review, err := kubernetes.NewForConfigOrDie(in.account).AuthorizationV1().SelfSubjectAccessReviews().Create(in.T.Context(),
		&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: verb, Group: group, Resource: resource, Subresource: subresource,
		}}}, metav1.CreateOptions{})
	require.NoError(in.T, err)
	return review.Status.Allowed
}

// awaitRight allows for the server's cache of roles.
func (in *installation) awaitRight(namespace, verb, group, resource string) {
	in.T.Helper()
	in.Await("the account may "+verb+" "+resource, func() bool { return in.may(namespace, verb, group, resource) })
}

// start runs one replica until it is ready.
func (in *installation) start(more ...string) *replica {
	in.T.Helper()
	return in.startVia(in.account, more...)
}

// startVia takes the configuration of a proxy that logs in as the account.
func (in *installation) startVia(config *rest.Config, more ...string) *replica {
	in.T.Helper()
	path := world.WriteKubeconfig(in.T, config)
	kubeconfig, err := clientcmd.LoadFromFile(path)
	require.NoError(in.T, err)
	kubeconfig.Contexts[kubeconfig.CurrentContext].Namespace = in.home
	require.NoError(in.T, clientcmd.WriteToFile(*kubeconfig, path))
	return replicaOf(in.World, world.StartGC(in.T, path, slices.Concat(in.args, more)...).AwaitReady())
}

// overlayWith writes a kustomization of the base and a component, as a user would.
func overlayWith(t *testing.T, component string) (folder string) {
	t.Helper()
	folder = t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(folder, "deploy"), os.DirFS(deploy)))
	text := "resources: [deploy/base]\ncomponents: [deploy/components/" + component + "]\nimages: [{name: cascadegc, newTag: v1}]\n"
	require.NoError(t, os.WriteFile(filepath.Join(folder, "kustomization.yaml"), []byte(text), 0o600))
	return folder
}
