package inventory

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func pod(namespace, name, version string) Object {
	uid := types.UID(namespace + "/" + name)
	return Object{Kind: Pod.WithVersion("v1"), Meta: &metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid, ResourceVersion: version}}
}

func TestAnObjectThatComesTwiceKeepsItsLatestVersion(t *testing.T) {
	inv := New(&Catalog{}, false)
	for _, version := range []string{"", "9", "10", "8", "x"} {
		inv.Add(pod("shop", "web", version))
	}
	n, _ := inv.Graph.Node("shop/web")
	assert.Equal(t, "10", n.Version())
	assert.Equal(t, 1, inv.Graph.Len())
}

func TestParseTargets(t *testing.T) {
	targets, err := ParseTargets([]string{"po,svc,po", "a", "b"})
	require.NoError(t, err)
	assert.Equal(t, []Target{{"po", "a"}, {"po", "b"}, {"svc", "a"}, {"svc", "b"}}, targets)
	for _, args := range [][]string{{"po", ""}, {"po/"}, {"po/a", "b"}, {"po,svc/a"}} {
		_, err := ParseTargets(args)
		assert.Error(t, err, args)
	}
}

func TestFindTellsAMissingObjectFromAnUnreadOne(t *testing.T) {
	inv := New(&Catalog{Discovered: true}, false)
	inv.Catalog.Add(Kind{Kind: "Pod", Plural: "pods", Namespaced: true, Aliases: []string{"po"}})
	inv.Add(pod("shop", "web", "1"))
	inv.Add(pod("blog", "web", "2"))

	found, err := inv.Find(Target{"po", "web"}, "shop", nil)
	require.NoError(t, err)
	assert.Equal(t, types.UID("shop/web"), found[0].UID())
	_, err = inv.Find(Target{"po", "web"}, "", nil)
	assert.ErrorContains(t, err, "names 2 objects")
	_, err = inv.Find(Target{"po", "wen"}, "shop", nil)
	assert.ErrorAs(t, err, new(*NotFoundError))
	assert.ErrorContains(t, err, "pod/web")

	inv.AddGap(Gap{Kind: "Pod", Cause: Forbidden, Reason: "first"})
	inv.AddGap(Gap{Kind: "Pod", Cause: ReadFailed, Reason: "second"})
	assert.Len(t, inv.Gaps, 1)
	_, err = inv.Find(Target{"po", "wen"}, "shop", nil)
	assert.EqualError(t, err, "Pod could not be read: first")
}

func TestAGapIsHarmlessOnlyIfCollectorsIgnoreItToo(t *testing.T) {
	for gap, harmless := range map[Gap]bool{
		{Group: "metrics.k8s.io", Version: "v1beta1"}:          true,
		{Group: "external.metrics.k8s.io", Version: "v1beta1"}: true,
		{Group: "example.com", Kind: "Widget", Bypassed: true}: true,
		{Group: "other.metrics.k8s.io", Version: "v1"}:         false,
		{Group: "example.com", Kind: "Event"}:                  false,
		{}:                                                     false,
	} {
		assert.Equal(t, harmless, gap.Harmless(), gap)
	}
}
