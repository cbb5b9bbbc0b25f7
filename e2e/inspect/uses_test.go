package inspect

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/inspect/leftovers"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
)

func TestTreeShowsUsesAndReadsNoSecret(t *testing.T) {
	t.Parallel()
	w, proxy := world.New(t), world.NewProxy(t, world.Plane.Config)
	var secretReads atomic.Int32
	proxy.Inject(world.Any().Of(world.Secret), func(rw http.ResponseWriter, r *http.Request, server http.Handler) {
		secretReads.Add(1)
		first, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
		assert.Contains(t, first, "as=PartialObjectMetadata", r.URL)
		server.ServeHTTP(rw, r)
	})
	w.Held(kind("", "secrets", "Secret", false, `"stringData": {"password": "hunter2"}`), "login", []string{"example.com/hold"})
	w.CreateWith(kind("", "pods", "Pod", false, `"spec": {"containers": [{"name": "c", "image": "none", "env": [{"name": "A", "value": "hunter2"}],
		"envFrom": [{"secretRef": {"name": "login"}}, {"configMapRef": {"name": "settings"}}]}]}`),
		metav1.ObjectMeta{Name: "web", Labels: map[string]string{"app": "web"}})
	w.Create(kind("", "services", "Service", false, `"spec": {"clusterIP": "None", "selector": {"app": "web"}}`), "front")
	kubeconfig := world.WriteKubeconfig(t, proxy.Config)

	forest := askAs[tree.Tree](w, kubeconfig, 0, "tree", "pod/web")
	var found []string
	for _, use := range forest.Uses {
		found = append(found, fmt.Sprint(use.User.Short(), " ", use.Used.Short(), " ", use.Presence))
	}
	assert.Equal(t, []string{"Pod/web ConfigMap/settings missing", "Service/front Pod/web present", "Pod/web Secret/login present"}, found)
	assert.Len(t, askAs[tree.Tree](w, kubeconfig, 0, "tree", "secret/login").Uses, 1)
	assert.Empty(t, askAs[tree.Tree](w, kubeconfig, 0, "tree", "pod/web", "--uses=false").Uses)

	snapshot, stderr, exit := world.RunGC(t, kubeconfig, "snapshot", "-n", w.Namespace)
	require.Zero(t, exit, stderr)
	assert.NotContains(t, snapshot, "hunter2")
	file := filepath.Join(t.TempDir(), "snapshot.json")
	require.NoError(t, os.WriteFile(file, []byte(snapshot), 0o600))
	assert.Equal(t, forest.Uses, ask[tree.Tree](w, 0, "tree", "pod/web", "-f", file).Uses)
	assert.Positive(t, secretReads.Load())
}

func TestTheCommandsForLeftoversClearThemAndNothingElse(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	assert.Empty(t, ask[leftovers.Report](w, 0, "check", "--leftovers").Leftovers)

	here := func(name string) string { return fmt.Sprintf(`"namespace": %q, "name": %q`, w.Namespace, name) }
	w.Create(world.ServiceAccount, "robot")
	binding := w.Create(kind("rbac.authorization.k8s.io", "clusterrolebindings", "ClusterRoleBinding", true, `
		"roleRef": {"kind": "ClusterRole", "name": "none"}, "subjects": [{"kind": "ServiceAccount", `+here("went")+`},
		{"kind": "ServiceAccount", `+here("robot")+`}, {"kind": "ServiceAccount", `+here("left")+`}]`), "binding")
	w.Create(kind("admissionregistration.k8s.io", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", true, `
		"webhooks": [{"name": "no.rules.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
		"clientConfig": {"service": {`+here("went")+`}}}]`), "hook")
	w.CreateWith(kind("", "pods", "Pod", false, `"spec": {"containers": [{"name": "c", "image": "none"}]}`), metav1.ObjectMeta{
		Name: "import", Labels: map[string]string{"batch.kubernetes.io/job-name": "went", "batch.kubernetes.io/controller-uid": "went"},
	})
	ask[leftovers.Report](w, 0, "check")

	var types []leftovers.Type
	for _, l := range ask[leftovers.Report](w, 1, "check", "--leftovers").Leftovers {
		types = append(types, l.Type)
		for _, command := range l.Commands {
			shell := exec.CommandContext(t.Context(), "sh", "-c", command)
			shell.Env = []string{"KUBECONFIG=" + world.Plane.Kubeconfig, "HOME=" + t.TempDir(), "PATH=" + filepath.Dir(world.Program(t, "kubectl"))}
			output, err := shell.CombinedOutput()
			require.NoError(t, err, "%s: %s", command, output)
		}
	}
	assert.Equal(t, []leftovers.Type{leftovers.Binding, leftovers.JobPod, leftovers.Webhook}, types)
	assert.Empty(t, ask[leftovers.Report](w, 0, "check", "--leftovers").Leftovers)
	assert.Len(t, w.Get(binding).Object["subjects"], 1)
}
