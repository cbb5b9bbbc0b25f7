package operations

import (
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// collect runs gc for the world's namespace, as the administrator.
func collect(w *world.World, args ...string) *replica {
	w.T.Helper()
	return replicaOf(w, world.StartGC(w.T, world.Plane.Kubeconfig, append([]string{"run", "-n", w.Namespace}, args...)...).AwaitReady())
}

func TestRoutesOnLoopback(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	plain, gc := collect(w, "--observe"), collect(w, "--serve=graph,journal,pprof", "--journal", t.TempDir())
	assert.Regexp(t, `^http://127\.0\.0\.1:\d+$`, plain.url)
	f := plant(w)
	child := f.trees[0].children[0]
	family := "/graph?uid=" + string(child.GetUID())
	for _, path := range []string{family, "/journal", "/debug/pprof/heap"} {
		assert.Equal(t, http.StatusNotFound, plain.status(path, ""), "%s is off unless asked for", path)
	}

	w.Await("the graph has the child's owner and dependent", func() bool {
		_, dot := gc.get(family, "")
		return strings.Contains(dot, "root-0") && strings.Contains(dot, "Secret")
	})
	assert.Contains(t, gc.page("/debug/pprof/goroutine?debug=1"), "goroutine profile")
	assert.Equal(t, http.StatusNotFound, gc.status("/debug/pprof/cmdline", ""))

	f.fell()
	f.awaitOutcome()
	w.Await("the journal tells of the child", func() bool { return strings.Contains(gc.page("/journal?uid="+string(child.GetUID())), "root-0") })
	for series, want := range map[string]float64{
		`cascadegc_steps_total{action="delete",policy="Foreground",result="success"}`: 4,
		`cascadegc_steps_total{action="delete",policy="Background",result="success"}`: 12,
		`cascadegc_cascade_duration_seconds_count{policy="Background"}`:               1,
		`cascadegc_cascade_duration_seconds_count{policy="Foreground"}`:               1,
		`cascadegc_cascade_duration_seconds_count{policy="Orphan"}`:                   1,
		`cascadegc_stuck_objects{hold="none"}`:                                        0,
		"cascadegc_graph_objects":                                                     12 + ownLeases,
		"cascadegc_queue_depth":                                                       0,
	} {
		gc.awaitMetric(series, want)
	}
	assert.Positive(t, gc.metrics()["cascadegc_barrier_duration_seconds_count"])
	assert.NotContains(t, gc.page("/metrics"), w.Namespace, "metrics name no object")
}

func TestNotReadyWhileTheServerIsDown(t *testing.T) {
	t.Parallel()
	w, proxy := world.New(t), world.NewProxy(t, world.Plane.Config)
	comeBack := proxy.GoDown()
	gc := replicaOf(w, world.StartGC(t, proxy.Kubeconfig, "run", "-n", w.Namespace, "--leader-elect"))
	gc.AwaitLog("cannot use the Lease, and will keep trying")
	assert.Equal(t, http.StatusOK, gc.status("/healthz", ""))
	assert.Equal(t, http.StatusServiceUnavailable, gc.status("/readyz", ""))
	comeBack()
	gc.awaitLead().AwaitReady()
	assert.Equal(t, http.StatusOK, gc.status("/readyz", ""))
}

// TLS switches authorisation on, and off loopback TLS is required. So this is the path that a Pod takes.
func TestRoutesOverTLSNeedAuthorisation(t *testing.T) {
	in := install(t, overlayWith(t, "serve"))
	t.Cleanup(func() {
		kubectl(t, "delete", "clusterrolebinding", "cascadegc-reviews", "reader", "--ignore-not-found")
	})
	assert.Equal(t, "cascadegc:v1", kubectl(t, "get", "-n", system, "deployment/cascadegc", "-o=jsonpath={..containers[0].image}"))
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	certFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	require.NoError(t, os.WriteFile(certFile, certificate, 0o600))
	require.NoError(t, os.WriteFile(keyFile, key, 0o600))
	trusted, err := cert.NewPoolFromBytes(certificate)
	require.NoError(t, err)

	gc := in.start("--tls-cert-file", certFile, "--tls-key-file", keyFile, "--journal", t.TempDir(), "--serve=pprof")
	gc.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	account := in.Create(world.ServiceAccount, "reader")
	in.Create(world.ServiceAccount, "stranger")
	reader, stranger := loginOf(t, in.Namespace, "reader").BearerToken, loginOf(t, in.Namespace, "stranger").BearerToken
	kubectl(t, "create", "clusterrolebinding", "reader", "--clusterrole=cascadegc-reader", "--serviceaccount="+in.Namespace+":reader")

	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		assert.Equal(t, http.StatusOK, gc.status(path, ""), path)
	}
	for _, path := range []string{"/graph?uid=" + string(account.GetUID()), "/journal"} {
		in.Await("the reader may get "+path, func() bool { return gc.status(path, reader) == http.StatusOK })
		assert.Equal(t, http.StatusUnauthorized, gc.status(path, ""), path)
		assert.Equal(t, http.StatusUnauthorized, gc.status(path, "expired"), path)
		assert.Equal(t, http.StatusForbidden, gc.status(path, stranger), path)
	}
	assert.Equal(t, http.StatusForbidden, gc.status("/debug/pprof/heap", reader), "each path is a right of its own")

	collectOne(in.World, "journalled")
	tokenFile := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(tokenFile, []byte(reader), 0o600))
	in.Await("gc history tells of it", func() bool {
		return strings.Contains(ask(in.World, "history", "--journal", gc.url, "--token-file", tokenFile, "--certificate-authority", certFile), "journalled")
	})

	kubectl(t, "delete", "clusterrolebinding", "cascadegc-reviews")
	in.Await("a caller who cannot be checked is refused", func() bool { return gc.status("/journal", reader) == http.StatusServiceUnavailable })
	assert.NotContains(t, gc.Stderr.String(), reader)
}

func TestBadFlags(t *testing.T) {
	t.Parallel()
	w, proxy := world.New(t), world.NewProxy(t, world.Plane.Config)
	taken := strings.TrimPrefix(proxy.Config.Host, "https://")
	for flags, want := range map[string]string{
		"--serve=everything":                              "takes graph, journal, pprof",
		"--serve=journal --journal=":                      "needs --journal",
		"--serve=graph --listen=":                         "need an address",
		"--listen=8380":                                   "HOST:PORT",
		"--listen=" + taken:                               "address already in use",
		"--tls-cert-file=tls.crt":                         "go together",
		"--tls-cert-file=a --tls-key-file=b":              "load the TLS certificate",
		"--leader-elect --leader-elect-lease-duration=1s": "from 8s",
	} {
		journal := filepath.Join(t.TempDir(), "journal")
		_, stderr, code := world.RunGC(t, proxy.Kubeconfig, append([]string{"run", "-n", w.Namespace, "--journal", journal}, strings.Fields(flags)...)...)
		assert.Equal(t, 2, code, flags)
		assert.Contains(t, stderr, want, flags)
		assert.NoDirExists(t, journal, flags)
	}
	assert.Empty(t, proxy.Requests(world.Any()))
}

func TestVersion(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	assert.Regexp(t, `^cascadegc \S+ \(.*go1\.`, ask(w, "version"))
	assert.Contains(t, ask(w, "version", "-o", "json"), `"platform":`)
}

// ownLeases counts the collector's record and its canary, which are in its graph too.
const ownLeases = 2
