package operations

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

const manual = "../../docs/operations.md"

var alerts = filepath.Join(deploy, "monitoring/alerts.yaml")

func TestTheManualHasEveryFlag(t *testing.T) {
	t.Parallel()
	kubectls := pflag.NewFlagSet("kubectl", pflag.PanicOnError)
	genericclioptions.NewConfigFlags(false).AddFlags(kubectls)
	flags := slices.DeleteFunc(find(`(?m)^  (?:-\w, |    )--([a-z-]+)`, ask(world.New(t), "run", "--help")), func(name string) bool {
		return name == "help" || name == "as-user-extra" || name == "proxy-url" || name != "namespace" && kubectls.Lookup(name) != nil
	})
	require.NotEmpty(t, flags)
	assert.ElementsMatch(t, flags, find("(?m)^\\| `--([a-z-]+)", read(t, manual)))
}

func TestTheManualAndTheAlertsMatchTheMetrics(t *testing.T) {
	t.Parallel()
	w, proxy := world.New(t), world.NewProxy(t, world.Plane.Config)
	proxy.Inject(world.Any(world.List).Of(world.Secret), world.Refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError))
	gc := replicaOf(w, world.StartGC(t, proxy.Kubeconfig, "run", "-n", w.Namespace, "--journal", t.TempDir()))
	w.Await("the broken kind is named", func() bool { return gc.metrics()[`cascadegc_unreadable_kind_age_seconds{resource="secrets"}`] > 0 })

	scrape := gc.page("/metrics")
	served := find(`# TYPE (cascadegc_\w+)`, scrape)
	assert.ElementsMatch(t, served, find("(?m)^\\| `(cascadegc_\\w+)", read(t, manual)))
	assert.Subset(t, served, find(`(cascadegc_\w+)`, read(t, alerts)))
	promtool(t, scrape, "check", "metrics")
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "rules", alerts)
	promtool(t, "", "test", "rules", filepath.Join(deploy, "monitoring/alerts_test.yaml"))
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.Command(world.Program(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	assert.NoError(t, err, "%s", out)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func find(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
