package collector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// runningPod has a grace period of 300 seconds, and no kubelet to end it.
func (r *rig) runningPod(name string, owners ...graph.Object) graph.Object {
	pod, err := r.CreateWith(memtest.Pod.GroupKind(), memtest.Meta(memtest.Pod, name, owners...), apiserver.Traits{Graceful: true, Running: true, DefaultGrace: 300})
	require.NoError(r.t, err)
	return pod
}

func (r *rig) stopTree(root graph.Object, grace int64, forceAt time.Time) {
	r.RecordDeletion(root, annotations.Deletion{ID: time.Now().String(), Grace: grace, Deadline: time.Now().Add(time.Duration(grace) * time.Second), ForceAt: forceAt})
	r.Remove(root, foreground)
}

func TestGraceReachesGrandchildrenWithinTheOperatorsBounds(t *testing.T) {
	for want, options := range map[int64]collector.Options{60: {}, 90: {MinGrace: 90 * time.Second}, 20: {MaxGrace: 20 * time.Second}} {
		withRig(t, func(t *testing.T, r *rig) {
			root := r.Make(widget, "root")
			middle := r.Make(gadget, "middle", root)
			pod, shared := r.runningPod("pod", middle), r.runningPod("shared", middle, r.Make(widget, "staying"))
			r.startWith(options)
			r.stopTree(root, 60, time.Time{})
			assert.Equal(t, want, r.now(pod).Grace)
			assert.Equal(t, graph.Live, r.now(shared).Phase())
			assert.True(t, r.now(root).Marks.Deletion.Acknowledged)
			assert.Len(t, r.recorded(collector.Acknowledged), 1)
		})
	}
}

func TestARestartedCollectorPassesOnTheTimeThatIsLeft(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		pod := r.runningPod("pod", r.Make(gadget, "middle", root))
		r.stopTree(root, 60, time.Time{})
		pass(45 * time.Second)
		r.start()
		assert.EqualValues(t, 15, r.now(pod).Grace)
	})
}

func TestAskingAgainOnlyShortens(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		pod := r.runningPod("pod", r.Make(gadget, "middle", root))
		r.start()
		r.Remove(root, foreground)
		require.EqualValues(t, 300, r.now(pod).Grace)
		pass(10 * time.Second)
		r.stopTree(root, 20, time.Time{})
		require.EqualValues(t, 30, r.now(pod).Grace)
		pass(time.Second)
		r.stopTree(root, 100, time.Time{})
		require.EqualValues(t, 30, r.now(pod).Grace)
		assert.Len(t, r.Requests("delete", memtest.Pod), 2)
		r.RecordDeletion(root, annotations.Deletion{ID: "at once", Deadline: time.Now()}) // a DELETE could come too late to find it
		assert.Empty(t, r.Left(root, pod))
	})
}

func TestAHardKillRemovesOnlyAllowedFinalizers(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		allowed, foreign := r.runningPod("allowed", root), r.runningPod("foreign", root)
		r.SetFinalizers(allowed, hold)
		r.SetFinalizers(foreign, "example.com/backup", hold)
		r.startWith(collector.Options{ForceFinalizers: []string{hold}})
		r.stopTree(root, 30, time.Now().Add(time.Minute))
		pass(59 * time.Second)
		require.Len(t, r.Left(allowed, foreign), 2)
		pass(time.Second)
		assert.Equal(t, []string{"root", "foreign"}, r.Left(root, allowed, foreign))
		assert.Equal(t, []string{"example.com/backup"}, r.now(foreign).Finalizers)
	})
}

func TestARecordOnALiveObjectGivesNoPower(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		pod := r.runningPod("pod", root)
		r.start()
		r.Remove(pod, background)
		r.RecordDeletion(root, annotations.Deletion{ID: "1", Deadline: time.Now(), ForceAt: time.Now()})
		pass(time.Minute)
		assert.EqualValues(t, 300, r.now(pod).Grace)
		assert.False(t, r.now(root).Marks.Deletion.Acknowledged)
	})
}
