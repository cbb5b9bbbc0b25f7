package graceful

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/marks"
)

// clusterWide runs gc with no namespace. Its tests cannot run beside others.
func (s stage) clusterWide(args ...string) string {
	s.T.Helper()
	stdout, _, code := world.RunGC(s.T, s.kubeconfig, args...)
	require.Zero(s.T, code)
	return stdout
}

func TestASuspensionOutlivesItsRootAndARestart(t *testing.T) {
	s := parallelStage(t)
	first := s.collect()
	f := s.family(world.Object.Ref)
	bystander := s.Create(world.Secret, "bystander", s.Create(world.ConfigMap, "other").Ref())
	s.gc("suspend", "cm/root", "--reason=an audit")
	first.AwaitSettled()

	assert.Contains(t, s.gc("delete", "cm/root", "cm/other").Stderr.String(), "suspended")
	s.Delete(f.child, metav1.DeletePropagationBackground)
	s.AwaitGone(bystander)
	first.AwaitSettled()
	first.Stop()
	s.collect().AwaitSettled()
	s.AssertAlive(f.pod)
	assert.Contains(t, s.gc("why", "pod/pod").Stdout.String(), "an audit")

	s.gc("resume", "cm/root")
	s.AwaitTerminating(f.pod)
	assert.Contains(t, s.exits(1, "resume", "cm/root").Stderr.String(), "is not suspended")
}

func TestASuspensionStopsACascadeInFlightAndExpires(t *testing.T) {
	s := parallelStage(t)
	c := s.collect()
	root := s.Create(world.ConfigMap, "root")
	gate := s.Held(world.Secret, "gate", []string{world.Hold}, root.Ref())
	leaf := s.Create(world.Secret, "leaf", gate.Ref())
	s.gc("delete", "cm/root")
	s.AwaitTerminating(gate)

	s.gc("suspend", "namespace", s.Namespace, "--for=1h")
	c.AwaitSettled()
	s.Release(gate)
	c.AwaitSettled()
	s.AssertAlive(leaf)
	assert.Contains(t, s.exits(1, "resume", "cm/root").Stdout.String(), "the namespace "+s.Namespace+" until ")

	s.gc("suspend", "--for=1s")
	s.AwaitGone(leaf)
}

func TestSuspendAllAndANamespaceThatIsYetToBeRestored(t *testing.T) {
	s := newStage(t)
	c := world.StartCollector(t, world.Plane.Config, collector.Options{})
	role := s.Create(world.ClusterRole, "owner")
	dependent := s.Create(world.ConfigMap, "dependent", role.Ref())
	future := stage{&world.World{T: t, Client: s.Client, Namespace: s.Namespace + "-future"}, s.kubeconfig}
	s.clusterWide("suspend", "--all")
	s.clusterWide("suspend", "clusterrole", role.GetName())
	assert.Contains(t, s.clusterWide("suspend", "ns/"+future.Namespace), marks.ClusterRecords)
	c.AwaitSettled()

	s.Delete(role, metav1.DeletePropagationBackground)
	s.CreateWith(world.Namespace, metav1.ObjectMeta{Name: future.Namespace})
	restored, stray := future.Create(world.ConfigMap, "restored", role.Ref()), s.Create(world.Secret, "stray", s.absentOwner())
	c.AwaitSettled()
	s.AssertAlive(dependent, restored, stray)

	assert.Contains(t, s.clusterWide("resume", "--all"), role.GetName(), "it lists what is still suspended")
	s.AwaitGone(stray)
	c.AwaitSettled()
	s.AssertAlive(dependent, restored)
	s.clusterWide("resume", "clusterrole", role.GetName())
	s.AwaitGone(dependent)
	c.AwaitSettled()
	s.AssertAlive(restored)
	s.clusterWide("resume", "ns/"+future.Namespace)
	s.AwaitGone(restored)
}

func (s stage) absentOwner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "root", UID: "from-the-backup"}
}

// restore makes a family as a backup tool does: with new UIDs and the old references.
func (s stage) restore() (f family) {
	f.root = s.Create(world.ConfigMap, "root")
	f.child = s.Create(world.Secret, "child", s.absentOwner())
	f.pod = s.Create(world.BoundPod, "pod", metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: "child", UID: "from-the-backup-too"})
	return f
}

func TestRestoringABackup(t *testing.T) {
	s := parallelStage(t)
	c := s.collect()
	s.gc("suspend", "namespace/"+s.Namespace, "--reason=restore")
	c.AwaitSettled()
	f := s.restore()
	c.AwaitSettled()
	s.gc("repair", "--yes")
	s.gc("check")
	s.gc("resume", "namespace/"+s.Namespace)
	c.AwaitSettled()
	s.AwaitOwners(f.child, f.root)
	s.AwaitOwners(f.pod, f.child)
	s.AssertAlive(f.root, f.child, f.pod)

	s.gc("delete", "cm/root")
	s.AwaitTerminating(f.pod)
}

func (s stage) breakerRecords() int {
	list, err := s.Client.Resource(lease.GroupVersionResource).Namespace(s.Namespace).
		List(s.T.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + marks.BreakerRecord})
	require.NoError(s.T, err)
	return len(list.Items)
}

func (s stage) tripBreaker() (*world.Collector, family) {
	c := s.Collect(world.Plane.Config, collector.Options{MaxDangling: 1})
	f := s.restore()
	s.Await("the breaker trips", func() bool { return s.breakerRecords() == 1 })
	return c, f
}

func TestResumeEndsTheBreakersHold(t *testing.T) {
	s := parallelStage(t)
	_, f := s.tripBreaker()
	assert.Contains(t, s.gc("resume").Stdout.String(), "breaker")
	s.AwaitGone(f.child)
}

func TestRepairEndsTheBreakersHold(t *testing.T) {
	s := parallelStage(t)
	c, f := s.tripBreaker()
	s.start("repair").Wait()
	assert.Equal(t, 1, s.breakerRecords(), "without --yes it writes nothing")
	s.gc("repair", "--yes")
	assert.Zero(t, s.breakerRecords())
	c.AwaitSettled()
	s.AssertAlive(f.child, f.pod)
}
