package collector_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestACascadeHasEventsOnItsRootAlone(t *testing.T) {
	t.Parallel()
	for policy, message := range map[metav1.DeletionPropagation]string{
		background: "deleting its dependents in the background",
		foreground: "deleting its dependents in the foreground",
		orphan:     "freeing its dependents",
	} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			root := s.Create(world.Secret, "root")
			middle := s.Create(world.ServiceAccount, "middle", root.Blocking())
			s.Create(world.ConfigMap, "leaf", middle.Blocking())
			s.gc.AwaitSettled()
			resume := s.proxy.Stall(steps)

			s.Delete(root, policy)
			started := s.AwaitEvent(root, "CascadeStarted")
			assert.Equal(t, message, started.Message)
			assert.Equal(t, corev1.EventTypeNormal, started.Type)
			assert.Equal(t, "cascadegc", started.Source.Component)
			assert.Empty(t, s.Events(root, "CascadeFinished"))

			resume()
			s.AwaitEvent(root, "CascadeFinished")
			assert.Len(t, s.Events(root, "CascadeStarted"), 1)
			assert.Empty(t, s.Events(middle, "CascadeStarted"))
		})
	}
}
