package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

const (
	secrets = "/api/v1/namespaces/shop/secrets"
	pods    = "/api/v1/namespaces/shop/pods"
	holds   = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
)

// server has one object of each kind. It first answers a path with its refusals, in turn.
type server struct {
	mutex    sync.Mutex
	refusals map[string][]int
	requests map[string]int
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const resource = `{"name":%q,"kind":%q,"namespaced":true,"verbs":["list","watch","delete"]}`
	s.mutex.Lock()
	defer s.mutex.Unlock()
	path := r.URL.Path
	s.requests[path]++
	if refusals := s.refusals[path]; s.requests[path] <= len(refusals) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(refusals[s.requests[path]-1])
		return
	}
	w.Header().Set("Content-Type", "application/json")
	switch path {
	case "/api":
		fmt.Fprint(w, `{"kind":"APIVersions","versions":["v1"]}`)
	case "/apis":
		fmt.Fprint(w, `{"kind":"APIGroupList","groups":[
			{"name":"coordination.k8s.io","versions":[{"groupVersion":"coordination.k8s.io/v1","version":"v1"}]}]}`)
	case "/api/v1":
		fmt.Fprintf(w, `{"groupVersion":"v1","resources":[`+resource+","+resource+","+resource+"]}",
			"pods", "Pod", "secrets", "Secret", "events", "Event")
	case "/apis/coordination.k8s.io/v1":
		fmt.Fprintf(w, `{"groupVersion":"coordination.k8s.io/v1","resources":[`+resource+"]}", "leases", "Lease")
	default:
		fmt.Fprintf(w, `{"kind":"PartialObjectMetadataList","apiVersion":"meta.k8s.io/v1",
			"items":[{"metadata":{"namespace":"shop","name":"one","uid":%q}}]}`, path)
	}
}

func readShop(t *testing.T, refusals map[string][]int) (_ *inventory.Inventory, requests map[string]int) {
	s := &server{refusals: refusals, requests: map[string]int{}}
	listener := httptest.NewServer(s)
	defer listener.Close()
	cluster, err := Connect(t.Context(), &rest.Config{Host: listener.URL})
	require.NoError(t, err)
	defer cluster.Close()
	inv, err := cluster.Read(t.Context(), Options{Namespace: "shop"})
	require.NoError(t, err)
	return inv, s.requests
}

func TestEachKindButEventsIsListedOnce(t *testing.T) {
	inv, requests := readShop(t, nil)
	assert.Empty(t, inv.Gaps)
	assert.False(t, inv.HoldsHidden)
	for path, want := range map[string]int{pods: 1, secrets: 1, holds: 1, "/api/v1/namespaces/shop/events": 0} {
		assert.Equal(t, want, requests[path], path)
	}
}

func TestABusyServerIsAskedAgainAndABrokenAPIIsAGap(t *testing.T) {
	inv, requests := readShop(t, map[string][]int{pods: {http.StatusTooManyRequests}, secrets: {http.StatusServiceUnavailable}})
	assert.True(t, inv.Listed(inventory.Scope{Kind: inventory.Pod, Namespace: "shop"}))
	assert.Equal(t, 1, requests[secrets])
	require.Len(t, inv.Gaps, 1)
	assert.Equal(t, "Secret", inv.Gaps[0].Kind)
	assert.Equal(t, inventory.APIUnavailable, inv.Gaps[0].Cause)
}

func TestForbiddenHoldsAreHiddenButNoGap(t *testing.T) {
	inv, _ := readShop(t, map[string][]int{holds: {http.StatusForbidden}})
	assert.True(t, inv.HoldsHidden)
	assert.Empty(t, inv.Gaps)
}
