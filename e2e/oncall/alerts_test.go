package oncall

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

const background = metav1.DeletePropagationBackground

// A provocation brings about what an alert is for. The alert, and no other, must fire after that time.
type provocation struct {
	provoke      func(*world.World) trend
	after        time.Duration
	wholeCluster bool
}

var provocations = map[string]provocation{
	"CascadegcAbsent":               {provoke: killTheCollector, after: 6 * time.Minute},
	"CascadegcNoLeader":             {provoke: killTheLeader, after: 3 * time.Minute},
	"CascadegcBreakerTripped":       {provoke: loseOwners},
	"CascadegcStockWrites":          {provoke: breachTheFence, after: 11 * time.Minute, wholeCluster: true},
	"CascadegcKindUnreadable":       {provoke: breakAKind, after: 11 * time.Minute},
	"CascadegcDeletionStuck":        {provoke: holdByAFinalizer, after: 36 * time.Minute},
	"CascadegcSuspensionOld":        {provoke: suspendTheCluster, after: 61 * time.Minute, wholeCluster: true},
	"CascadegcStepsFailing":         {provoke: refuseDeletes, after: 20 * time.Minute},
	"CascadegcQueueBacklog":         {provoke: stallDeletes, after: 31 * time.Minute},
	"CascadegcJournalLosingEntries": {provoke: removeTheJournal, after: 2 * time.Minute},
}

func TestEachAlertFires(t *testing.T) {
	world.Program(t, "promtool")
	for alert, p := range provocations {
		t.Run(alert, func(t *testing.T) {
			if !p.wholeCluster {
				t.Parallel()
			}
			p.provoke(world.New(t)).assertFires(t, p.after, alert)
		})
	}
}

func TestEachAlertHasARunbookAndAProvocation(t *testing.T) {
	t.Parallel()
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations struct {
					Runbook string `json:"runbook_url"`
				}
			}
		}
	}
	text, err := os.ReadFile(rules)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &file))
	runbooks, err := os.ReadFile("../../docs/runbooks.md")
	require.NoError(t, err)
	var alerts, entries []string
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			alerts = append(alerts, rule.Alert)
			assert.True(t, strings.HasSuffix(rule.Annotations.Runbook, "/docs/runbooks.md#"+strings.ToLower(rule.Alert)), rule.Alert)
		}
	}
	// What it means, then one command.
	for _, entry := range regexp.MustCompile("\n## (Cascadegc\\w+)\n\n.+\n\n```sh\n.+\n```\n").FindAllSubmatch(runbooks, -1) {
		entries = append(entries, string(entry[1]))
	}
	assert.ElementsMatch(t, alerts, entries)
	assert.ElementsMatch(t, alerts, slices.Collect(maps.Keys(provocations)))
}

// garbage makes objects, and deletes their owner.
func garbage(w *world.World, count int, finalizers ...string) {
	owner := w.Create(world.Secret, "owner")
	for i := range count {
		w.Held(world.ConfigMap, fmt.Sprint("garbage-", i), finalizers, owner.Ref())
	}
	w.Delete(owner, background)
}

func killTheCollector(w *world.World) trend {
	gc := collect(w, world.Plane.Kubeconfig)
	steady(gc.await("cascadegc_leader", 0)).assertFires(w.T, 2*time.Hour)
	gc.Kill()
	return steady(gc.scrape())
}

func killTheLeader(w *world.World) trend {
	flags := []string{"--leader-elect", "--leader-elect-lease-duration=1h"}
	leader := collect(w, world.Plane.Kubeconfig, flags...)
	leader.AwaitLog("msg=leading")
	leader.Kill()
	return steady(collect(w, world.Plane.Kubeconfig, flags...).scrape())
}

func loseOwners(w *world.World) trend {
	garbage(w, 2)
	return steady(collect(w, world.Plane.Kubeconfig, "--max-dangling=1").await("cascadegc_breaker_tripped", 0))
}

// breachTheFence runs stock as an administrator, whom the fence does not name.
func breachTheFence(w *world.World) trend {
	fence := func(verb string) {
		cmd := exec.Command(world.Program(w.T, "kubectl"), "--kubeconfig", world.Plane.Kubeconfig, verb, "-k", "../../deploy/fence")
		cmd.Env = []string{"HOME=" + filepath.Dir(world.Plane.Kubeconfig)}
		out, err := cmd.CombinedOutput()
		require.NoError(w.T, err, "%s", out)
	}
	world.StartControllers(w.T, "garbage-collector-controller")
	fence("apply")
	w.T.Cleanup(func() { fence("delete") })
	return steady(collectAll(w, world.Plane.Kubeconfig).await(`cascadegc_stock_collector{state="writing"}`, 0))
}

func breakAKind(w *world.World) trend {
	proxy := world.NewProxy(w.T, world.Plane.Config)
	proxy.Inject(world.Any(world.List).Of(world.Secret), world.Refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError))
	return steady(collect(w, proxy.Kubeconfig).await(`cascadegc_unreadable_kind_age_seconds{resource="secrets"}`, 0))
}

func holdByAFinalizer(w *world.World) trend {
	garbage(w, 1, world.Hold)
	gc := collect(w, world.Plane.Kubeconfig)
	gc.await(`cascadegc_steps_total{action="delete",policy="Background",result="success"}`, 0)

	stdout, code := command(w, "why", "-A", "--exit-code")
	assert.Equal(w.T, 1, code)
	assert.Contains(w.T, stdout, world.Hold, "the runbook's command names the cause")
	return steady(gc.await(`cascadegc_oldest_stuck_age_seconds{hold="none"}`, 0))
}

// suspendTheCluster also shows that what the suspension itself holds is not stuck.
func suspendTheCluster(w *world.World) trend {
	gc := collectAll(w, world.Plane.Kubeconfig)
	command(w, "suspend", "--all", "--reason=upgrade")
	gc.AwaitLog("suspension in force", `scope="the whole cluster"`, "reason=upgrade")
	garbage(w, 1)
	gc.await(`cascadegc_stuck_objects{hold="suspended"}`, 0)
	suspended := gc.await(`cascadegc_oldest_suspension_age_seconds{scope="cluster"}`, 0)
	steady(suspended).assertFires(w.T, 50*time.Minute)

	stdout, _, _ := world.RunGC(w.T, world.Plane.Kubeconfig, "status")
	assert.Regexp(w.T, `suspended: the whole cluster.*upgrade`, stdout, "the runbook's command lists it")
	command(w, "resume", "--all")
	gc.AwaitLog("suspension ended", `scope="the whole cluster"`)
	return steady(suspended)
}

func refuseDeletes(w *world.World) trend {
	const failures = `cascadegc_steps_total{action="delete",policy="Background",result="error"}`
	proxy := world.NewProxy(w.T, world.Plane.Config)
	proxy.Inject(world.Any(world.Delete), world.Refuse(http.StatusForbidden, metav1.StatusReasonForbidden))
	garbage(w, 1)
	gc := collect(w, proxy.Kubeconfig)
	gc.AwaitLog("cannot take a step", "garbage-0")
	earlier := gc.scrape()
	return trend{earlier, gc.await(failures, earlier[failures])}
}

func stallDeletes(w *world.World) trend {
	proxy := world.NewProxy(w.T, world.Plane.Config)
	proxy.Stall(world.Any(world.Delete))
	garbage(w, 1001)
	return steady(collect(w, proxy.Kubeconfig).await("cascadegc_queue_depth", 1000))
}

func removeTheJournal(w *world.World) trend {
	const lost = "cascadegc_journal_lost_entries_total"
	folder := filepath.Join(w.T.TempDir(), "journal")
	gc := collect(w, world.Plane.Kubeconfig, "--journal", folder)
	garbage(w, 1)
	w.Await("the journal has an entry", func() bool {
		stdout, _, _ := world.RunGC(w.T, world.Plane.Kubeconfig, "history", "configmap/garbage-0", "-n", w.Namespace, "--journal", folder)
		return strings.Contains(stdout, "The collector deleted it")
	})
	earlier := gc.scrape()
	require.NoError(w.T, os.RemoveAll(folder))
	garbage(w, 1)
	return trend{earlier, gc.await(lost, 0)}
}
