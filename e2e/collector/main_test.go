// Package collector_test holds the collector to its promises on a real API server.
//
// A parallel test has a namespace, a proxy and a collector of its own. A test
// that breaks the whole server, or collects all of it, is not parallel.
package collector_test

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
	"github.com/cascadegc/cascadegc/internal/annotations"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
)

var (
	policies = []metav1.DeletionPropagation{background, foreground, orphan}
	held     = []string{world.Hold}
	// steps is every write but an Event, and but the Lease in which the collector says that it is alive.
	steps = world.Match(func(r world.Request) bool {
		return world.Any(world.Delete, world.Patch)(r) && r.Name != annotations.NoticeName
	})
)

// A scene is a namespace, and a collector that reaches it through a proxy.
type scene struct {
	*world.World
	proxy *world.Proxy
	gc    *world.Collector
}

// newStage has no collector yet.
func newStage(t *testing.T) *scene {
	return &scene{World: world.New(t), proxy: world.NewProxy(t, world.Plane.Config)}
}

func newScene(t *testing.T) *scene {
	s := newStage(t)
	s.start(collector.Options{})
	return s
}

// start waits until every kind has been read, which on a slow machine comes after being ready.
func (s *scene) start(options collector.Options) {
	s.gc = s.Collect(s.proxy.Config, options)
	s.gc.AwaitSettled()
}

// startProcess runs the real command for the scene's namespace.
func (s *scene) startProcess(args ...string) *world.Process {
	return world.StartGC(s.T, s.proxy.Kubeconfig, append([]string{"run", "--namespace", s.Namespace}, args...)...)
}

func (s *scene) awaitRequests(count int, match world.Match) {
	s.T.Helper()
	s.Await(fmt.Sprint("the collector sends ", count, " such requests"), func() bool { return s.proxy.Count(match) >= count })
}

// assertKept checks objects after the collector has done all that it will.
func (s *scene) assertKept(objects ...world.Object) {
	s.T.Helper()
	s.gc.AwaitSettled()
	s.AssertAlive(objects...)
}

// assertWaiting checks that deleted objects remain after the collector has done all that it will.
func (s *scene) assertWaiting(objects ...world.Object) {
	s.T.Helper()
	s.gc.AwaitSettled()
	s.AwaitTerminating(objects...)
}

// assertFreed checks objects at once, for when their owner is seen to be gone.
func (s *scene) assertFreed(objects ...world.Object) {
	s.T.Helper()
	for _, o := range objects {
		if now := s.Get(o); assert.NotNil(s.T, now, "%s was deleted", o) {
			assert.Nil(s.T, now.GetDeletionTimestamp(), "%s was deleted", o)
			assert.Empty(s.T, now.GetOwnerReferences(), "%s outlived its owner and still refers to it", o)
		}
	}
}

func (s *scene) setOwners(o world.Object, owners ...metav1.OwnerReference) {
	s.T.Helper()
	s.Edit(o, func(u *unstructured.Unstructured) { u.SetOwnerReferences(owners) })
}

// createMany makes ConfigMaps several at a time.
func (s *scene) createMany(prefix string, count int, owners ...metav1.OwnerReference) {
	s.T.Helper()
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range count {
		creating.Go(func() error { return s.tryCreate(fmt.Sprint(prefix, "-", i), owners...) })
	}
	require.NoError(s.T, creating.Wait())
}

// tryCreate makes a ConfigMap, and unlike Create may be called from any goroutine.
func (s *scene) tryCreate(name string, owners ...metav1.OwnerReference) error {
	var o unstructured.Unstructured
	o.SetGroupVersionKind(world.ConfigMap.GroupVersion().WithKind(world.ConfigMap.Kind))
	o.SetName(name)
	o.SetOwnerReferences(owners)
	_, err := s.Client.Resource(world.ConfigMap.GroupVersionResource).Namespace(s.Namespace).Create(s.T.Context(), &o, metav1.CreateOptions{})
	return err
}

func (s *scene) list(kind world.Kind) []unstructured.Unstructured {
	s.T.Helper()
	list, err := s.Client.Resource(kind.GroupVersionResource).Namespace(s.Namespace).List(s.T.Context(), metav1.ListOptions{})
	require.NoError(s.T, err)
	return list.Items
}
