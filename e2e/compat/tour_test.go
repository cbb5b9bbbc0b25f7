package compat

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// Not parallel: it collects and suspends the whole cluster.
func TestExitCodesRoutesMetricsAndAnnotations(t *testing.T) {
	for name, facts := range takeTour(t, "").lists() {
		t.Run(name, func(t *testing.T) { facts.assertKept(t, name) })
	}
}

// tour uses a build on a real API server, and notes what it shows and stores.
type tour struct {
	*world.World
	gc  program
	url string // the collector's

	exitCodes, routes, metrics, annotations list

	snapshot  string
	annotated []metav1.PartialObjectMetadata
}

func (r *tour) lists() map[string]list {
	return map[string]list{
		"exit-codes.txt": r.exitCodes, "routes.txt": r.routes, "metrics.txt": r.metrics, "annotations.txt": r.annotations,
	}
}

// takeTour leaves the collector's journal in the folder that the program ran in.
func takeTour(t *testing.T, binary string) *tour {
	r := &tour{
		World: openShop(t), gc: program{binary, t.TempDir(), world.Plane.Kubeconfig},
		exitCodes: list{}, routes: list{}, metrics: list{}, annotations: list{},
	}
	proxy := world.NewProxy(t, world.Plane.Config)
	collector := program{binary, r.gc.dir, proxy.Kubeconfig}.start(t,
		"run", "--listen=127.0.0.1:0", "--journal=journal", "--serve=graph,journal,pprof", "--max-dangling=1")
	_, r.url, _ = strings.Cut(collector.AwaitLog("msg=listening"), "url=")
	collector.AwaitReady()

	r.deleteUnderEachPolicy()
	stopping := r.stop()
	r.tripBreaker()
	r.inspect()
	r.suspend()
	r.snapshot = r.succeed("snapshot -n shop")
	r.noteAnnotations()
	r.noteRoutes(stopping)

	// One metric exists only while a kind cannot be read.
	reads := world.Any().Of(world.ServiceAccount)
	proxy.Inject(reads, world.Refuse(http.StatusForbidden, metav1.StatusReasonForbidden))
	proxy.Cut(reads)
	r.awaitMetrics("cascadegc_unreadable_kind_age_seconds{")
	r.noteMetrics()

	r.exitCodes.add("gc run, on SIGTERM: %d", collector.Terminate())
	for _, command := range resumeCommands {
		r.succeed(command)
	}
	r.try("resume configmap/paused -n shop", "history configmap/web --journal journal",
		"history configmap/absent --journal journal", "history --journal absent")
	return r
}

// try notes each command's exit code.
func (r *tour) try(commands ...string) {
	for _, command := range commands {
		_, exitCode := r.gc.run(r.T, strings.Fields(command)...)
		r.exitCodes.add("gc %s: %d", command, exitCode)
	}
}

// succeed is try for a command that the rest of the tour needs.
func (r *tour) succeed(command string) (stdout string) {
	r.exitCodes.add("gc %s: 0", command)
	return r.gc.mustRun(r.T, strings.Fields(command)...)
}

func (r *tour) deleteUnderEachPolicy() {
	web := r.Create(world.ConfigMap, "web")
	replicas := r.Create(world.ConfigMap, "web-replicas", web.Blocking())
	r.Create(world.ConfigMap, "web-0", replicas.Blocking())
	r.succeed("delete configmap/web -n shop --reason=retired --yes --wait")

	r.Create(world.ConfigMap, "db-0", r.Create(world.ConfigMap, "db").Blocking())
	r.succeed("delete configmap/db -n shop --cascade=orphan --yes --wait")

	r.Create(world.ConfigMap, "export-0", r.Create(world.ConfigMap, "export").Blocking())
	r.succeed("cancel configmap/export -n shop --yes --wait")
	r.awaitMetrics(`action="drop_references"`, `action="remove_finalizer"`)
}

// stop returns a root that stays terminating, since no kubelet ends its Pods.
func (r *tour) stop() world.Object {
	root := r.Create(world.ConfigMap, "worker")
	running := r.Create(world.BoundPod, "worker-0", root.Blocking())
	r.Delete(r.Create(world.BoundPod, "worker-1", root.Blocking()), metav1.DeletePropagationBackground)
	r.succeed("stop configmap/worker -n shop --grace-period=200s --force-after=876000h --reason=upgrade --yes")
	r.AwaitTerminating(running)
	r.Await("the stop is acknowledged", func() bool { return r.Get(root).GetAnnotations()[acknowledgedKey] != "" })
	r.awaitMetrics(`action="shorten_grace"`)
	return root
}

func (r *tour) tripBreaker() {
	beforeRestore := r.Create(world.ConfigMap, "restored").Ref()
	beforeRestore.UID = "uid-before-the-restore"
	r.Create(world.ConfigMap, "restored-0", beforeRestore)
	r.Create(world.ConfigMap, "restored-1", beforeRestore)
	r.Await("the breaker's Lease exists", func() bool { return len(listAnnotated(r.World, lease)) > 0 })
}

func (r *tour) inspect() {
	r.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: "key", Annotations: map[string]string{protectKey: "true"}})
	r.try(
		"check -n shop", "check -n default", "check -f absent.yaml", "repair -n shop",
		"why configmap/worker -n shop", "plan configmap/absent -n shop",
		"delete configmap/key -n shop --yes", "delete configmap/absent -n shop --yes",
		"delete configmap/absent -n shop --yes --ignore-not-found", "delete configmap/db-0 -n shop --dry-run",
		"wait configmap/worker -n shop --timeout=1s", "wait configmap/absent -n default",
		"no-such-command", "tree --no-such-flag", "run --workers=many", "version", "demo --cascade=orphan",
	)
	writeFile(r.T, []byte(r.succeed("snapshot -n shop -o yaml")), r.gc.dir, "shop.yaml")
	for _, format := range []string{"text", "json", "yaml", "dot", "mermaid", "html"} {
		r.succeed("tree -f shop.yaml -n shop -o " + format)
		r.succeed("plan configmap/db-0 -f shop.yaml -n shop -o " + format)
	}
}

func (r *tour) suspend() {
	r.Create(world.ConfigMap, "paused-0", r.Create(world.ConfigMap, "paused").Ref())
	r.succeed("suspend configmap/paused -n shop --reason=outage")
	r.succeed("suspend namespace/staging --reason=restore")
	r.succeed("suspend namespace/default --for=876000h")
	r.succeed("suspend --all --reason=maintenance")
}

// resumeCommands end what suspend and tripBreaker began, a Lease each.
var resumeCommands = []string{
	"resume configmap/paused -n shop", "resume namespace/staging", "resume namespace/default", "resume", "resume --all",
}

func (r *tour) noteAnnotations() {
	r.annotated = slices.Concat(listAnnotated(r.World, world.ConfigMap), listAnnotated(r.World, lease))
	for _, o := range r.annotated {
		where := o.Kind + " " + o.Namespace + "/" + o.Name
		for key := range o.Labels {
			r.annotations.add("%s: label %s", where, key)
		}
		for key, value := range o.Annotations {
			r.annotations.add("%s: annotation %s", where, key)
			var members map[string]json.RawMessage
			_ = json.Unmarshal([]byte(value), &members) // not every value is JSON
			for member := range members {
				r.annotations.add("%s: annotation %s has %s", where, key, member)
			}
		}
	}
}

func (r *tour) get(route string) (status int, mediaType, body string) {
	request, err := http.NewRequestWithContext(r.T.Context(), http.MethodGet, r.url+route, nil)
	require.NoError(r.T, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.T, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(r.T, err)
	mediaType, _, _ = strings.Cut(response.Header.Get("Content-Type"), ";")
	return response.StatusCode, mediaType, string(data)
}

func (r *tour) noteRoutes(existing world.Object) {
	for _, route := range []string{
		"/healthz", "/readyz", "/metrics", "/graph", "/graph?uid=absent", "/graph?uid={uid}",
		"/journal", "/journal?limit=many", "/journal?uid={uid}&dependents=true",
		"/journal?type=configmap&name=web&namespace=shop&since=2000-01-01T00:00:00Z&limit=1",
		"/debug/pprof/", "/debug/pprof/heap", "/debug/pprof/profile?seconds=1", "/debug/pprof/trace?seconds=0.01",
	} {
		status, mediaType, _ := r.get(strings.ReplaceAll(route, "{uid}", string(existing.GetUID())))
		r.routes.add("GET %s: %d %s", route, status, mediaType)
	}
}

func (r *tour) awaitMetrics(parts ...string) {
	for _, part := range parts {
		r.Await("the metrics have "+part, func() bool {
			_, _, page := r.get("/metrics")
			return strings.Contains(page, part)
		})
	}
}

var (
	metricType   = regexp.MustCompile(`(?m)^# TYPE (cascadegc_\w+) (\w+)$`)
	metricSeries = regexp.MustCompile(`(?m)^(cascadegc_\w+)\{(.*)\} `)
	metricLabel  = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

func (r *tour) noteMetrics() {
	_, _, page := r.get("/metrics")
	for _, match := range metricType.FindAllStringSubmatch(page, -1) {
		r.metrics.add("%s: %s", match[1], match[2])
	}
	for _, series := range metricSeries.FindAllStringSubmatch(page, -1) {
		for _, label := range metricLabel.FindAllStringSubmatch(series[2], -1) {
			if series[1] == "cascadegc_build_info" {
				label[0] = label[1] // its values differ from build to build
			}
			r.metrics.add("%s: label %s", series[1], label[0])
		}
	}
}
