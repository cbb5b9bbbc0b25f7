//go:build go1.25

package collector_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

var across = collector.Options{CrossNamespaceOwners: true}

// ownAcross gives the dependent blocking, annotated owners.
func (r *rig) ownAcross(dependent graph.Object, owners ...graph.Object) graph.Object {
	var list []annotations.Owner
	for _, o := range owners {
		list = append(list, annotations.Owner{
			APIVersion: o.Kind.Group + "/v1", Kind: o.Kind.Kind, Namespace: o.Namespace, Name: o.Name, UID: o.UID, BlockOwnerDeletion: true,
		})
	}
	r.Annotate(dependent, annotations.OwnersKey, annotations.EncodeOwners(list))
	return dependent
}

// sourceIn makes the namespace shop, and an owner there.
func (r *rig) sourceIn(allowing bool) graph.Object {
	if shop := r.Make(memcluster.Namespace, "shop"); allowing {
		r.Annotate(shop, annotations.AllowDependents, "team, other")
	}
	return r.Make(gadget, "source")
}

func TestAnAnnotatedOwnerCountsUnderEachPolicy(t *testing.T) {
	for _, allowing := range []bool{false, true} {
		for policy, left := range map[metav1.DeletionPropagation][]string{background: nil, foreground: nil, orphan: {"copy", "below"}} {
			withRig(t, func(t *testing.T, r *rig) {
				source := r.sourceIn(allowing)
				copied := r.ownAcross(r.Make(widget, "team/copy"), source)
				below := r.Make(gadget, "team/below", copied)
				r.startWith(across)
				r.Remove(source, policy)
				pass(time.Minute)
				require.Equal(t, left, r.Left(source, copied, below), "%s, allowing: %t", policy, allowing)
				if left != nil {
					assert.Nil(t, r.now(copied).Marks, "both annotations are removed")
				}
			})
		}
	}
}

func TestWithoutItsOptionTheAnnotationMeansNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		source, parent := r.sourceIn(true), r.Make(gadget, "team/parent")
		copied, child := r.ownAcross(r.Make(widget, "team/copy"), source), r.ownAcross(r.Make(widget, "team/child", parent), source)
		r.start()
		r.Remove(parent, background)
		require.Equal(t, []string{"copy"}, r.live(copied, child))
		r.Remove(source, background)
		assert.Equal(t, []string{"copy"}, r.live(copied))
	})
}

func TestAnObjectWithBothSortsOfOwnerNeedsThemAllToGo(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		source, parent := r.sourceIn(false), r.Make(gadget, "team/parent")
		child := r.ownAcross(r.Make(widget, "team/child", parent), source)
		r.startWith(across)
		r.Remove(parent, background)
		require.Equal(t, []string{"child"}, r.live(child))
		r.Remove(source, background)
		assert.Empty(t, r.live(child))
	})
}

func TestADependentHoldsUpOnlyANamespaceThatAllowsIt(t *testing.T) {
	for _, allowing := range []bool{false, true} {
		for _, policy := range []metav1.DeletionPropagation{foreground, orphan} {
			withRig(t, func(t *testing.T, r *rig) {
				source := r.sourceIn(allowing)
				copied := r.ownAcross(r.Make(widget, "team/copy"), source)
				r.startWith(across)
				r.suspend("team", annotations.Suspension{})
				pass(time.Second)
				r.Remove(source, policy)
				pass(time.Second)
				assert.Equal(t, allowing, slices.Contains(r.Left(source), "source"), policy)
				assert.Equal(t, []string{"copy"}, r.live(copied))
			})
		}
	}
}

func TestTheBarrierReadsOtherNamespacesOnlyForOneThatAllowsDependents(t *testing.T) {
	for _, allowing := range []bool{false, true} {
		withRig(t, func(t *testing.T, r *rig) {
			source := r.sourceIn(allowing)
			r.startWith(across)
			r.Lag(widget)
			r.SetFinalizers(r.ownAcross(r.Make(widget, "team/copy"), source), hold)
			r.Remove(source, foreground)
			pass(time.Minute)
			assert.Equal(t, allowing, slices.Contains(r.Left(source), "source"))
			assert.Equal(t, allowing, r.gc.Status().Objects > 1, "the graph holds more than the namespace")
		})
	}
}

func TestADeletionThatNoCollectorSawCountsOnlyIfTheOwnerWouldHaveWaited(t *testing.T) {
	for allowing, left := range map[bool][]string{true: nil, false: {"copy"}} {
		withRig(t, func(t *testing.T, r *rig) {
			source := r.sourceIn(allowing)
			copied := r.ownAcross(r.Make(widget, "team/copy"), source)
			r.startWith(across)
			pass(time.Second)
			r.stop()
			r.Remove(source, background)
			r.startWith(across)
			pass(time.Minute)
			assert.Equal(t, left, r.Left(copied))
			assert.Equal(t, !allowing, slices.Contains(r.events(), "OwnerNotSeen copy"))
		})
	}
}

func TestACopiedAnnotationDeletesNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		source := r.sourceIn(true)
		foreign := source
		foreign.UID = "from-another-cluster"
		imported := r.ownAcross(r.Make(widget, "team/imported"), foreign)
		parent := r.ownAcross(r.Make(widget, "team/parent"), source)
		child := r.ownAcross(r.Make(gadget, "team/child", parent), source)
		replica := memtest.Meta(widget, "other/replica")
		replica.Annotations = map[string]string{
			annotations.OwnersKey:     r.now(parent).Marks.Owners.Text,
			annotations.OwnersSeenKey: annotations.OwnersSeen{UID: parent.UID}.Encode(),
		}
		replicated := r.Put(widget, replica)
		r.startWith(across)
		pass(time.Second)

		r.Remove(parent, orphan)
		pass(time.Second)
		r.Remove(source, background)
		pass(time.Hour)
		assert.Equal(t, []string{"imported", "child", "replica"}, r.Left(imported, child, replicated))
	})
}

func TestOwnersThatCannotBeReadKeepTheObject(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		parent := r.Make(gadget, "parent")
		child := r.Make(widget, "child", parent)
		r.Annotate(child, annotations.OwnersKey, `[{"kind":"Secret"`)
		r.startWith(across)
		r.Remove(parent, foreground)
		assert.Equal(t, []string{"child"}, r.live(parent, child))
		assert.Contains(t, r.events(), "OwnersInvalid child")
	})
}

func TestASuspensionStopsACascadeThatLeavesItsNamespace(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		source := r.sourceIn(false)
		copied := r.ownAcross(r.Make(widget, "team/copy"), source)
		r.startWith(across)
		record := r.suspend("shop", annotations.Suspension{})
		r.Remove(source, background)
		require.Equal(t, []string{"copy"}, r.live(copied))
		r.Remove(record, background)
		assert.Empty(t, r.live(copied))
	})
}
