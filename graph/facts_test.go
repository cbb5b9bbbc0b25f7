package graph_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

func TestProofIsAboutOneIdentity(t *testing.T) {
	stranger := object("stranger", "owner")
	stranger.Namespace = "other"
	g := graphOf(object("owner"), object("child", "owner"), stranger)
	referent := reference(t, g, "stranger").Referent()
	assert.True(t, g.IsReferenced(referent))
	g.ProveAbsent(referent)

	assert.Equal(t, []types.UID{"stranger"}, uids(g.Changed()))
	assert.Equal(t, graph.Proven, reference(t, g, "stranger").Proof())
	owner, resolves := reference(t, g, "child").Owner()
	assert.True(t, resolves)
	assert.Equal(t, 1, owner.Blockers())
}

func TestAProofLastsWhileSomethingRefersToItAndTenMinutesBesides(t *testing.T) {
	g := graphOf(object("kept"), object("child", "kept"), object("unused"), object("forgotten"))
	g.ProveAbsent(object("kept").Identity)
	g.ProveAbsent(object("unused").Identity)
	g.Forget("forgotten")
	proofFor := func(owner types.UID) graph.Proof {
		g.Put(object("late", owner))
		defer g.Forget("late")
		return reference(t, g, "late").Proof()
	}
	assert.Equal(t, graph.Unproven, proofFor("forgotten"))
	g.Advance(epoch.Add(10*time.Minute - time.Second))
	assert.Equal(t, graph.Recalled, proofFor("unused"))
	g.Advance(epoch.Add(10 * time.Minute))
	assert.Equal(t, graph.Unproven, proofFor("unused"))
	assert.Equal(t, graph.Proven, proofFor("kept"))

	g.Put(object("child", "another", "kept"))
	assert.Equal(t, graph.Proven, proofFor("kept"), "an edit of the references keeps the proof")
	g.DoubtProofs()
	assert.Equal(t, graph.Recalled, proofFor("kept"))
}

func TestAnOwnerThatComesBackEndsItsProof(t *testing.T) {
	g := graphOf(object("owner"), object("child", "owner"))
	g.ProveAbsent(object("owner").Identity)
	assert.True(t, reference(t, g, "child").Witnessed())
	g.Put(object("owner"))
	g.Forget("owner")
	assert.Equal(t, graph.Unproven, reference(t, g, "child").Proof())
	assert.False(t, reference(t, g, "child").Witnessed())
}

func TestWhichOwnersAreRememberedAsOrphaning(t *testing.T) {
	for name, c := range map[string]struct {
		finalizers []string
		wait       time.Duration
		want       bool
	}{
		"orphan":                    {[]string{graph.FinalizerOrphan}, 0, true},
		"orphan, then held":         {[]string{graph.FinalizerOrphan, hold}, 0, true},
		"orphan, ten minutes ago":   {[]string{graph.FinalizerOrphan}, 10 * time.Minute, false},
		"orphan, then foreground":   {[]string{graph.FinalizerOrphan, graph.FinalizerForeground}, 0, false},
		"foreground, then orphan":   {[]string{graph.FinalizerForeground, graph.FinalizerOrphan}, 0, true},
		"held by another finalizer": {[]string{hold}, 0, false},
	} {
		g := graphOf()
		for _, finalizer := range c.finalizers {
			g.Put(deleted(object("owner"), finalizer))
		}
		g.ProveAbsent(object("owner").Identity)
		g.Advance(epoch.Add(c.wait))
		g.Put(object("late", "owner"))
		assert.Equal(t, c.want, reference(t, g, "late").Orphaned(), name)
	}
}

func TestABarrierCountsOnlyForThePhaseThatAskedForIt(t *testing.T) {
	waiting := deleted(object("owner"), graph.FinalizerForeground)
	g := graphOf(waiting, object("child", "owner"))
	owner := node(t, g, "owner")
	lapsed := owner.Request()
	g.Put(deleted(waiting, graph.FinalizerOrphan))
	g.Put(waiting)
	uids(g.Changed())
	g.PassBarrier(lapsed)
	assert.False(t, g.Pending(lapsed))
	assert.True(t, g.Pending(owner.Request()))

	g.PassBarrier(owner.Request())
	g.MarkInCycle("owner")
	assert.False(t, g.Pending(owner.Request()))
	assert.True(t, owner.PassedBarrier() && owner.InCycle())
	assert.ElementsMatch(t, []types.UID{"owner", "child"}, uids(g.Changed()))

	g.Put(deleted(waiting, graph.FinalizerOrphan))
	assert.False(t, owner.PassedBarrier() || owner.InCycle())

	lapsed = owner.Request()
	g.Reset()
	g.Put(deleted(waiting, graph.FinalizerOrphan))
	assert.False(t, g.Pending(lapsed), "after a reset")
}

func TestAnAliasResolvesAReferenceUnderAnotherKind(t *testing.T) {
	child := object("child", "owner")
	child.Owners[0].Kind = secret
	g := graphOf(object("owner"), child)
	e, owner := reference(t, g, "child"), node(t, g, "owner")
	mismatch, _ := e.Mismatch()
	assert.Equal(t, owner, mismatch)
	assert.Zero(t, owner.Blockers())

	g.Alias(e.Referent())
	assert.Equal(t, 1, owner.Blockers())
	g.ProveAbsent(owner.Identity())
	assert.Equal(t, graph.Unproven, e.Proof(), "the other kind has to be asked")
}

func TestNewsOfAKindReachesTheUnresolvedReferencesToIt(t *testing.T) {
	g := graphOf(object("owner"), object("child", "owner"), object("waif", "missing"))
	g.SetKind(secret, graph.Kind{Served: true})
	assert.Empty(t, uids(g.Changed()))
	g.SetKind(configMap, graph.Kind{Served: true})
	assert.Equal(t, []types.UID{"waif"}, uids(g.Changed()))
	assert.Empty(t, reference(t, g, "waif").Referent().Namespace, "the kind is cluster-scoped")
}

func TestAProofWithoutANamespaceSaysNothingOfANamespacedOwner(t *testing.T) {
	g := graphOf(object("owner"), object("child", "owner"))
	nowhere := object("owner").Identity
	nowhere.Namespace = ""
	g.SetKind(nowhere.Kind, graph.Kind{Served: true, Namespaced: true})
	g.ProveAbsent(nowhere)

	_, resolves := reference(t, g, "child").Owner()
	assert.True(t, resolves)
	g.Forget("child")
	g.Forget("owner")
	g.Put(object("late", "owner"))
	assert.Equal(t, graph.Unproven, reference(t, g, "late").Proof())
}
