package operations

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// Prometheus' own engine runs each query on the series that a collector serves.
func TestEveryQueryOfTheDashboardFindsItsSeries(t *testing.T) {
	t.Parallel()
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, filepath.Join(deploy, "chart/dashboard.json"))), &dashboard))

	var checks strings.Builder
	finds := func(query string, labels []string) {
		query = strings.NewReplacer("$namespace", system, "$job", "cascadegc", "$__rate_interval", "5m").Replace(query)
		// vector(0) has no labels, so this drops the series that lack one which the legend shows.
		for _, label := range labels {
			query = fmt.Sprintf(`(%s) unless on (%s) vector(0)`, query, label)
		}
		fmt.Fprintf(&checks, "  - {expr: %q, eval_time: 5m, exp_samples: [{value: 1}]}\n", "group("+query+")")
	}
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets)
		for _, target := range panel.Targets {
			finds(target.Expr, find(`\{\{(\w+)\}\}`, target.LegendFormat))
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			metric, label := find(`^label_values\((\w+),`, variable.Query), find(`, (\w+)\)$`, variable.Query)
			require.Len(t, metric, 1, variable.Query)
			finds(metric[0], label)
		}
	}

	path := filepath.Join(t.TempDir(), "queries.yaml")
	text := "tests:\n- interval: 1m\n  input_series:\n" + risingSeries(t) + "  promql_expr_test:\n" + checks.String()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	promtool(t, "", "test", "rules", path)
}

// risingSeries has each series of a collector with every option on, with the labels that a scrape adds.
func risingSeries(t *testing.T) string {
	w, proxy := world.New(t), world.NewProxy(t, world.Plane.Config)
	proxy.Inject(world.Any(world.List).Of(world.Secret), world.Refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError))
	gc := replicaOf(w, world.StartGC(t, proxy.Kubeconfig, "run", "-n", w.Namespace, "--journal", t.TempDir(), "--trash", t.TempDir()))
	w.Await("the broken kind is named", func() bool { return gc.metrics()[`cascadegc_unreadable_kind_age_seconds{resource="secrets"}`] > 0 })

	var text strings.Builder
	for series := range gc.metrics() {
		name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
		series = fmt.Sprintf(`%s{namespace=%q,job="cascadegc",instance="a",%s}`, name, system, labels)
		fmt.Fprintf(&text, "  - {series: %q, values: 0+1x5}\n", series)
	}
	return text.String()
}
