// Package oldetcd_test holds the barrier to its promises on etcd 3.4. That reports
// no progress on a watch, so the API server reads every consistent list from etcd,
// and a quiet kind's bookmarks stay behind.
package oldetcd_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestMain(m *testing.M) { os.Exit(world.MainOn("etcd-3.4", m)) }

func collectVia(w *world.World) (*world.Collector, *world.Proxy) {
	proxy := world.NewProxy(w.T, world.Plane.Config)
	c := w.Collect(proxy.Config, collector.Options{})
	c.AwaitSettled()
	return c, proxy
}

func TestEachPolicyHoldsBehindALaggingWatch(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	c, proxy := collectVia(w)
	catchUp := proxy.Lag(world.ConfigMap)
	background, foreground, orphan := w.Create(world.Secret, "background"), w.Create(world.Secret, "foreground"), w.Create(world.Secret, "orphan")
	garbage, freed := w.Create(world.ConfigMap, "garbage", background.Ref()), w.Create(world.ConfigMap, "freed", orphan.Ref())
	blocker := w.Held(world.ConfigMap, "blocker", []string{world.Hold}, foreground.Blocking())

	w.Delete(background, metav1.DeletePropagationBackground)
	w.Delete(foreground, metav1.DeletePropagationForeground)
	w.Delete(orphan, metav1.DeletePropagationOrphan)
	w.AwaitGone(orphan)
	assertFreed(w, freed)
	w.AwaitTerminating(blocker)

	catchUp()
	c.AwaitSettled()
	w.AwaitTerminating(foreground)
	w.Release(blocker)
	w.AwaitGone(foreground, garbage)
	w.AssertAlive(freed)
}

// Here a quiet custom kind's cache never reaches the pin.
func TestAHiddenDependentOfACustomKindIsFreed(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	widget, _ := w.Define("v1")
	_, proxy := collectVia(w)
	defer proxy.Lag(widget)()
	owner := w.Create(world.Secret, "owner")
	hidden := w.Create(widget, "hidden", owner.Ref())

	w.Delete(owner, metav1.DeletePropagationOrphan)
	w.AwaitGone(owner)
	assertFreed(w, hidden)
}

func TestALargeQuietKindIsListedWhenNoBookmarkComes(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range 5100 { // more than the barrier lists by choice
		creating.Go(func() error {
			var o unstructured.Unstructured
			o.SetName(fmt.Sprint("bulk-", i))
			_, err := w.Client.Resource(world.ConfigMap.GroupVersionResource).Namespace(w.Namespace).Create(t.Context(), &o, metav1.CreateOptions{})
			return err
		})
	}
	require.NoError(t, creating.Wait())
	owner := w.Create(world.Secret, "owner")
	dependent := w.Create(world.ServiceAccount, "dependent", owner.Ref()) // freeing a ConfigMap would move their watch on
	_, proxy := collectVia(w)
	laterPages := world.Match(func(r world.Request) bool { return r.Query.Has("continue") }).Of(world.ConfigMap)
	before := proxy.Count(laterPages)

	w.Delete(owner, metav1.DeletePropagationOrphan)
	w.AwaitGone(owner)
	assertFreed(w, dependent)
	assert.Greater(t, proxy.Count(laterPages), before)
}

func assertFreed(w *world.World, o world.Object) {
	w.T.Helper()
	now := w.Get(o)
	require.NotNil(w.T, now, "%s was deleted", o)
	assert.Empty(w.T, now.GetOwnerReferences(), "%s outlived its owner and still refers to it", o)
}
