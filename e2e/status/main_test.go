// Package status tests gc status, the canary and the verdict of a trial beside a real kube-controller-manager.
// The tests share the cluster's policies and records, and so run one at a time.
package status

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/inspect/status"
)

const (
	deploy     = "../../deploy"
	system     = "cascadegc-system"
	background = metav1.DeletePropagationBackground
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

// startStock returns once kube-controller-manager collects. Its accounts go when the test ends.
func startStock(t *testing.T, flags ...string) {
	cmd := exec.CommandContext(t.Context(), world.Program(t, "kube-controller-manager"), append(flags,
		"--kubeconfig="+world.Plane.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500",
		"--controllers=garbage-collector-controller,namespace-controller,clusterrole-aggregation-controller")...)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test has killed it
		kubectl(t, "delete", "serviceaccounts", "--all", "-n", "kube-system")
	})
	w := world.New(t)
	owner := w.Create(world.ConfigMap, "owner")
	dependent := w.Create(world.ConfigMap, "dependent", owner.Ref())
	w.Delete(owner, background)
	w.AwaitGone(dependent)
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), world.Patience) // clean-ups call this too
	defer cancel()
	cmd := exec.CommandContext(ctx, world.Program(t, "kubectl"), append([]string{"--kubeconfig", world.Plane.Kubeconfig}, args...)...)
	cmd.Env = []string{"HOME=" + filepath.Dir(world.Plane.Kubeconfig)}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "kubectl %s\n%s", strings.Join(args, " "), out)
	return strings.TrimSpace(string(out))
}

// apply removes the policies and the records when the test ends.
func apply(t *testing.T, flag, path string) {
	t.Helper()
	kubectl(t, "apply", flag, path)
	t.Cleanup(func() {
		kubectl(t, "delete", "validatingadmissionpolicybindings,validatingadmissionpolicies,leases", "-A",
			"-l", "app.kubernetes.io/name notin (cascadegc-anchor),!apiserver.kubernetes.io/identity")
		kubectl(t, "delete", "validatingwebhookconfigurations", "--all")
	})
}

// user runs gc with one kubeconfig.
type user struct {
	*world.World
	kubeconfig string
	flags      []string
}

func admin(w *world.World) user { return user{World: w, kubeconfig: world.Plane.Kubeconfig} }

// tenant has the built-in role admin in the world's namespace, and no other right.
func tenant(w *world.World) user {
	name := "tenant-of-" + w.Namespace
	kubectl(w.T, "create", "rolebinding", "tenant", "-n", w.Namespace, "--clusterrole=admin", "--user="+name)
	u := user{w, world.Plane.Kubeconfig, []string{"--as=" + name, "-n", w.Namespace}}
	w.Await("the tenant has their rights", func() bool { return !strings.Contains(u.status().Unknown.Unreadable, "configmaps") })
	return u
}

func (u user) in(namespace string) user {
	u.flags = []string{"-n", namespace}
	return u
}

func (u user) run(args ...string) (stdout, stderr string) {
	u.T.Helper()
	stdout, stderr, code := world.RunGC(u.T, u.kubeconfig, append(args, u.flags...)...)
	require.Less(u.T, code, 2, stderr)
	return stdout, stderr
}

func (u user) stderr(args ...string) string {
	u.T.Helper()
	_, stderr := u.run(args...)
	return stderr
}

// screen is the status as text. With -v the tests show it.
func (u user) screen() string {
	u.T.Helper()
	stdout, _ := u.run("status")
	u.T.Log("\n" + stdout)
	return stdout
}

// status also checks that the exit code follows the problems, and that each has a fix.
func (u user) status() (report status.Report) {
	u.T.Helper()
	stdout, stderr, code := world.RunGC(u.T, u.kubeconfig, append([]string{"status", "-o", "json"}, u.flags...)...)
	require.NoError(u.T, json.Unmarshal([]byte(stdout), &report), stderr)
	require.Equal(u.T, min(len(report.Problems), 1), code, stdout)
	for _, problem := range report.Problems {
		require.NotEmpty(u.T, problem.Fix, problem.Summary)
	}
	return report
}

func (u user) awaitStatus(what string, condition func(status.Report) bool) (report status.Report) {
	u.T.Helper()
	u.Await(what, func() bool {
		report = u.status()
		return condition(report)
	})
	return report
}

func problems(report status.Report) (types []status.ProblemType) {
	for _, problem := range report.Problems {
		types = append(types, problem.Type)
	}
	return types
}

func promises(report status.Report) map[string]status.Answer {
	answers := map[string]status.Answer{}
	for _, promise := range report.Promises {
		answers[promise.ID] = promise.Holds
	}
	return answers
}

// collector is a running gc run.
type collector struct {
	*world.Process
	w *world.World
}

func startCollector(w *world.World, config *rest.Config, flags ...string) collector {
	w.T.Helper()
	return collector{world.StartGC(w.T, world.WriteKubeconfig(w.T, config), append([]string{"run"}, flags...)...).AwaitReady(), w}
}

func (c collector) get(path string) string {
	c.w.T.Helper()
	_, url, _ := strings.Cut(c.AwaitLog("msg=listening"), "url=")
	request, err := http.NewRequestWithContext(c.w.T.Context(), http.MethodGet, url+path, nil)
	require.NoError(c.w.T, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.w.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.w.T, err)
	return string(body)
}

func (c collector) awaitMetric(line string) {
	c.w.T.Helper()
	c.w.Await(line, func() bool { return strings.Contains(c.get("/metrics"), "\n"+line+"\n") })
}
