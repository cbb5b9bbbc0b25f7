package collector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

func TestAnObjectsEndIsRecordedAfterItsCauseAndBeforeItsEffects(t *testing.T) {
	for policy, want := range map[metav1.DeletionPropagation][]string{
		background: {"gone root", "delete middle", "gone middle", "delete leaf", "gone leaf"},
		foreground: {"delete middle", "delete leaf", "gone leaf", "remove finalizer middle", "gone middle", "remove finalizer root", "gone root"},
	} {
		t.Run(string(policy), func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				root := r.Make(widget, "root")
				r.Make(widget, "leaf", r.Make(gadget, "middle", root))
				r.SlowReplies(time.Millisecond) // so that the watch is always first
				r.start()
				r.Remove(root, policy)
				pass(time.Second)
				assert.Equal(t, want, r.story())
			})
		})
	}
}

func TestAChainPrefersTheOwnerThatIsBeingDeleted(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		r.Make(gadget, "shared", r.Make(widget, "staying"), r.Make(widget, "middle", root))
		r.start()
		r.Remove(root, foreground)
		var chain []string
		for _, record := range r.recorded(collector.Stepped) {
			if record.Object.Name == "shared" {
				for _, owner := range record.Chain {
					chain = append(chain, owner.Name)
				}
			}
		}
		assert.Equal(t, []string{"middle", "root"}, chain)
	})
}

func TestACascadeHasEventsOnItsRootAlone(t *testing.T) {
	for _, policy := range []metav1.DeletionPropagation{background, foreground} {
		t.Run(string(policy), func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				root, lone := r.Make(widget, "root"), r.Make(widget, "lone")
				var held graph.Object
				for _, middle := range r.many("middle", 20, root) {
					held = r.Make(widget, middle.Name+"-leaf", middle)
				}
				r.SetFinalizers(held, hold)
				r.RecordDeletion(root, annotations.Deletion{ID: "1", Reason: "moving out"})
				r.start()
				r.Remove(lone, background)
				r.Remove(root, policy)
				require.Equal(t, []string{"CascadeStarted root"}, r.events())
				assert.Contains(t, r.Events()[0].Message, "moving out")

				pass(5 * time.Minute)
				require.Equal(t, []string{"CascadeStarted root", "CascadeStuck root"}, r.events())
				assert.Contains(t, r.Events()[1].Message, hold, "it names what to remove")

				r.SetFinalizers(held)
				assert.Equal(t, []string{"CascadeStarted root", "CascadeStuck root", "CascadeFinished root"}, r.events())
				finished := r.recorded(collector.Finished)
				require.Len(t, finished, 1)
				assert.InDelta(t, 302, finished[0].Took.Seconds(), 0.5)
			})
		})
	}
}

func TestABadReferenceIsReportedOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner, unserved := r.Make(widget, "owner"), r.Make(widget, "unserved")
		unserved.Kind.Group, unserved.UID = "gone.example.com", "unserved"
		abroad, above, kept := r.Make(gadget, "other/abroad", owner), r.Make(memcluster.Namespace, "above", owner), r.Make(gadget, "kept", unserved)
		r.start()
		pass(time.Minute)
		r.SetFinalizers(kept, hold)
		assert.Equal(t, []string{"above", "kept"}, r.Left(abroad, above, kept))
		assert.ElementsMatch(t, []string{"OwnerRefInvalidNamespace abroad", "OwnerRefInvalidNamespace above", "OwnerRefUnresolvable kept"}, r.events())
	})
}

func TestAnObjectIsGoneOnceThoughALaggingWatchShowsItAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		child := r.Make(gadget, "child", owner)
		r.start()
		release := r.Lag(gadget)
		r.SetFinalizers(child)
		r.Remove(owner, background)
		require.Empty(t, r.Left(child))
		release()
		assert.Equal(t, []string{"gone owner", "delete child", "gone child"}, r.story())
	})
}
