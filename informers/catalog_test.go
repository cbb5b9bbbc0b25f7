package informers_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
	"github.com/cascadegc/cascadegc/propagation"
)

var custom = memcluster.NamespacedKind("custom.example.com/v1", "Thing")

func failGadgets(found *kube.Discovery) {
	hide(gadget, found)
	found.Versions = slices.DeleteFunc(found.Versions, func(v schema.GroupVersion) bool { return v == gadget.GroupVersion() })
	found.Failed = map[schema.GroupVersion]error{gadget.GroupVersion(): errDown}
}

func TestANewKindIsFollowedAtOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start()
		require.NoError(t, r.Define(custom))
		assert.True(t, r.holds(r.Make(custom, "thing")))
	})
}

func TestAFailedDiscoveryIsNotARemoval(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(gadget, "owner")
		child := r.Make(widget, "child", owner)
		r.start()
		r.server.bend(bends{discovery: failGadgets})
		pass(time.Minute)
		assert.Equal(t, propagation.Present, r.ownerOf(child))
		assert.Empty(t, r.broken(), "its watch still works")

		r.Intercept(func(context.Context, memtest.Request) error { return kube.ErrUnreachable })
		pass(time.Minute)
		assert.Equal(t, propagation.Present, r.ownerOf(child))
		assert.Contains(t, r.broken(), "discovery")
	})
}

func TestWhatDiscoveryLacksHoldsAnOrphan(t *testing.T) {
	for name, c := range map[string]struct {
		kind   memcluster.Kind
		bend   func(*kube.Discovery)
		broken string
	}{
		"a definition":            {custom, func(found *kube.Discovery) { hide(custom, found) }, "things.custom.example.com"},
		"a group that never read": {gadget, failGadgets, "*.parts.example.com"},
		"an API service":          {gadget, func(found *kube.Discovery) { failGadgets(found); found.Failed = nil }, "*.parts.example.com"},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.aggregate()
				require.NoError(t, r.Define(c.kind))
				r.server.bend(bends{discovery: c.bend})
				owner := r.Make(widget, "owner")
				hidden := r.Make(c.kind, "hidden", owner)
				r.start()
				r.await(owner, orphan)
				pass(5 * time.Minute)
				require.False(t, r.passed(owner))
				assert.Equal(t, []string{c.broken}, r.broken())

				r.server.bend(bends{})
				pass(5 * time.Second)
				assert.True(t, r.passed(owner))
				assert.True(t, r.holds(hidden))
			})
		})
	}
}

func TestTheStorageVersionIsWatchedIfItIsServed(t *testing.T) {
	for want, versions := range map[string][]string{"v1": {"v2", "v1", "v3"}, "v2": {"v2", "v3"}} {
		withRig(t, func(t *testing.T, r *rig) {
			require.NoError(t, r.Define(custom))
			r.server.bend(bends{discovery: func(found *kube.Discovery) {
				served := found.Resources[slices.IndexFunc(found.Resources, func(s kube.Served) bool { return s.Resource == custom.Resource })]
				hide(custom, found)
				for _, served.Version = range versions {
					found.Resources = append(found.Resources, served)
				}
			}})
			r.start()
			watches := r.Requests("watch", custom)
			require.Len(t, watches, 1)
			assert.Equal(t, want, watches[0].Resource.Version)
		})
	}
}

func TestAKindThatChangesItsVersionKeepsItsObjects(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(gadget, "owner")
		child := r.Make(widget, "child", owner)
		r.start()
		r.server.bend(bends{discovery: func(found *kube.Discovery) {
			found.Resources[slices.IndexFunc(found.Resources, func(s kube.Served) bool { return s.Resource == gadget.Resource })].Version = "v2"
		}})
		pass(5 * time.Minute)
		require.Equal(t, propagation.Present, r.ownerOf(child))
		r.Remove(owner, background)
		assert.Equal(t, propagation.Absent, r.ownerOf(child))
		assert.Equal(t, []string{"owner"}, r.announced())
	})
}

func TestARemovedKindsWatchIsReadToItsEnd(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.Define(custom))
		child := r.Make(widget, "child", r.Make(custom, "owner"))
		r.start()
		release := r.Lag(custom)
		require.NoError(t, r.Undefine(custom))
		pass(10 * time.Second)
		require.Equal(t, propagation.Present, r.ownerOf(child))
		release()
		assert.Equal(t, propagation.Absent, r.ownerOf(child))
		assert.Empty(t, r.broken())
	})
}

func TestARemovedKindsOtherObjectsLeaveWithoutProof(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(gadget, "owner")
		child := r.Make(widget, "child", owner)
		r.start()
		r.server.bend(bends{discovery: func(found *kube.Discovery) { hide(gadget, found) }})
		pass(2 * time.Minute)
		assert.Equal(t, propagation.Unresolvable, r.ownerOf(child))
		assert.Empty(t, r.announced())

		r.server.bend(bends{})
		pass(time.Minute)
		assert.Equal(t, propagation.Present, r.ownerOf(child))
	})
}

func TestRunWaitsForAServerAndFailsOnALogin(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Intercept(func(context.Context, memtest.Request) error { return apierrors.NewUnauthorized("expired token") })
		r.prepare(informers.Options{})
		assert.ErrorContains(t, r.in.Run(t.Context()), "expired token")

		r.Intercept(func(context.Context, memtest.Request) error { return kube.ErrUnreachable })
		r.start()
		pass(time.Hour)
		r.Intercept(nil)
		began := time.Now()
		<-r.in.Ready()
		assert.LessOrEqual(t, time.Since(began), 5*time.Second)
	})
}

func TestAGroupThatComesBackBrokenHoldsAnOrphan(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		r.Make(gadget, "hidden", owner)
		r.start()
		r.server.bend(bends{discovery: func(found *kube.Discovery) { failGadgets(found); found.Failed = nil }})
		pass(2 * time.Minute)
		r.server.bend(bends{discovery: failGadgets})
		r.await(owner, orphan)
		pass(time.Minute)
		assert.False(t, r.passed(owner))
	})
}

func TestAKindThatComesBackHasItsObjectsLookedAtAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Make(gadget, "child", r.Make(widget, "owner"))
		r.start()
		changed := func() (count int) {
			r.locked(func() { count = len(slices.Collect(r.graph.Changed())) })
			return count
		}
		r.server.bend(bends{discovery: func(found *kube.Discovery) { hide(gadget, found) }})
		pass(31 * time.Second)
		changed()
		r.server.bend(bends{})
		pass(31 * time.Second)
		assert.Equal(t, 1, changed())
	})
}

func TestANamespacesContentsIncludeAKindWithNoWatch(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.server.bend(bends{discovery: func(found *kube.Discovery) {
			hide(gadget, found)
			found.Resources = append(found.Resources, kube.Served{Resource: gadget.Resource, Namespaced: true, Verbs: []string{"list", "delete"}})
		}})
		unwatched := r.Make(gadget, "shop/unwatched")
		child := r.Make(widget, "other/child", unwatched)
		r.start()
		contents, err := r.in.Contents(t.Context(), "shop")
		require.NoError(t, err)
		assert.Equal(t, []graph.Object{unwatched}, contents.Objects)
		assert.Equal(t, propagation.Unresolvable, r.ownerOf(child))
	})
}

func TestTheGraphKnowsWhichKindsAreAggregated(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start()
		r.aggregate()
		r.locked(func() {
			assert.True(t, r.graph.Kind(gadget.GroupKind()).Aggregated)
			assert.False(t, r.graph.Kind(widget.GroupKind()).Aggregated)
		})
	})
}
