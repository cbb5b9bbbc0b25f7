package graceful

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

const unacknowledged = "no collector has acknowledged"

func TestStopReachesGrandchildrenAndSparesSurvivors(t *testing.T) {
	s := parallelStage(t)
	c := s.collect()
	f := s.family(world.Object.Blocking)
	loose := s.Create(world.BoundPod, "not-blocking", f.child.Ref())
	other := s.Create(world.ConfigMap, "other")
	shared := s.Create(world.BoundPod, "shared", f.child.Blocking(), other.Ref())

	s.gc("stop", "cm/root", "--grace-period=200", "--reason=moving house")
	assert.InDelta(t, 150, s.grace(f.pod), 50)
	assert.InDelta(t, 150, s.grace(loose), 50)
	c.AwaitSettled()
	record := s.record(f.root)
	assert.Equal(t, "moving house", record.Reason)
	assert.Equal(t, "admin", record.Requester)
	assert.Equal(t, record.ID, s.Get(f.root).GetAnnotations()[annotations.Acknowledged])

	s.finish(f.pod)
	s.AwaitGone(f.root, f.child)
	s.AwaitOwners(shared, other)
	s.AssertAlive(shared)
}

func TestStopWithoutAGracePeriodLeavesEachItsOwn(t *testing.T) {
	s := anyonesStage(t)
	s.collect()
	f := s.family(world.Object.Blocking)
	s.gc("stop", "cm", "root")
	assert.EqualValues(t, ownGrace, s.grace(f.pod))
}

func TestAskingAgainOnlyShortens(t *testing.T) {
	s := anyonesStage(t)
	c := s.collect()
	f := s.family(world.Object.Blocking)
	s.gc("stop", "cm/root", "--grace-period=200s")
	first, deadline := s.grace(f.pod), s.record(f.root).Deadline

	assert.Contains(t, s.gc("stop", "cm/root", "--grace-period=1h").Stderr.String(), "can only be shortened")
	s.gc("delete", "cm/root", "--cascade=foreground")
	c.AwaitSettled()
	assert.Equal(t, first, s.grace(f.pod))
	assert.Equal(t, deadline, s.record(f.root).Deadline)

	assert.NotContains(t, s.gc("cancel", "cm/root").Stderr.String(), "can only be shortened")
	assert.EqualValues(t, 1, s.awaitGrace(f.pod, first-1))
	assert.WithinDuration(t, s.record(f.root).Deadline, s.Get(f.pod).GetDeletionTimestamp().Time, 20*time.Second)

	s.gc("stop", "cm/root", "--grace-period=0", "--wait")
	assert.Nil(t, s.Get(f.pod))
}

func TestCancelGivesOneSecondAndLetsFinalizersRun(t *testing.T) {
	s := anyonesStage(t)
	c := s.collect()
	f := s.family(world.Object.Blocking)
	held := s.Held(world.ConfigMap, "held", []string{world.Hold}, f.child.Blocking())

	s.gc("cancel", "cm/root")
	assert.EqualValues(t, 1, s.grace(f.pod))
	s.finish(f.pod)
	c.AwaitSettled()
	s.AwaitTerminating(f.root, held)
	s.Release(held)
	s.AwaitGone(f.root)
}

func TestTheOperatorClampsTheGracePeriod(t *testing.T) {
	for asked, given := range map[string]int64{"0": 20, "250": 40} {
		t.Run(asked, func(t *testing.T) {
			s := anyonesStage(t)
			s.Collect(world.Plane.Config, collector.Options{MinGrace: 20 * time.Second, MaxGrace: 40 * time.Second})
			f := s.family(world.Object.Blocking)
			s.gc("stop", "cm/root", "--grace-period", asked)
			assert.Equal(t, given, s.grace(f.pod))
		})
	}
}

func TestAWindDownIsCarriedOnAfterACrash(t *testing.T) {
	s := parallelStage(t)
	f := s.family(world.Object.Blocking)
	// The suspension keeps the first collector from getting as far as the Pod.
	s.gc("suspend", "pod/pod")
	first := s.start("run").AwaitReady()
	s.gc("stop", "cm/root", "--grace-period=200")
	s.AwaitTerminating(f.child)
	first.Kill()
	s.gc("resume", "pod/pod")
	s.AssertAlive(f.pod)

	s.start("run")
	assert.InDelta(t, 100, s.grace(f.pod), 100)
	assert.WithinDuration(t, s.record(f.root).Deadline, s.Get(f.pod).GetDeletionTimestamp().Time, 20*time.Second)
}

func TestTheHardKillKeepsToTheAllowList(t *testing.T) {
	const allowed = "example.com/allowed"
	s := parallelStage(t)
	c := s.Collect(world.Plane.Config, collector.Options{ForceFinalizers: []string{allowed}})
	f := s.family(world.Object.Blocking)
	listed := s.Held(world.ConfigMap, "listed", []string{allowed}, f.child.Blocking())
	both := s.Held(world.ConfigMap, "both", []string{allowed, world.Hold}, f.child.Blocking())

	s.gc("stop", "cm/root", "--grace-period=200")
	c.AwaitSettled()
	s.AwaitTerminating(f.pod, listed)

	s.gc("stop", "cm/root", "--force-after=1s")
	s.AwaitGone(f.pod, listed)
	s.Await("the allowed finalizer is removed", func() bool { return len(s.Get(both).GetFinalizers()) == 1 })
	c.AwaitSettled()
	assert.Equal(t, []string{world.Hold}, s.Get(both).GetFinalizers())
	s.Release(both)
	s.AwaitGone(f.root)
}

func TestARequestThatWillNotDoWhatItSeemsToSaysSo(t *testing.T) {
	s := parallelStage(t)
	orphaning := s.Create(world.ConfigMap, "orphaning")
	s.Delete(orphaning, metav1.DeletePropagationOrphan)
	vault := func(name string, owners ...metav1.OwnerReference) {
		s.CreateWith(world.Secret, metav1.ObjectMeta{Name: name, Annotations: map[string]string{annotations.Protect: "true"}, OwnerReferences: owners})
	}
	plain, blocked := s.Create(world.ConfigMap, "plain"), s.Create(world.ConfigMap, "blocked")
	vault("blocking", blocked.Blocking())
	vault("loose", blocked.Ref())
	vault("shared", blocked.Blocking(), plain.Blocking())
	s.Create(world.ConfigMap, "stopping")
	s.gc("suspend", "cm/stopping")
	suspended := s.gc("stop", "cm/stopping", "--grace-period=60").Stderr.String()
	assert.Contains(t, suspended, "is suspended")
	assert.NotContains(t, suspended, unacknowledged)

	for warning, args := range map[string][]string{
		"ends the orphaning": {"stop", "cm/orphaning"},
		"ends the stop":      {"delete", "cm/stopping"},
		"keeps Secret " + s.Namespace + "/blocking.": {"stop", "cm/blocked"},
		"cuts the grace period short":                {"stop", "cm/plain", "--grace-period=2m", "--force-after=30s"},
		"do not reach the contents":                  {"stop", "ns/" + s.Namespace, "--force-after=30s"},
	} {
		assert.Contains(t, s.gc(append(args, "--dry-run")...).Stderr.String(), warning)
	}
	assert.Empty(t, s.gc("stop", "cm/plain", "--grace-period=2m", "--force-after=5m", "--dry-run").Stderr.String())

	term := s.atTerminal("cancel", "cm/orphaning")
	s.awaitOnScreen(term, "[y/N]")
	fmt.Fprintln(term.keyboard, "n")
	assert.Equal(t, 1, term.Wait())
	assert.Equal(t, []string{metav1.FinalizerOrphanDependents}, s.Get(orphaning).GetFinalizers())
}

func TestWhatTheNodeWillDoIsSaidBeforeAndAfter(t *testing.T) {
	const (
		notShortened = "does not shorten a grace period"
		runsOn       = "may run on"
		runsTwice    = "/db-0 may then run twice"
	)
	s, journal := parallelStage(t), t.TempDir()
	gc := s.start("run", "--journal", journal).AwaitReady()
	f := s.family(world.Object.Blocking)
	s.Create(world.BoundPod, "db-0", s.Create(statefulSet, "db").Blocking())
	warnings := func(args ...string) string { return s.gc(append(args, "--dry-run")...).Stderr.String() }

	assert.Empty(t, warnings("cancel", "sts/db"))
	assert.Empty(t, warnings("delete", "sts/db", "--grace-period=0"), "that does not reach the Pod")
	assert.Contains(t, warnings("stop", "sts/db", "--force-after=1m"), runsTwice)
	assert.Contains(t, warnings("stop", "sts/db", "--grace-period=0"), runsTwice)
	assert.Contains(t, warnings("delete", "pod/db-0", "--grace-period=0"), runsTwice)
	assert.NotContains(t, warnings("stop", "cm/root", "--force-after=1m"), "twice")

	s.gc("stop", "cm/root", "--grace-period=200")
	s.AwaitTerminating(f.pod)
	assert.NotContains(t, warnings("stop", "cm/root", "--grace-period=1h"), notShortened)
	assert.Contains(t, s.gc("cancel", "cm/root").Stderr.String(), notShortened)
	s.awaitGrace(f.pod, 1)
	assert.Contains(t, s.gc("cancel", "cm/root", "--force-after=0s", "--wait").Stderr.String(), runsOn)

	require.Zero(t, gc.Terminate())
	history := s.gc("history", "pod/pod", "--journal", journal).Stdout.String()
	assert.Contains(t, history, "keeps to the earlier grace period")
	assert.Contains(t, history, runsOn)
}

func TestGenerationIsRaisedOnce(t *testing.T) {
	s := parallelStage(t)
	widget, _ := s.Define("v1")
	c := s.collect()
	root := s.Create(widget, "root")
	child := s.Create(widget, "child", root.Blocking())
	pod := s.Create(world.BoundPod, "pod", child.Blocking())

	target := widget.GroupResource().String() + "/root"
	s.gc("stop", target, "--grace-period=200")
	first := s.grace(pod)
	s.gc("cancel", target)
	s.awaitGrace(pod, first-1)
	c.AwaitSettled()
	for _, o := range []world.Object{root, child, pod} {
		require.Positive(t, o.GetGeneration(), o)
		assert.Equal(t, o.GetGeneration()+1, s.Get(o).GetGeneration(), o)
	}
}

func TestWithNoCollectorTheCallerAppliesTheGracePeriod(t *testing.T) {
	s := parallelStage(t)
	f := s.family(world.Object.Blocking)
	other := s.Create(world.ConfigMap, "other")
	shared := s.Create(world.BoundPod, "shared", f.child.Blocking(), other.Ref())
	protected := s.CreateWith(world.BoundPod, metav1.ObjectMeta{
		Name: "protected", Annotations: map[string]string{annotations.Protect: "true"}, OwnerReferences: []metav1.OwnerReference{f.child.Ref()},
	})
	suspended := s.Create(world.BoundPod, "suspended", f.child.Ref())
	s.gc("suspend", "pod/suspended")

	assert.Contains(t, s.gc("cancel", "cm/root").Stderr.String(), unacknowledged)
	assert.EqualValues(t, 1, s.grace(f.pod))
	s.AssertAlive(shared, protected, suspended)
}

func TestACommandThatCannotStandInToTheEndSaysSo(t *testing.T) {
	s := parallelStage(t)
	s.family(world.Object.Blocking)
	assert.Contains(t, s.exits(1, "cancel", "cm/root", "--timeout=1s").Stderr.String(), unacknowledged)
	assert.Contains(t, s.gc("stop", "cm/root", "--force-after=1h").Stderr.String(), "needs --wait")
}

func TestBesideAnotherCollectorTheCallerShortensWhatOutlivesItsOwners(t *testing.T) {
	s := parallelStage(t)
	f := s.family(world.Object.Ref)
	stop := s.start("stop", "cm/root", "--grace-period=100", "--wait")

	// The stock collector's steps, for references that do not block.
	s.AwaitTerminating(f.root)
	s.Delete(f.pod, metav1.DeletePropagationBackground)
	s.Delete(f.child, metav1.DeletePropagationBackground)
	s.Delete(f.root, metav1.DeletePropagationBackground)

	stop.AwaitLog(unacknowledged)
	assert.Positive(t, s.awaitGrace(f.pod, 200))
	require.True(t, stop.Running())
	s.finish(f.pod)
	assert.Zero(t, stop.Wait())
}
