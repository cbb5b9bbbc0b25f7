// Package graceful tests gc delete, stop, cancel, wait, suspend and resume as a
// person runs them, against a real API server.
package graceful

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

var (
	lease = world.Kind{GroupVersionResource: schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}, Kind: "Lease"}
	claim = world.Kind{
		GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumeclaims"}, Kind: "PersistentVolumeClaim",
		Body: `"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}`,
	}
)

// ownGrace is the terminationGracePeriodSeconds of a world.BoundPod.
const ownGrace = 300

// stage is a namespace in which gc is run.
type stage struct {
	*world.World
	kubeconfig string
}

func newStage(t *testing.T) stage { return stage{world.New(t), world.Plane.Kubeconfig} }

func parallelStage(t *testing.T) stage {
	t.Parallel()
	return newStage(t)
}

// stageOf is a parallel stage in which gc runs as the account.
func stageOf(t *testing.T, account world.Account) stage {
	s := parallelStage(t)
	s.kubeconfig = s.Login(account)
	return s
}

// anyonesStage is for a test that holds for an admin, a tenant and a CI account alike.
func anyonesStage(t *testing.T) stage { return stageOf(t, world.AnyAccount(t)) }

func (s stage) asAdmin() stage { return stage{s.World, world.Plane.Kubeconfig} }

func (s stage) collect() *world.Collector { return s.Collect(world.Plane.Config, collector.Options{}) }

func (s stage) command(args ...string) *world.Process {
	return world.Command(s.T, s.kubeconfig, append(args, "-n", s.Namespace)...)
}

func (s stage) start(args ...string) *world.Process { return s.command(args...).Start() }

// exits runs gc to its end.
func (s stage) exits(code int, args ...string) *world.Process {
	s.T.Helper()
	p := s.start(args...)
	require.Equal(s.T, code, p.Wait(), "gc %q printed:\n%s", args, p.Stdout)
	return p
}

func (s stage) gc(args ...string) *world.Process {
	s.T.Helper()
	return s.exits(0, args...)
}

// family is a root, its child, and a grandchild that is a Pod on a node.
type family struct{ root, child, pod world.Object }

func (s stage) family(refer func(world.Object) metav1.OwnerReference) (f family) {
	f.root = s.Create(world.ConfigMap, "root")
	f.child = s.Create(world.Secret, "child", refer(f.root))
	f.pod = s.Create(world.BoundPod, "pod", refer(f.child))
	return f
}

// grace returns a Pod's grace period, once it has one.
func (s stage) grace(pod world.Object) int64 {
	s.T.Helper()
	s.AwaitTerminating(pod)
	return *s.Get(pod).GetDeletionGracePeriodSeconds()
}

// awaitGrace waits for a grace period of at most that many seconds, and returns it.
func (s stage) awaitGrace(pod world.Object, atMost int64) int64 {
	s.T.Helper()
	s.Await("the grace period is shortened", func() bool { return s.grace(pod) <= atMost })
	return s.grace(pod)
}

// finish does what a kubelet does when a Pod's containers have stopped.
func (s stage) finish(pod world.Object) {
	s.T.Helper()
	s.AwaitTerminating(pod)
	require.NoError(s.T, s.API(pod).Delete(s.T.Context(), pod.GetName(), *metav1.NewDeleteOptions(0)))
}

func (s stage) record(root world.Object) (d annotations.Deletion) {
	s.T.Helper()
	require.NoError(s.T, json.Unmarshal([]byte(s.Get(root).GetAnnotations()[annotations.DeletionKey]), &d))
	return d
}
