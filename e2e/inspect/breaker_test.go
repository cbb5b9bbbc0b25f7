package inspect

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/operate/repair"
)

// tripCluster records the cluster's breaker, so its tests cannot run beside others.
func tripCluster(w *world.World, namespaces []string) world.Object {
	system := *w
	system.Namespace = annotations.ClusterRecords
	lease := record(&system, annotations.BreakerRecord, annotations.Suspension{Breaker: true, Namespaces: namespaces})
	w.T.Cleanup(func() { _ = w.API(lease).Delete(context.Background(), lease.GetName(), metav1.DeleteOptions{}) })
	return lease
}

func termsOf(w *world.World, lease world.Object) (terms annotations.Suspension) {
	w.T.Helper()
	require.NoError(w.T, json.Unmarshal([]byte(w.Get(lease).GetAnnotations()[annotations.SuspensionKey]), &terms))
	return terms
}

func TestResumeReleasesOneNamespaceOfABreakerThatHoldsEverywhere(t *testing.T) {
	w, other := world.New(t), world.New(t)
	lease := tripCluster(w, nil)
	w.Create(world.Secret, "garbage", gone(w, "owner"))
	other.Create(world.Secret, "wanted", gone(other, "owner"))
	resume := func(kubeconfig string, args ...string) {
		_, stderr, exit := world.RunGC(t, kubeconfig, append([]string{"resume"}, args...)...)
		require.Zero(t, exit, stderr)
	}

	assert.Equal(t, []string{"garbage"}, names(ask[plan.Plan](w, 0, "resume", "--dry-run").Deleted))
	assert.Equal(t, lease.GetResourceVersion(), w.Get(lease).GetResourceVersion())
	resume(world.Plane.Kubeconfig, "-n", w.Namespace)
	terms := termsOf(w, lease)
	assert.Equal(t, []string{w.Namespace}, terms.Released)
	assert.Subset(t, terms.Namespaces, []string{"", other.Namespace})
	assert.NotContains(t, terms.Namespaces, w.Namespace)

	// A collector adds a namespace between the reading and the update.
	proxy := world.NewProxy(t, world.Plane.Config)
	terms.Namespaces = append(terms.Namespaces, "added")
	meta, err := terms.Record(lease.GetNamespace(), lease.GetName())
	require.NoError(t, err)
	changed, once := w.Get(lease), sync.Once{}
	changed.SetAnnotations(meta.Annotations)
	proxy.Inject(world.Any(world.Update), func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		once.Do(func() {
			_, err := w.API(lease).Update(r.Context(), changed, metav1.UpdateOptions{})
			assert.NoError(t, err)
		})
		server.ServeHTTP(reply, r)
	})
	resume(proxy.Kubeconfig, "--breaker", "--cluster-scoped")
	terms = termsOf(w, lease)
	assert.Equal(t, []string{""}, terms.Released)
	assert.Subset(t, terms.Namespaces, []string{"added", other.Namespace})
}

func TestRepairEndsTheHoldOnlyWhereASecondReadingFindsNothing(t *testing.T) {
	w, other := world.New(t), world.New(t)
	lease := tripCluster(w, []string{w.Namespace, other.Namespace})
	stale := gone(w, "owner")
	w.Create(world.ConfigMap, "owner")
	w.Create(world.Secret, "first", stale)

	proxy := world.NewProxy(t, world.Plane.Config)
	goOn := proxy.Stall(world.Any(world.Patch))
	repairing := world.StartGC(t, proxy.Kubeconfig, "repair", "--yes", "-n", w.Namespace)
	w.Await("the repair has read the namespace", func() bool { return proxy.Count(world.Any(world.Patch)) > 0 })
	w.Create(world.Secret, "late", stale)
	goOn()
	assert.Zero(t, repairing.Wait())
	assert.Contains(t, repairing.Stdout.String(), "more objects arrived during the repair")
	assert.Equal(t, lease.GetResourceVersion(), w.Get(lease).GetResourceVersion())

	assert.True(t, ask[repair.Repairs](w, 0, "repair", "--yes").Breakers[0].Done)
	terms := termsOf(w, lease)
	assert.Equal(t, []string{other.Namespace}, terms.Namespaces)
	assert.Empty(t, terms.Released)

	// Were it deleted while it still held somewhere, a collector would take that for a release.
	mend := proxy.Inject(world.Any(world.Delete), world.Refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError))
	askAs[repair.Repairs](other, proxy.Kubeconfig, 2, "repair", "--yes")
	assert.Equal(t, []string{}, termsOf(w, lease).Namespaces)
	mend()
	_, stderr, exit := world.RunGC(t, proxy.Kubeconfig, "repair", "--yes", "-n", other.Namespace)
	assert.Zero(t, exit, stderr)
	assert.Nil(t, w.Get(lease))
}
