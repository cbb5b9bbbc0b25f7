// Package twoservers_test has two API servers on one etcd, as a cluster with a
// highly available control plane does, and lets the second fall behind.
package twoservers_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/resourceversion"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

func TestASecondServerThatLags(t *testing.T) {
	etcd := newRelay(t, world.Plane.Env.ControlPlane.Etcd.URL.Host)
	widget, _ := world.New(t).Define("v1")
	second, stop, err := world.Plane.StartSecondServer("/namespaces#"+etcd.url, "/configmaps#"+etcd.url,
		kube.CRDs.Group+"/"+kube.CRDs.Resource+"#"+etcd.url, widget.Group+"/"+widget.Resource+"#"+etcd.url)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, stop()) })

	t.Run("hides no dependent from an orphan deletion", func(t *testing.T) { testOrphan(t, second, etcd) })
	t.Run("keeps custom kinds in the etcd of the CRDs", func(t *testing.T) { testPin(t, second, etcd, widget) })
	t.Run("leaves nothing behind in a deleted namespace", func(t *testing.T) { testNamespace(t, second, etcd) })
}

func testOrphan(t *testing.T, second *rest.Config, etcd *relay) {
	w, proxy := world.New(t), world.NewProxy(t, second)
	c := w.Collect(proxy.Config, collector.Options{})
	c.AwaitSettled()
	lists := world.Any(world.List).Of(world.ConfigMap)
	before := proxy.Count(lists)

	release := etcd.hold(t)
	owner := w.Create(world.Secret, "owner")
	hidden := w.Create(world.ConfigMap, "hidden", owner.Ref())
	w.Delete(owner, metav1.DeletePropagationOrphan)
	w.Await("the barrier asks the server whose cache is stale", func() bool { return proxy.Count(lists) > before })
	w.AwaitTerminating(owner)

	release()
	w.AwaitGone(owner)
	require.NotNil(t, w.Get(hidden))
	assert.Empty(t, w.Get(hidden).GetOwnerReferences())
}

// testPin checks what the barrier's pin rests on. If either override were obeyed, a list would hang.
func testPin(t *testing.T, second *rest.Config, etcd *relay, widget world.Kind) {
	w := world.New(t)
	client, err := kube.New(second)
	require.NoError(t, err)
	defer client.Close()
	defer etcd.hold(t)()

	made := w.Create(widget, "new")
	crds, err := client.List(t.Context(), kube.CRDs, kube.ListOptions{})
	require.NoError(t, err)
	order, _ := resourceversion.Compare(crds.Version, made.GetResourceVersion())
	assert.GreaterOrEqual(t, order, 0)

	var page kube.Page
	widgets := kube.Resource{GroupVersionResource: widget.GroupVersionResource, Kind: widget.Kind}
	w.Await("the second server serves the kind", func() bool {
		page, err = client.List(t.Context(), widgets, kube.ListOptions{Namespace: w.Namespace, NotOlderThan: made.GetResourceVersion()})
		return err == nil
	})
	assert.Len(t, page.Objects, 1)
}

func testNamespace(t *testing.T, second *rest.Config, etcd *relay) {
	const (
		lag      = 3 * time.Second
		promised = 5 * time.Second
	)
	w := world.New(t)
	viaSecond := &world.World{T: t, Client: dynamic.NewForConfigOrDie(second), Namespace: w.Namespace}
	world.StartCollector(t, world.Plane.Config, collector.Options{}).AwaitSettled()
	namespace := world.Object{Of: world.Namespace}
	w.Await("the second server's cache has the namespace", func() bool {
		var err error
		namespace.Unstructured, err = viaSecond.Client.Resource(world.Namespace.GroupVersionResource).
			Get(t.Context(), w.Namespace, metav1.GetOptions{ResourceVersion: "0"})
		return err == nil
	})

	release, began := etcd.hold(t), time.Now()
	w.Delete(namespace, metav1.DeletePropagationBackground)
	w.Await("the lag is over, or the namespace went too early", func() bool { return time.Since(began) > lag || w.Get(namespace) == nil })
	late := viaSecond.Create(world.Secret, "late")
	inTime := time.Since(began) < promised
	release()

	w.AwaitGone(namespace)
	if inTime { // on a stalled machine the lag can outlast the promise
		assert.Nil(t, w.Get(late), "the Secret was left behind")
	}
}
