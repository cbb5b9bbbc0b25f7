package collector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func TestAProtectedObjectStaysUntilItsProtectionEnds(t *testing.T) {
	for policy, want := range map[metav1.DeletionPropagation][]string{background: {"data", "below"}, foreground: {"owner", "data", "below"}} {
		t.Run(string(policy), func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				owner := r.Make(widget, "owner")
				data := r.Make(gadget, "data", owner)
				all := []graph.Object{owner, data, r.Make(widget, "below", data), r.Make(gadget, "sibling", owner)}
				r.start()
				r.Lag(gadget) // so only the DELETE's precondition knows
				r.Annotate(data, annotations.Protect, "true")
				r.Remove(owner, policy)
				assert.Equal(t, want, r.Left(all...))
				assert.Contains(t, r.events(), "Protected data")
				assert.Contains(t, r.stuck()["data"], annotations.Protect)

				r.Annotate(data, annotations.Protect, "false")
				require.NoError(t, r.settle())
				assert.Empty(t, r.Left(all...))
			})
		})
	}
}

func TestASuspensionHoldsWhatItCoversAcrossARestart(t *testing.T) {
	for name, c := range map[string]struct {
		in   string
		tree bool
		left []string
	}{
		"a tree":      {"shop", true, []string{"child"}},
		"a namespace": {"shop", false, []string{"child", "neighbour"}},
		"everything":  {annotations.ClusterRecords, false, []string{"child", "neighbour", "abroad"}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				owners := []graph.Object{r.Make(widget, "root"), r.Make(widget, "second"), r.Make(widget, "other/third")}
				all := []graph.Object{r.Make(gadget, "child", owners[0]), r.Make(gadget, "neighbour", owners[1]), r.Make(gadget, "other/abroad", owners[2])}
				r.start()
				suspension := annotations.Suspension{Reason: "restoring"}
				if c.tree {
					suspension.Roots = []types.UID{owners[0].UID}
				}
				record := r.suspend(c.in, suspension)
				for _, owner := range owners {
					r.Remove(owner, background)
				}
				assert.Equal(t, c.left, r.Left(all...))
				assert.Contains(t, r.stuck()["child"], "restoring")

				r.Break(memcluster.Lease, errWebhook)
				r.start()
				pass(5 * time.Minute)
				assert.Equal(t, c.left, r.Left(all...), "while the Leases cannot be read")
				r.Intercept(nil)
				pass(time.Minute)
				assert.Equal(t, c.left, r.Left(all...))

				r.Remove(record, background)
				assert.Empty(t, r.Left(all...))
			})
		})
	}
}

func TestASuspensionExpiresByItself(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner, childless := r.Make(widget, "owner"), r.Make(widget, "childless")
		child := r.Make(gadget, "child", owner)
		r.start()
		r.suspend("shop", annotations.Suspension{Until: time.Now().Add(2 * time.Hour)})
		r.Remove(owner, foreground)
		r.Remove(childless, orphan)
		pass(2*time.Hour - time.Second)
		require.Len(t, r.Left(owner, childless, child), 3)
		pass(time.Second)
		assert.Empty(t, r.Left(owner, childless, child))
	})
}

func TestASuspensionStopsACascadeInFlight(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		children := r.many("child", 500, owner)
		r.onDelete(func(memtest.Request) error { <-time.After(time.Second); return nil })
		r.start()
		r.Remove(owner, background)
		pass(1500 * time.Millisecond)
		r.suspend("shop", annotations.Suspension{})
		sent := len(r.Requests("delete", gadget))
		pass(time.Minute)
		assert.Less(t, sent, 500)
		assert.Len(t, r.Left(children...), 500-sent)
	})
}

func TestARequestMadeDuringASuspensionIsAcknowledgedAfterIt(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		r.SetFinalizers(root, hold)
		r.start()
		r.suspend("shop", annotations.Suspension{Until: time.Now().Add(time.Hour)})
		r.RecordDeletion(root, annotations.Deletion{ID: "1"})
		r.Remove(root, foreground)
		require.False(t, r.now(root).Marks.Deletion.Acknowledged)
		pass(time.Hour)
		assert.True(t, r.now(root).Marks.Deletion.Acknowledged)
	})
}
