package graceful

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/operate/suspension"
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
	assert.Contains(t, s.gc("suspend", "cm/root", "--reason=an audit", "--timeout=2m").Stdout.String(), "has confirmed")

	assert.Contains(t, s.gc("delete", "cm/root", "cm/other").Stderr.String(), "suspended")
	s.Delete(f.child, metav1.DeletePropagationBackground)
	s.AwaitGone(bystander)
	first.AwaitSettled()
	first.Stop()
	s.collect().AwaitSettled()
	s.AssertAlive(f.pod)
	answer := s.gc("why", "pod/pod").Stdout
	assert.True(t, answer.Has("an audit"))
	assert.True(t, answer.Has("Fix", "gc resume configmap/root -n "+s.Namespace), answer)

	s.gc("resume", "cm/root")
	s.AwaitTerminating(f.pod)
	assert.Contains(t, s.exits(1, "resume", "cm/root").Stderr.String(), "is not suspended")
}

func TestASuspensionStopsACascadeInFlightAndExpires(t *testing.T) {
	s := anyonesStage(t)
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
	assert.Len(t, s.exits(1, "resume", "cm/root").Stdout.Lines("the namespace "+s.Namespace+" until "), 1, "one line for both records")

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
	assert.Contains(t, s.clusterWide("suspend", "ns/"+future.Namespace), annotations.ClusterRecords)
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
	assert.Contains(t, s.gc("resume", "namespace/"+s.Namespace, "--dry-run").Stdout.String(), "0 deleted")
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
		List(s.T.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + annotations.BreakerRecord})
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

// suspend records a suspension without waiting for a collector.
func (s stage) suspend(scope holds.Scope, terms annotations.Suspension) {
	s.T.Helper()
	_, err := suspension.Records{Client: s.Client}.Suspend(s.T.Context(), scope, terms)
	require.NoError(s.T, err)
}

func TestSuspendSaysThatNoCollectorConfirmed(t *testing.T) {
	s := anyonesStage(t)
	patient := s.start("suspend")
	assert.Contains(t, s.exits(1, "suspend", "--timeout=10ms").Stdout.String(), "No collector confirmed")
	assert.Zero(t, patient.Wait())
	assert.Contains(t, patient.Stdout.String(), "No collector confirmed")
}

func TestResumeShowsWhatWillGoAndAsks(t *testing.T) {
	s := parallelStage(t)
	child := s.Create(world.Secret, "child", s.absentOwner())
	s.Create(claim, "data", child.Ref())
	s.Create(world.Secret, "bystander")
	s.suspend(holds.Scope{Namespace: s.Namespace}, annotations.Suspension{})

	preview := s.gc("resume", "--dry-run").Stdout
	assert.True(t, preview.Has("data at stake", "PersistentVolumeClaim/data"), preview)
	assert.True(t, preview.Has("2 deleted"), preview)

	answer := func(question, reply string, meanwhile func()) (terminal, int) {
		term := s.atTerminal("resume")
		s.awaitOnScreen(term, question)
		meanwhile()
		_, err := io.WriteString(term.keyboard, reply+"\n")
		require.NoError(t, err)
		return term, term.Wait()
	}
	_, code := answer("let 2 objects go?", "n", func() {})
	assert.Equal(t, 1, code)
	term, code := answer("let 2 objects go?", "y", func() { s.Create(world.Secret, "late", s.absentOwner()) })
	assert.Equal(t, 1, code)
	s.awaitOnScreen(term, "more would now go than was shown: Secret "+s.Namespace+"/late")
	term, code = answer("let 3 objects go?", "y", func() {})
	assert.Zero(t, code)
	s.awaitOnScreen(term, "Resumed the namespace")
	s.exits(1, "resume", "namespace/"+s.Namespace)
}

func TestResumePreviewsTheEmptyingOfANamespace(t *testing.T) {
	s := parallelStage(t)
	s.Create(world.Secret, "content")
	s.suspend(holds.Scope{Namespace: s.Namespace}, annotations.Suspension{})
	require.NoError(t, s.Client.Resource(world.Namespace.GroupVersionResource).Delete(t.Context(), s.Namespace, metav1.DeleteOptions{}))

	p := s.gc("resume", "namespace/"+s.Namespace)
	assert.True(t, p.Stderr.Has("Secret/content", "its namespace is deleted"), p.Stderr)
	assert.False(t, p.Stderr.Has("Lease/"), p.Stderr)
	assert.Contains(t, p.Stdout.String(), "Resumed", "a script is not asked")
}

func TestTheBreakerAndASuspensionEndApart(t *testing.T) {
	s := parallelStage(t)
	s.Create(world.Secret, "child", s.absentOwner())
	meta, err := annotations.Suspension{Breaker: true}.Record(s.Namespace, annotations.BreakerRecord)
	require.NoError(t, err)
	breaker := s.CreateWith(lease, meta)
	s.suspend(holds.Scope{Namespace: s.Namespace}, annotations.Suspension{})
	for message, args := range map[string][]string{
		"takes no target": {"resume", "--breaker", "cm/root"},
		"needs --breaker": {"resume", "--cluster-scoped"},
		"needs --dry-run": {"resume", "-o", "json"},
	} {
		assert.Contains(t, s.exits(2, args...).Stderr.String(), message)
	}

	assert.True(t, s.gc("resume", "namespace/"+s.Namespace).Stderr.Has("Secret/child", "if the collector saw"))
	s.AssertAlive(breaker)
	s.suspend(holds.Scope{Namespace: s.Namespace}, annotations.Suspension{})
	assert.True(t, s.gc("resume", "--breaker").Stdout.Has("Still suspended: the namespace "+s.Namespace+" "))
	assert.Nil(t, s.Get(breaker))
}

func TestATenantIsToldOfTheCopyThatItCannotWrite(t *testing.T) {
	admin := newStage(t)
	s := admin.as(`"delete"`)
	t.Parallel()
	role := admin.existing(world.Kind{GroupVersionResource: world.ClusterRole.GroupVersion().WithResource("roles"), Kind: "Role"}, "tenant")
	admin.Edit(role, func(u *unstructured.Unstructured) {
		u.Object["rules"] = []any{map[string]any{"apiGroups": []any{"*"}, "resources": []any{"*"}, "verbs": []any{"*"}}}
	})
	s.Await("the role takes effect", func() bool { return s.start("resume", "namespace/"+s.Namespace).Wait() == 1 })

	assert.Contains(t, s.exits(1, "suspend", "--timeout=1ms").Stdout.String(), "It ends if the namespace "+s.Namespace+" is deleted")
	assert.Contains(t, s.gc("resume").Stdout.String(), "Resumed")

	admin.suspend(holds.Scope{Namespace: s.Namespace}, annotations.Suspension{})
	assert.Contains(t, s.exits(1, "suspend", "--timeout=1ms").Stdout.String(), "holds on its own terms")
	refused := s.exits(2, "resume")
	assert.Contains(t, refused.Stderr.String(), "also recorded in the Lease kube-system/")
	assert.Empty(t, refused.Stdout.String())
	admin.gc("resume")
	s.exits(1, "resume", "namespace/"+s.Namespace)
}
