package graceful

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// behindProxy makes gc, and nothing else, reach the server through a proxy.
func (s stage) behindProxy() (stage, *world.Proxy) {
	proxy := world.NewProxy(s.T, world.Plane.Config)
	s.kubeconfig = proxy.Kubeconfig
	return s, proxy
}

func TestALaggingWatchDoesNotEndTheWaitEarly(t *testing.T) {
	s, proxy := parallelStage(t).behindProxy()
	s.collect()
	root := s.Create(world.ConfigMap, "root")
	p := s.start("wait", "cm/root")
	p.AwaitLog("0 of 1 gone")
	s.Await("Secrets are watched", func() bool { return proxy.Count(world.Any(world.Watch).Of(world.Secret)) > 0 })

	catchUp := proxy.Lag(world.Secret)
	unseen := s.Held(world.Secret, "unseen", []string{world.Hold}, root.Ref())
	s.Delete(root, metav1.DeletePropagationBackground)
	p.AwaitLog("waiting for", "/unseen")
	catchUp()
	s.Release(unseen)
	assert.Zero(t, p.Wait())
}

func TestAKindThatMayNotBeWatchedDoesNotPassForGone(t *testing.T) {
	s, proxy := parallelStage(t).behindProxy()
	root := s.Create(world.ConfigMap, "root")
	proxy.Inject(world.Any(world.Watch).Of(world.ConfigMap), world.Refuse(http.StatusForbidden, metav1.StatusReasonForbidden))
	s.exits(1, "wait", "cm/root", "--timeout=2s")

	p := s.start("wait", "cm/root")
	p.AwaitLog("0 of 1 gone")
	s.Delete(root, metav1.DeletePropagationBackground)
	assert.Zero(t, p.Wait(), "lists stand in for the watch")
}

func TestAWaitOutlastsAnOutage(t *testing.T) {
	s, proxy := parallelStage(t).behindProxy()
	root := s.Create(world.ConfigMap, "root")
	p := s.start("wait", "cm/root")
	p.AwaitLog("0 of 1 gone")

	comeBack := proxy.GoDown()
	s.Delete(root, metav1.DeletePropagationBackground)
	require.True(t, p.Running())
	comeBack()
	assert.Zero(t, p.Wait())
}

func TestTheRecordStaysIfOnlyTheReplyToTheDeleteIsLost(t *testing.T) {
	s, proxy := parallelStage(t).behindProxy()
	root := s.Create(world.ConfigMap, "root")
	proxy.Inject(world.Any(world.Delete).For(root), world.LoseReply)
	s.exits(2, "stop", "cm/root", "--grace-period=60")
	s.AwaitTerminating(root)
	assert.EqualValues(t, 60, s.record(root).Grace)
}

func TestDeadlinesAreByTheServersClock(t *testing.T) {
	for name, ahead := range map[string]time.Duration{"ahead": 3 * time.Hour, "behind": -3 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			s, proxy := parallelStage(t).behindProxy()
			proxy.Inject(world.Any(world.Discover), func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				w.Header().Set("Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
				server.ServeHTTP(w, r)
			})
			inAnHour, root := time.Now().Add(ahead+time.Hour), s.Create(world.ConfigMap, "root")
			pod := s.Create(world.BoundPod, "pod", root.Blocking())

			s.gc("stop", "cm/root", "--grace-period=1h", "--force-after=1h")
			assert.WithinDuration(t, inAnHour, s.record(root).Deadline, 20*time.Minute)
			assert.WithinDuration(t, inAnHour, s.record(root).ForceAt, 20*time.Minute)
			if ahead > 0 { // or else the Pod's real timestamp is past the deadline
				assert.InDelta(t, 3000, s.grace(pod), 600, "the fallback keeps the same clock")
			}

			s.gc("suspend", "--for=1h")
			var terms annotations.Suspension
			text := s.existing(lease, "cascadegc-suspend-namespace-"+s.Namespace).GetAnnotations()[annotations.SuspensionKey]
			require.NoError(t, json.Unmarshal([]byte(text), &terms))
			assert.WithinDuration(t, inAnHour, terms.Until, 20*time.Minute)
		})
	}
}
