package oncall

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	unguarded     = `cascadegc_stuck_objects{hold="none"}`
	suspensions   = `cascadegc_suspensions{scope="namespace"}`
	suspensionAge = `cascadegc_oldest_suspension_age_seconds{scope="namespace"}`
)

// stopTree stops an owner with one Pod. There is no kubelet, so the Pod stays as on a dead node.
func stopTree(w *world.World, grace string) {
	root := w.Create(world.Secret, "root")
	pod := w.Create(world.BoundPod, "pod", w.Create(world.ConfigMap, "middle", root.Blocking()).Blocking())
	command(w, "stop", "secret/root", "--grace-period="+grace, "--yes")
	w.AwaitTerminating(pod)
}

func TestASuspensionDoesNotSilenceTheStuckAlert(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	gc := collect(w, world.Plane.Kubeconfig)
	stopTree(w, "1s")
	command(w, "suspend")
	state := steady(gc.awaitExactly(scrape{suspensions: 1, unguarded: 3, `cascadegc_stuck_objects{hold="suspended"}`: 0}))
	state.assertFires(t, 2*time.Hour, "CascadegcDeletionStuck")
	state.assertFires(t, 25*time.Hour, "CascadegcDeletionStuck", "CascadegcSuspensionOld")
}

func TestALongGracePeriodPagesNobody(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	gc := collect(w, world.Plane.Kubeconfig)
	stopTree(w, "50m")
	// Scrapes share a count, so a marker shows that this one is from after the stop.
	owner := w.Create(world.Secret, "owner")
	w.CreateWith(world.ConfigMap, metav1.ObjectMeta{
		Name: "marker", OwnerReferences: []metav1.OwnerReference{owner.Ref()}, Annotations: map[string]string{annotations.Protect: "true"},
	})
	w.Delete(owner, background)
	steady(gc.awaitExactly(scrape{`cascadegc_stuck_objects{hold="protected"}`: 1, unguarded: 0})).assertFires(t, 49*time.Minute)
}

func TestASuspensionsAgeOutlivesTheCollectorButNotItsExpiry(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	command(w, "suspend", "--timeout=1ms")
	leases, err := w.Client.Resource(kube.Leases.GroupVersionResource).Namespace(w.Namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, leases.Items, 1)
	created := leases.Items[0].GetCreationTimestamp().UTC()
	w.Await("it is two seconds old", func() bool { return time.Since(created) > 2*time.Second })

	gc := collect(w, world.Plane.Kubeconfig)
	gc.AwaitLog("suspension in force", "since="+created.Format(time.RFC3339))
	least := time.Since(created)
	assert.GreaterOrEqual(t, gc.scrape()[suspensionAge], least.Seconds())

	command(w, "suspend", "--for=1h")
	gc.AwaitLog("suspension changed", "since="+created.Format(time.RFC3339))
	command(w, "suspend", "--for=1s", "--timeout=1ms")
	gc.AwaitLog("suspension expired")
	gc.awaitExactly(scrape{suspensions: 0, suspensionAge: 0})
	stdout, _ := command(w, "status")
	assert.Contains(t, stdout, "expired: the namespace "+w.Namespace)

	again := time.Now().Truncate(time.Second)
	command(w, "suspend")
	age := gc.await(suspensions, 0)[suspensionAge]
	assert.LessOrEqual(t, age, time.Since(again).Seconds(), "it has the same Lease, and is new all the same")
}
