package operations

import (
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// replica is a running gc and its HTTP address.
type replica struct {
	*world.Process
	w      *world.World
	url    string
	client *http.Client
}

func replicaOf(w *world.World, p *world.Process) *replica {
	w.T.Helper()
	_, url, _ := strings.Cut(p.AwaitLog("msg=listening"), "url=")
	return &replica{Process: p, w: w, url: url, client: http.DefaultClient}
}

func (r *replica) awaitLead() *replica {
	r.w.T.Helper()
	r.AwaitLog("msg=leading")
	return r
}

// get sends the token unless it is empty.
func (r *replica) get(path, token string) (status int, body string) {
	r.w.T.Helper()
	request, err := http.NewRequestWithContext(r.w.T.Context(), http.MethodGet, r.url+path, nil)
	require.NoError(r.w.T, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := r.client.Do(request)
	require.NoError(r.w.T, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(r.w.T, err)
	return response.StatusCode, string(data)
}

func (r *replica) status(path, token string) int {
	r.w.T.Helper()
	status, _ := r.get(path, token)
	return status
}

func (r *replica) page(path string) string {
	r.w.T.Helper()
	status, body := r.get(path, "")
	require.Equal(r.w.T, http.StatusOK, status, body)
	return body
}

// metrics is one scrape, by series as it is printed.
func (r *replica) metrics() map[string]float64 {
	r.w.T.Helper()
	values := map[string]float64{}
	for line := range strings.Lines(r.page("/metrics")) {
		if space := strings.LastIndexByte(line, ' '); !strings.HasPrefix(line, "#") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			require.NoError(r.w.T, err)
			values[line[:space]] = value
		}
	}
	return values
}

func (r *replica) awaitMetric(series string, want float64) {
	r.w.T.Helper()
	r.w.Await(series+" is "+strconv.FormatFloat(want, 'g', -1, 64), func() bool {
		value, present := r.metrics()[series]
		return present && value == want
	})
}

func (r *replica) assertNeverForbidden() {
	r.w.T.Helper()
	assert.Empty(r.w.T, r.Stderr.Lines("is forbidden"))
}
