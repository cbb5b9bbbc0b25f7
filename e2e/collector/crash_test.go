package collector_test

// P6: a crash breaks none of the promises.

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// crashAfterOneStep starts gc, lets one write reach the server, and kills gc before it has the reply.
func (s *scene) crashAfterOneStep() {
	var begun, landed atomic.Bool
	mend := s.proxy.Inject(steps, func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
		if !begun.Swap(true) {
			server.ServeHTTP(httptest.NewRecorder(), r)
			landed.Store(true)
		}
		<-r.Context().Done()
	})
	defer mend()
	gc := s.startProcess()
	s.Await("gc takes a step", landed.Load)
	gc.Kill()
}

func TestACrashAfterEveryStep(t *testing.T) {
	t.Parallel()
	for _, policy := range policies {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			s := newStage(t)
			root, keeper := s.Create(world.Secret, "root"), s.Create(world.Secret, "keeper")
			middle := s.Create(world.ServiceAccount, "middle", root.Blocking())
			leaf := s.Create(world.ConfigMap, "leaf", middle.Blocking())
			shared := s.Create(world.ConfigMap, "shared", root.Blocking(), keeper.Ref())
			exists := func(o world.Object) bool { return s.Get(o) != nil }
			s.proxy.Lag(world.ConfigMap)
			s.Delete(root, policy)

			doomed := []world.Object{root, middle, leaf}
			if policy == orphan {
				doomed = doomed[:1]
			}
			crashes := 0
			for ; slices.ContainsFunc(doomed, exists) || len(s.Get(shared).GetOwnerReferences()) > 1; crashes++ {
				require.Less(t, crashes, 10, "the steps make no progress")
				s.crashAfterOneStep()
				s.AssertAlive(keeper, shared)
				switch {
				case policy == foreground:
					assert.True(t, exists(root) || !exists(middle), "the root went early")
					assert.True(t, exists(middle) || !exists(leaf), "the middle went early")
				case policy == orphan && !exists(root):
					s.assertFreed(middle)
					s.AwaitOwners(leaf, middle)
				}
			}
			assert.GreaterOrEqual(t, crashes, 3)
			s.AwaitOwners(shared, keeper)
		})
	}
}

// The new process sees the owners long before it can see their dependents.
func TestARestartWaitsForASlowFirstList(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	gc := s.startProcess().AwaitReady()
	s.proxy.Lag(world.ConfigMap)
	orphaning, waiting := s.Create(world.Secret, "orphaning"), s.Create(world.Secret, "waiting")
	freed, blocker := s.Create(world.ConfigMap, "freed", orphaning.Ref()), s.Held(world.ConfigMap, "blocker", held, waiting.Blocking())
	lists := world.Any(world.List).Of(world.ConfigMap)
	resume, before := s.proxy.Stall(lists), s.proxy.Count(lists)
	s.Delete(orphaning, orphan)
	s.Delete(waiting, foreground)
	s.awaitRequests(before+1, lists)
	gc.Kill()

	s.startProcess("--barrier-timeout=1h").AwaitLog("OrphanWaiting", "configmaps")
	s.AwaitTerminating(orphaning, waiting)
	resume()
	s.AwaitGone(orphaning)
	s.assertFreed(freed)
	s.AwaitTerminating(blocker, waiting)
}
