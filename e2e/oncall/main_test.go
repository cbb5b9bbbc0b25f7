// Package oncall provokes each alert on a real API server, and evaluates the rules on what gc run then serves.
// The tests that reach the whole cluster run one at a time, before the others.
package oncall

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

const rules = "../../deploy/monitoring/alerts.yaml"

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

// collector is a running gc run.
type collector struct {
	*world.Process
	w *world.World
}

// collect starts one for the world's namespace.
func collect(w *world.World, kubeconfig string, flags ...string) collector {
	w.T.Helper()
	return collectAll(w, kubeconfig, append(flags, "-n", w.Namespace)...)
}

func collectAll(w *world.World, kubeconfig string, flags ...string) collector {
	w.T.Helper()
	return collector{world.StartGC(w.T, kubeconfig, append([]string{"run"}, flags...)...).AwaitReady(), w}
}

// command runs gc as an administrator in the world's namespace.
func command(w *world.World, args ...string) (stdout string, exitCode int) {
	w.T.Helper()
	if !slices.Contains(args, "--all") && !slices.Contains(args, "-A") {
		args = append(args, "-n", w.Namespace)
	}
	stdout, stderr, exitCode := world.RunGC(w.T, world.Plane.Kubeconfig, args...)
	require.Less(w.T, exitCode, 2, stderr)
	return stdout, exitCode
}

// A scrape is the value of each of cascadegc's series, by its text.
type scrape map[string]float64

// scrape is empty if the process has ended, as Prometheus's would be.
func (c collector) scrape() scrape {
	t := c.w.T
	t.Helper()
	values := scrape{}
	if !c.Running() {
		return values
	}
	_, url, _ := strings.Cut(c.AwaitLog("msg=listening"), "url=")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	for line := range strings.Lines(string(page)) {
		if space := strings.LastIndexByte(line, ' '); strings.HasPrefix(line, "cascadegc_") {
			values[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			require.NoError(t, err)
		}
	}
	return values
}

// await returns the first scrape in which the series is above the value.
func (c collector) await(series string, above float64) (s scrape) {
	c.w.T.Helper()
	c.w.Await(fmt.Sprint(series, " is above ", above), func() bool {
		s = c.scrape()
		return s[series] > above
	})
	return s
}

// awaitExactly returns the first scrape that has all these values.
func (c collector) awaitExactly(wanted scrape) (s scrape) {
	c.w.T.Helper()
	c.w.Await(fmt.Sprint("the metrics are ", wanted), func() bool {
		s = c.scrape()
		seen := maps.Clone(s)
		maps.DeleteFunc(seen, func(series string, _ float64) bool { _, asked := wanted[series]; return !asked })
		return maps.Equal(seen, wanted)
	})
	return s
}

// A trend is a state that lasts, with a sample each minute. An age goes on growing, any other
// gauge stays, and a counter gains in each minute what it gained between the two scrapes.
type trend struct{ earlier, now scrape }

func steady(s scrape) trend { return trend{s, s} }

func (tr trend) step(series string) float64 {
	switch name, _, _ := strings.Cut(series, "{"); {
	case strings.HasSuffix(name, "_age_seconds") && tr.now[series] > 0:
		return time.Minute.Seconds()
	case strings.HasSuffix(name, "_total"):
		return tr.now[series] - tr.earlier[series]
	}
	return 0
}

// The input of promtool test rules.
type (
	ruleTests struct {
		RuleFiles []string   `json:"rule_files"`
		Tests     []ruleTest `json:"tests"`
	}
	ruleTest struct {
		Interval string   `json:"interval"`
		Series   []series `json:"input_series"`
		Queries  []query  `json:"promql_expr_test"`
	}
	series struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	query struct {
		Expr     string   `json:"expr"`
		At       string   `json:"eval_time"`
		Expected []sample `json:"exp_samples"`
	}
	sample struct {
		Labels string `json:"labels"`
		Value  int    `json:"value"`
	}
)

// assertFires checks that exactly these alerts fire once the trend has lasted that long.
func (tr trend) assertFires(t *testing.T, after time.Duration, alerts ...string) {
	t.Helper()
	minutes := int(after.Minutes())
	firing := query{Expr: `group by (alertname) (ALERTS{alertstate="firing"})`, At: fmt.Sprint(minutes, "m")}
	for _, alert := range alerts {
		firing.Expected = append(firing.Expected, sample{fmt.Sprintf("{alertname=%q}", alert), 1})
	}
	test := ruleTest{Interval: "1m", Queries: []query{firing}}
	for name, value := range tr.now {
		test.Series = append(test.Series, series{name, fmt.Sprintf("%f+%fx%d", value, tr.step(name), minutes)})
	}
	ruleFile, err := filepath.Abs(rules)
	require.NoError(t, err)
	text, err := json.Marshal(ruleTests{[]string{ruleFile}, []ruleTest{test}})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "test.yaml")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	out, err := exec.CommandContext(t.Context(), world.Program(t, "promtool"), "test", "rules", file).CombinedOutput()
	assert.NoError(t, err, "%s", out)
}
