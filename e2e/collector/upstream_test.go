package collector_test

// What only a real API server can confirm about how it is read and patched.

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/kube"
)

func connect(t *testing.T, config *rest.Config) kube.Client {
	client, err := kube.New(config)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

var configMaps = kube.Resource{GroupVersionResource: world.ConfigMap.GroupVersionResource, Kind: "ConfigMap"}

func TestACRDWithNoServedVersionHoldsNothingUp(t *testing.T) {
	s := newStage(t)
	widget, crd := s.Define("v1")
	_, err := s.API(crd).Patch(t.Context(), crd.GetName(), types.JSONPatchType,
		[]byte(`[{"op": "replace", "path": "/spec/versions/0/served", "value": false}]`), metav1.PatchOptions{})
	require.NoError(t, err)
	s.awaitUnreadable(widget, "v1")
	s.start(collector.Options{})

	owner := s.Create(world.Secret, "owner")
	s.Delete(owner, orphan)
	s.AwaitGone(owner)
	s.Await("the inspect commands see no gap either", func() bool {
		cluster, err := live.Connect(t.Context(), world.Plane.Config)
		require.NoError(t, err)
		inv, err := cluster.Read(t.Context(), live.Options{Namespace: s.Namespace})
		require.NoError(t, err)
		return len(inv.Gaps) == 0
	})
}

func TestAnAPIServiceThatIsLabelledAsNotManagedIsAggregated(t *testing.T) {
	s := newStage(t)
	b := unavailableAPIService(s, world.Object{})
	_, err := s.Client.Resource(kube.APIServices.GroupVersionResource).Patch(t.Context(), "v1"+b.resource[1:], types.MergePatchType,
		[]byte(`{"metadata": {"labels": {"kube-aggregator.kubernetes.io/automanaged": "false"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	s.start(collector.Options{BarrierTimeout: time.Millisecond})

	s.awaitRequests(1, func(r world.Request) bool { return r.Resource == kube.APIServices.GroupResource() })
	survey := s.proxy.Requests(func(r world.Request) bool { return r.Resource == kube.APIServices.GroupResource() })[0]
	page, err := connect(t, world.Plane.Config).List(t.Context(), kube.APIServices, kube.ListOptions{Labels: survey.Query.Get("labelSelector")})
	require.NoError(t, err)
	require.Len(t, page.Objects, 1, "the survey asks for this one, and for none of the server's own")
	assert.Equal(t, "v1"+b.resource[1:], page.Objects[0].Name)
}

func TestTheServerSaysWhoMayList(t *testing.T) {
	t.Parallel()
	stranger := rest.CopyConfig(world.Plane.Config)
	stranger.Impersonate.UserName = "stranger"
	for config, want := range map[*rest.Config]bool{world.Plane.Config: true, stranger: false} {
		allowed, err := connect(t, config).MayList(t.Context(), configMaps, "default")
		require.NoError(t, err)
		assert.Equal(t, want, allowed)
	}
}

func TestA403AtTheStartIsWaitedOut(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	loaded := s.proxy.Inject(world.Any(), world.Refuse(http.StatusForbidden, metav1.StatusReasonForbidden))
	gc := s.startProcess("--ignore-forbidden")
	gc.AwaitLog("level=WARN", "giving up if that lasts")
	loaded()
	gc.AwaitReady()
	s.checkBackgroundGoesOn()
}

func TestThousandsOfReferencesCanBeDropped(t *testing.T) {
	t.Parallel()
	const count = 3500
	w, client := world.New(t), connect(t, world.Plane.Config)
	owners, indexes := make([]metav1.OwnerReference, count), make([]int, count)
	for i := range count {
		owners[i], indexes[i] = metav1.OwnerReference{APIVersion: "none.example.com/v1", Kind: "None", Name: "n", UID: types.UID(fmt.Sprint(i))}, i
	}
	drop := func(o graph.Object, indexes []int) (graph.Object, error) {
		return client.Patch(t.Context(), configMaps, o.Namespace, o.Name, kube.DropReferences(o, indexes))
	}
	for name, kept := range map[string]int{"all": 0, "all-but-one": 1} {
		dependent := w.Create(world.ConfigMap, name, owners...)
		stale, err := client.Get(t.Context(), configMaps, w.Namespace, name)
		require.NoError(t, err)
		w.Edit(dependent, func(o *unstructured.Unstructured) { o.SetLabels(map[string]string{"changed": "true"}) })
		_, err = drop(stale, indexes[kept:])
		require.True(t, apierrors.IsInvalid(err), err)

		fresh, err := client.Get(t.Context(), configMaps, w.Namespace, name)
		require.NoError(t, err)
		freed, err := drop(fresh, indexes[kept:])
		require.NoError(t, err)
		assert.True(t, slices.Equal(fresh.Owners[:kept], freed.Owners), name)
	}
}
