package collector_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// Every request counts, the barrier's and the Events too. It is not parallel,
// since a kind that another test defines would add to them.
func TestADependentCostsAboutOneRequest(t *testing.T) {
	// Enough of them to carry the barrier, which reads each kind once. Background has none.
	sizes := map[metav1.DeletionPropagation]int{background: 100, foreground: 700, orphan: 500}
	s := newScene(t)
	for _, policy := range policies { // orphan is last, and leaves its dependents
		owner, dependents := s.Create(world.Secret, "owner"), sizes[policy]
		s.createMany("dependent", dependents, owner.Blocking())
		s.gc.AwaitSettled()
		before := s.proxy.Count(world.Any())

		s.Delete(owner, policy)
		s.AwaitGone(owner)
		s.AwaitEvent(owner, "CascadeFinished")
		cost := float64(s.proxy.Count(world.Any())-before) / float64(dependents)
		t.Logf("%s: %.3f requests a dependent", policy, cost)
		assert.GreaterOrEqual(t, cost, 1.0, policy)
		assert.LessOrEqual(t, cost, 1.1, policy)
		if policy != orphan {
			require.Empty(t, s.list(world.ConfigMap))
		}
	}
	assert.Len(t, s.list(world.ConfigMap), sizes[orphan])
}

func TestTheBarrierCatchesUpWithALargeKind(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.createMany("bulk", 1100)
	// With a selector the server does not count what is left of a list, so the kind could be of any size.
	s.proxy.Inject(world.Any(world.List).Of(world.ConfigMap), func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.URL.RawQuery += "&labelSelector=%21no-such-label"
		server.ServeHTTP(w, r)
	})
	s.start(collector.Options{})

	shortWatches := world.Match(func(r world.Request) bool {
		seconds, _ := strconv.Atoi(r.Query.Get("timeoutSeconds"))
		return r.Verb == world.Watch && seconds < 10
	}).Of(world.ConfigMap)
	laterPages := world.Match(func(r world.Request) bool { return r.Query.Has("continue") }).Of(world.ConfigMap)
	s.proxy.LagWatches(world.Match(func(r world.Request) bool { return !shortWatches(r) }).Of(world.ConfigMap))
	// Without progress reports from etcd, only a write moves a watch up to the list's version.
	s.proxy.Inject(shortWatches, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		assert.NoError(t, s.tryCreate(fmt.Sprint("tick-", s.proxy.Count(shortWatches))))
		server.ServeHTTP(w, r)
	})

	round := 0
	orphanAHiddenDependent := func() (paged bool) {
		round++
		s.proxy.Cut(shortWatches) // so that the watch in use is a long one, which lags
		s.Await("the watch in use is a long one", func() bool {
			watches := s.proxy.Requests(world.Any(world.Watch).Of(world.ConfigMap))
			return len(watches) > 0 && !shortWatches(watches[len(watches)-1])
		})
		owner := s.Create(world.Secret, "owner")
		hidden := s.Create(world.ConfigMap, fmt.Sprint("on-the-last-page-", round), owner.Ref())
		before := s.proxy.Count(laterPages)
		s.Delete(owner, orphan)
		s.AwaitGone(owner)
		s.assertFreed(hidden)
		return s.proxy.Count(laterPages) > before
	}

	// A short watch may time out on a slow machine, which is as safe and costs a list.
	s.Await("a short watch spares the barrier a full list", func() bool { return !orphanAHiddenDependent() })
	assert.NotEmpty(t, s.proxy.Requests(shortWatches))

	s.proxy.Lag(world.ConfigMap)
	assert.True(t, orphanAHiddenDependent(), "with no watch to catch up by, only a list can show the dependent")
	assert.NotEmpty(t, s.proxy.Requests(func(r world.Request) bool { return r.Query.Get("limit") == "1" }), "the kind is remembered as large")
}
