package status

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/daemon/trial"
)

// The objects are of one kind, so that the observer sees each change in order.
func testTrial(t *testing.T) {
	w, proxy := world.New(t), world.NewProxy(t, world.Plane.Config)
	gc := startCollector(w, proxy.Config, "--observe", "--serve=verdict", "-n", w.Namespace)
	owner := w.Create(world.ConfigMap, "owner")
	plain := w.Create(world.ConfigMap, "plain", owner.Ref())
	precious := w.CreateWith(world.ConfigMap, metav1.ObjectMeta{
		Name: "precious", OwnerReferences: []metav1.OwnerReference{owner.Ref()}, Annotations: map[string]string{annotations.Protect: "true"},
	})
	assert.Contains(t, admin(w).in(w.Namespace).stderr("plan", "configmap/owner"), "does not honour protection")
	w.Delete(owner, background)
	w.AwaitGone(plain, precious)

	var verdict trial.Verdict
	w.Await("both deletions are judged", func() bool {
		require.NoError(t, json.Unmarshal([]byte(gc.get("/verdict")), &verdict))
		return verdict.Agreed.Deleted+verdict.Disagreed.Deleted+verdict.Unjudged == 2
	})
	assert.Equal(t, trial.Agreed{Deleted: 1}, verdict.Agreed)
	require.Len(t, verdict.Cases, 1)
	assert.Equal(t, precious.GetUID(), verdict.Cases[0].UID)

	assert.Zero(t, gc.Terminate())
	assert.True(t, gc.Stderr.Has("verdict: stock disagreed", "precious", "protect"), gc.Stderr)
	assert.True(t, gc.Stderr.Has("msg=verdict ", "agreed.deleted=1", "disagreed.deleted=1"), gc.Stderr)
	assert.Zero(t, proxy.Count(world.Writes().Of(lease)), "it publishes nothing")
}
