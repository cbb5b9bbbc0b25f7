package undo

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// object is in the namespace shop, and has its name for a UID.
func object(apiVersion, kind, name string, owners ...*unstructured.Unstructured) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(apiVersion)
	o.SetKind(kind)
	o.SetName(name)
	o.SetUID(types.UID(name))
	if kind != namespaceKind.Kind {
		o.SetNamespace("shop")
	}
	own(o, owners...)
	return o
}

func configMap(name string, owners ...*unstructured.Unstructured) *unstructured.Unstructured {
	return object("v1", "ConfigMap", name, owners...)
}

// own makes the first owner the controller.
func own(o *unstructured.Unstructured, owners ...*unstructured.Unstructured) {
	var refs []metav1.OwnerReference
	for i, owner := range owners {
		refs = append(refs, metav1.OwnerReference{
			APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID(), Controller: ptr.To(i == 0),
		})
	}
	o.SetOwnerReferences(refs)
}

func withUID(uid types.UID, o *unstructured.Unstructured) *unstructured.Unstructured {
	o.SetUID(uid)
	return o
}

// went is the record of objects that went one after another.
func went(states ...*unstructured.Unstructured) *deleted.Record {
	var tracker deleted.Tracker
	for i, state := range states {
		tracker.Went(state, deleted.Version(i+1))
	}
	return &tracker.Record
}

func planFor(root *unstructured.Unstructured, record *deleted.Record, living ...*unstructured.Unstructured) *Plan {
	catalog := &inventory.Catalog{}
	catalog.Add(inventory.Kind{Kind: "ConfigMap", Plural: "configmaps", Namespaced: true})
	var present []metadata
	for _, o := range living {
		present = append(present, metadata{
			TypeMeta: metav1.TypeMeta{APIVersion: o.GetAPIVersion(), Kind: o.GetKind()},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(), OwnerReferences: o.GetOwnerReferences(),
			},
		})
	}
	taken := newIndex(record).took(latest(record, root.GetUID()))
	return newPlan(taken, record, newCluster(catalog, present, nil, record), Options{})
}

func outline(plan *Plan) (steps []string) {
	for _, s := range plan.Steps {
		line := fmt.Sprint(s.Action, " ", s.Object.UID)
		for _, l := range s.links {
			line += map[bool]string{false: " under ", true: " later under "}[l.late] + l.was.Name
		}
		steps = append(steps, line)
	}
	return steps
}

func TestOnlyWhatTheDeletionTookComesBack(t *testing.T) {
	root := configMap("root")
	child := configMap("child", root)
	earlier, replacement := configMap("earlier", root), withUID("replacement", configMap("child", root))
	record := went(earlier, root, configMap("stranger"), child, replacement, configMap("below-earlier", earlier))
	assert.Equal(t, []string{"create root", "create child under root"}, outline(planFor(root, record)))
}

func TestACycleGetsOneLinkLate(t *testing.T) {
	a := configMap("a")
	b := configMap("b", a)
	own(a, b)
	assert.Equal(t, []string{"create a later under b", "create b under a"}, outline(planFor(a, went(a, b))))
}

func TestAnOperatorFindsItsSecretInPlace(t *testing.T) {
	db := object("example.com/v1", "Database", "db")
	record := went(db, object("v1", "Secret", "password", db), configMap("settings", db))
	assert.Equal(t, []string{"create password later under db", "create db", "create settings under db"}, outline(planFor(db, record)))
}

func TestAnOwnerThatWentInAnotherDeletionIsNotReferredTo(t *testing.T) {
	other, root := configMap("other"), configMap("root")
	plan := planFor(root, went(other, root, configMap("shared", other, root)))
	assert.Equal(t, []string{"create root", "create shared under root"}, outline(plan))
	assert.Contains(t, plan.Steps[1].Warnings[0], "went in another deletion")
}

func TestANamespaceLeavesWhatAnEarlierCascadeWasTaking(t *testing.T) {
	shop, earlier := object("v1", "Namespace", "shop"), configMap("earlier")
	record := went(earlier, shop, configMap("going", earlier), configMap("kept"))
	record.Objects[1].Ended = 9
	assert.Equal(t, []string{"create shop", "create kept", "leave going"}, outline(planFor(shop, record)))
}

func TestAStrangersObjectGetsNoDependents(t *testing.T) {
	root, stranger := configMap("root"), configMap("stranger")
	plan := planFor(root, went(root, configMap("child", root)), stranger, withUID("new", configMap("root", stranger)))
	assert.Equal(t, []string{"create child", "name-taken root"}, outline(plan))
}

func TestAnOldReplicaSetDoesNotRunBesideANewDeployment(t *testing.T) {
	web := object("apps/v1", "Deployment", "web")
	old := object("apps/v1", "ReplicaSet", "web-1", web)
	old.Object["spec"] = map[string]any{"replicas": int64(3)}
	plan := planFor(web, went(web, old), withUID("new", web.DeepCopy()))
	require.Equal(t, []string{"create web-1 under web", "name-taken web"}, outline(plan))
	assert.Equal(t, map[string]any{"replicas": int64(0)}, plan.Steps[0].draft.object.Object["spec"])
}

func TestAStatusDoesNotClaimALaterGeneration(t *testing.T) {
	db := object("example.com/v1", "Database", "db")
	db.SetGeneration(7)
	db.Object["status"] = map[string]any{"observedGeneration": int64(7), "conditions": []any{map[string]any{"observedGeneration": int64(6)}}}
	assert.Equal(t, map[string]any{"observedGeneration": int64(1), "conditions": []any{map[string]any{"observedGeneration": int64(0)}}},
		planFor(db, went(db)).Steps[0].draft.status)
}

func TestAGapStandsInTheWayOnlyIfItCanHideSomething(t *testing.T) {
	for gap, obstacle := range map[deleted.Gap]Obstacle{
		{Kind: "Secret", Cause: deleted.Expired, Until: 1}: "",
		{Kind: "Secret", Cause: deleted.Expired, Until: 2}: Incomplete,
		{Kind: "Secret", Cause: deleted.Unreadable}:        Incomplete,
		{Kind: "Secret", Cause: deleted.Forbidden}:         "",
		{Kind: deleted.AnyKind, Cause: deleted.Unreadable}: "",
	} {
		root := configMap("root")
		record := went(configMap("earlier"), root)
		record.Gaps = []deleted.Gap{gap}
		assert.Equal(t, obstacle, planFor(root, record).Obstacle, "%+v", gap)
	}
}

func TestDeletionsAreGroupedByCascade(t *testing.T) {
	first, second := configMap("first"), configMap("second")
	pod := object("v1", "Pod", "pod", object("apps/v1", "ReplicaSet", "web"))
	var got []string
	for _, c := range group(went(first, second, configMap("a", first), configMap("b", second), pod), "shop").Cascades {
		got = append(got, fmt.Sprint(c.Root.Name, " ", len(c.Took), " ", c.Remade))
	}
	assert.Equal(t, []string{"pod 0 true", "second 1 false", "first 1 false"}, got)
}
