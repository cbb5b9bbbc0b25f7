package cli

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/cascadegc/cascadegc/internal/record/journal"
)

const sampleJournal = "../record/journal/testdata/v1"

func runHistory(t *testing.T, from string, args ...string) (stdout, stderr string, code int) {
	t.Setenv("KUBECONFIG", historyFile(t, "this is no kubeconfig, and history must not need one"))
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	root := newRoot("gc", streams)
	root.SetArgs(append([]string{"history", "--journal", from}, args...))
	code = report(errOut, "gc", root.ExecuteContext(t.Context()))
	return out.String(), errOut.String(), code
}

func historyFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestHistoryTellsApartObjectsThatSharedAName(t *testing.T) {
	stdout, stderr, code := runHistory(t, sampleJournal, "po", "web-0", "-n", "shop")
	assert.Zero(t, code)
	assert.Contains(t, stderr, "warning: skipped line 5")
	assert.Equal(t, `Pod shop/web-0  uid p1
  The collector deleted it.
  Cause:      the deletion of Deployment.apps shop/web (uid d1)
  Through:    ReplicaSet/web-5d9c
  Requester:  release-job
  Reason:     Umzug nach Köln

  2026-03-01T12:00:02Z  failed to delete  background: owner ReplicaSet.apps shop/web-5d9c is gone: the webhook is down
  2026-03-01T12:05:01Z  delete            background: owner ReplicaSet.apps shop/web-5d9c is gone
  2026-03-01T12:05:31Z  gone              deleted by the collector

Pod shop/web-0  uid p2
  Another client deleted it, not this collector.

  2026-03-01T13:00:00Z  shorten grace  grace 0s: it outlived the time that its tree was given to stop
  2026-03-01T13:00:01Z  gone           deleted by another client
`, stdout)
}

func TestHistoryListsWhatHappened(t *testing.T) {
	stdout, stderr, code := runHistory(t, sampleJournal, "--since", "2026-03-01T15:00:00+01:00", "--limit=2")
	assert.Zero(t, code)
	assert.Contains(t, stderr, "the newest 2 of 3 entries")
	assert.Equal(t, `2026-03-01T14:00:01Z  remove finalizer       Node/edge    orphan: all its dependents are freed
2026-03-01T14:00:02Z  gone              lab  Secret/deep  deleted by the collector
`, stdout)
}

func TestHistoryForPrograms(t *testing.T) {
	var fromJSON, fromYAML journal.History
	stdout, _, _ := runHistory(t, sampleJournal, "--uid", "p2", "-o", "json")
	require.NoError(t, json.Unmarshal([]byte(stdout), &fromJSON))
	stdout, _, _ = runHistory(t, sampleJournal, "uid/p2", "-o", "yaml")
	require.NoError(t, yaml.UnmarshalStrict([]byte(stdout), &fromYAML))
	assert.Len(t, fromJSON.Entries, 2)
	assert.Equal(t, fromJSON, fromYAML)

	stdout, stderr, code := runHistory(t, sampleJournal, "pod/other", "-o", "json")
	assert.Equal(t, exitFindings, code)
	assert.Contains(t, stdout, `"entries": []`)
	assert.Contains(t, stderr, "The journal begins at 2026-03-01T12:00:01Z")
}

func TestHistoryNamesAnUnknownType(t *testing.T) {
	for target, want := range map[string]string{
		"helm/shop": `Unknown type "helm"`, "wd/one": "short names are not known", "cronjob/nightly": "No entry matches",
	} {
		_, stderr, code := runHistory(t, sampleJournal, target)
		assert.Equal(t, exitFindings, code, target)
		assert.Contains(t, stderr, want)
	}
}

func TestHistoryJoinsReplicas(t *testing.T) {
	const witnessed = `{"version":1,"time":"2026-03-01T12:05:32Z","step":"gone","deletedBy":"unknown","standby":true,` +
		`"object":{"kind":"Pod","namespace":"shop","name":"web-0","uid":"p1"}}`
	standby := historyFile(t, witnessed)
	_, stderr, _ := runHistory(t, standby, "--uid=p1")
	assert.Contains(t, stderr, "Only a standby saw")

	want, _, _ := runHistory(t, sampleJournal, "--uid=p1")
	stdout, stderr, _ := runHistory(t, standby, "--uid=p1", "--also", sampleJournal)
	assert.Equal(t, want, stdout)
	assert.NotContains(t, stderr, "standby")
}

func TestHistoryKeepsTextFromSteeringTheTerminal(t *testing.T) {
	const hostile = `"a\u001b[2J\nb"`
	file := historyFile(t, strings.ReplaceAll(`{"version":1,"time":"2026-03-01T12:00:00Z","step":X,"object":{"kind":X,"name":X,"namespace":X,"uid":"u"},`+
		`"reason":X,"error":X,"owners":[{"name":X,"uid":X},{"name":X,"uid":X}],"request":{"reason":X,"requester":X}}`, "X", hostile))
	for _, args := range [][]string{nil, {"--uid=u"}} {
		stdout, _, _ := runHistory(t, file, args...)
		assert.Contains(t, stdout, `a\x1b[2J\nb`)
		assert.NotContains(t, stdout, "\x1b")
		assert.NotContains(t, stdout, "\nb")
	}
}

func TestHistoryNamesBadInput(t *testing.T) {
	for args, want := range map[string]string{
		"--journal=":               "--journal is needed",
		"--journal=missing":        "no such file",
		"--journal=history.go":     "holds no journal entry",
		"--journal=ftp://":         "neither a folder nor",
		"--token-file=token":       "need an https URL",
		"--uid=":                   "--uid is empty",
		"--uid=p1 pod/web-0":       "one target or --uid",
		"pod/a pod/b":              "one target or --uid",
		"pod/":                     "TYPE/NAME",
		"--dependents":             "needs a target",
		"--limit=-1":               "--limit is negative",
		"--since=yesterday":        `--since is "yesterday"`,
		"--since=-1h":              `--since is "-1h"`,
		"--since=d":                `--since is "d"`,
		"--output=dot":             "text, json, yaml",
		"--all-namespaces -n shop": "none of the others",
	} {
		stdout, stderr, code := runHistory(t, sampleJournal, strings.Fields(args)...)
		assert.Equal(t, exitError, code, args)
		assert.Contains(t, stderr, want, args)
		assert.Empty(t, stdout, args)
	}
}

func TestSinceTakesDays(t *testing.T) {
	now := time.Now()
	for text, want := range map[string]time.Duration{"90m": 90 * time.Minute, "7d": 168 * time.Hour, "1.5d": 36 * time.Hour} {
		since, err := parseSince(text, now)
		require.NoError(t, err)
		assert.Equal(t, want, now.Sub(since), text)
	}
}

func TestHistoryFromACollector(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer sesame":
			http.Error(w, "a token is needed", http.StatusUnauthorized)
		case r.URL.Path != journal.Route:
			http.Redirect(w, r, journal.Route, http.StatusFound)
		default:
			journal.Handler(sampleJournal).ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	trust := "--certificate-authority=" + historyFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	token := "--token-file=" + historyFile(t, "sesame\n")

	want, _, _ := runHistory(t, sampleJournal, "deploy/web", "--dependents")
	stdout, stderr, code := runHistory(t, server.URL, "deploy/web", "--dependents", trust, token)
	require.Zero(t, code, stderr)
	assert.Equal(t, want, stdout)

	_, stderr, _ = runHistory(t, server.URL, trust)
	assert.Contains(t, stderr, "401 Unauthorized: a token is needed")
	_, stderr, _ = runHistory(t, server.URL, token)
	assert.Contains(t, stderr, "certificate")
	_, stderr, _ = runHistory(t, server.URL+"/elsewhere", trust, token)
	assert.Contains(t, stderr, "302 Found")
}
