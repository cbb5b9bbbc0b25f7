//go:build go1.25

package metrics

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// source takes a given time to list what is stuck.
type source struct {
	status collector.Status
	stuck  []collector.Stuck
	takes  time.Duration
	counts int
}

func (s *source) Status() collector.Status { return s.status }
func (s *source) Stuck() []collector.Stuck {
	s.counts++
	<-time.After(s.takes)
	return s.stuck
}

func (s *source) add(uid types.UID, since time.Time, hold propagation.Hold) {
	s.stuck = append(s.stuck, collector.Stuck{Object: graph.Identity{Name: string(uid), UID: uid}, Since: since, Hold: hold})
}

func scrape(handler http.Handler) string {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return reply.Body.String()
}

func TestStepsAreCountedByResult(t *testing.T) {
	m := New()
	m.Record(collector.Record{Type: collector.Stepped, Action: propagation.DropReferences})
	m.Record(collector.Record{Type: collector.Stepped, Action: propagation.Delete, Policy: "Orphan", Err: errors.New("denied")})
	page := scrape(m.Handler(&source{}))
	assert.Contains(t, page, `cascadegc_steps_total{action="drop_references",policy="none",result="success"} 1`)
	assert.Contains(t, page, `cascadegc_steps_total{action="delete",policy="Orphan",result="error"} 1`)
}

func TestStuckLeavesOutWhatIsNotDueAndCountsTheProtectedApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, now := &source{}, time.Now()
		s.add("since-unknown", time.Time{}, propagation.NotHeld)
		s.add("protected", now.Add(-time.Hour), propagation.Protected)
		s.add("oldest", now.Add(-time.Minute), propagation.NotHeld)
		s.add("newer", now.Add(-time.Second), propagation.NotHeld)
		s.add("in-grace", now.Add(time.Minute), propagation.NotHeld)
		page := scrape(New().Handler(s))
		for _, line := range []string{
			`cascadegc_stuck_objects{hold="none"} 3`, `cascadegc_oldest_stuck_age_seconds{hold="none"} 60`,
			`cascadegc_stuck_objects{hold="protected"} 1`, `cascadegc_oldest_stuck_age_seconds{hold="protected"} 3600`,
			`cascadegc_stuck_objects{hold="suspended"} 0`, `cascadegc_oldest_stuck_age_seconds{hold="suspended"} 0`,
		} {
			assert.Contains(t, page, line+"\n")
		}
	})
}

func TestSuspensionsAreCountedByScope(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, now := &source{}, time.Now()
		for _, terms := range []graph.Suspension{
			{Since: now.Add(-time.Hour), Namespace: "shop", Roots: []types.UID{"root"}},
			{Since: now.Add(-time.Minute), Roots: []types.UID{"cluster-scoped"}},
			{Since: now.Add(-time.Second)},
		} {
			s.status.Suspensions = append(s.status.Suspensions, collector.Suspension{Suspension: terms})
		}
		page := scrape(New().Handler(s))
		for _, line := range []string{
			`cascadegc_suspensions{scope="tree"} 2`, `cascadegc_oldest_suspension_age_seconds{scope="tree"} 3600`,
			`cascadegc_suspensions{scope="cluster"} 1`, `cascadegc_oldest_suspension_age_seconds{scope="cluster"} 1`,
			`cascadegc_suspensions{scope="namespace"} 0`, `cascadegc_oldest_suspension_age_seconds{scope="namespace"} 0`,
		} {
			assert.Contains(t, page, line+"\n")
		}
	})
}

func TestScrapesCannotKeepTheGraphBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &source{takes: 100 * time.Millisecond}
		handler := New().Handler(s)
		for range 15 {
			scrape(handler)
			<-time.After(time.Second)
		}
		assert.Equal(t, 2, s.counts)
	})
}
