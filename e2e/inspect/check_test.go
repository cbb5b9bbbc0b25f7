package inspect

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/operate/repair"
)

// The server refuses two controllers, so that finding is tested on a dump, in cmd/gc.
func TestEachFindingSaysWhatTheCollectorThenDoes(t *testing.T) {
	t.Parallel()
	w, elsewhere := world.New(t), world.New(t)
	owner := w.Create(world.ConfigMap, "owner")
	edited := func(edit func(*metav1.OwnerReference)) metav1.OwnerReference {
		ref := owner.Ref()
		edit(&ref)
		return ref
	}
	references := map[check.Type]metav1.OwnerReference{
		check.Dangling:         gone(w, "gone"),
		check.Restored:         edited(func(r *metav1.OwnerReference) { r.UID = "before-the-restore" }),
		check.CrossNamespace:   elsewhere.Create(world.ConfigMap, "far").Ref(),
		check.WrongName:        edited(func(r *metav1.OwnerReference) { r.Name = "other" }),
		check.ImpossibleName:   edited(func(r *metav1.OwnerReference) { r.Name = ".." }),
		check.WrongKind:        edited(func(r *metav1.OwnerReference) { r.Kind = "Secret" }),
		check.KindNotServed:    {APIVersion: "uninstalled.example.com/v1", Kind: "Gadget", Name: "g", UID: "1"},
		check.VersionNotServed: edited(func(r *metav1.OwnerReference) { r.APIVersion = "v1beta3" }),
		check.Cycle:            owner.Ref(),
	}
	objects := map[check.Type]world.Object{}
	for fault, ref := range references {
		objects[fault] = w.Create(world.ConfigMap, string(fault), ref)
	}
	w.Edit(owner, func(u *unstructured.Unstructured) {
		u.SetOwnerReferences([]metav1.OwnerReference{objects[check.Cycle].Ref()})
	})

	report := ask[check.Report](w, 1, "check")
	assert.Equal(t, check.Summary{Objects: 10, References: 10, Resolved: 7}, report.Summary)
	assert.Empty(t, report.Partial)
	require.Len(t, report.Findings, len(references))

	w.Collect(world.Plane.Config, collector.Options{}).AwaitSettled()
	for _, f := range report.Findings {
		assert.Equal(t, string(f.Type), f.Name)
		assert.Equal(t, f.Collector == "deletes the object", w.Get(objects[f.Type]) == nil, "%s: %s", f.Type, f.Collector)
	}
}

func TestCheckFindsANamespacedOwnerOfAClusterScopedObject(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	role := w.Create(world.ClusterRole, "role", w.Create(world.ConfigMap, "owner").Ref())

	stdout, _, exit := world.RunGC(t, world.Plane.Kubeconfig, "check", "-A", "--expand")
	assert.Equal(t, 1, exit)
	assert.Regexp(t, `ClusterRole/`+role.GetName()+` +it is cluster-scoped, and its owner ConfigMap owner is namespaced`, stdout)
}

func TestRepairSavesARestoreAndEndsTheBreakersHold(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	breaker := record(w, annotations.BreakerRecord, annotations.Suspension{Breaker: true})
	before := gone(w, "owner")
	before.Controller, before.APIVersion = ptr.To(true), "v1beta3"
	owner := w.Create(world.ConfigMap, "owner")
	restored := w.Create(world.Secret, "restored", before)
	deployment := w.Create(kind("apps", "deployments", "Deployment", false, `"spec": {"selector": {"matchLabels": {"a": "b"}},
		"template": {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "none"}]}}}`), "web")
	ancient := deployment.Ref()
	ancient.APIVersion = "extensions/v1beta1"
	upgraded := w.Create(world.Secret, "upgraded", owner.Ref(), ancient)

	proposal := ask[repair.Repairs](w, 0, "repair")
	assert.Len(t, proposal.Repairs, 2)
	assert.Equal(t, restored.GetResourceVersion(), w.Get(restored).GetResourceVersion(), "it wrote without --yes")
	w.AssertAlive(breaker)

	ask[repair.Repairs](w, 0, "repair", "--yes")
	relinked := owner.Ref()
	relinked.Controller = ptr.To(true)
	assert.Equal(t, []metav1.OwnerReference{relinked}, w.Get(restored).GetOwnerReferences())
	assert.Equal(t, []metav1.OwnerReference{owner.Ref(), deployment.Ref()}, w.Get(upgraded).GetOwnerReferences())
	assert.Nil(t, w.Get(breaker))
	assert.Empty(t, ask[check.Report](w, 0, "check").Findings)
}

func TestRepairLeavesTheBreakerWhileItHoldsSomethingElse(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	breaker := record(w, annotations.BreakerRecord, annotations.Suspension{Breaker: true})
	w.Create(world.Secret, "left", gone(w, "never-restored"))

	assert.Len(t, ask[repair.Repairs](w, 0, "repair", "--yes").Remaining, 1)
	w.AssertAlive(breaker)
}

func TestRepairRefusesAReferenceThatChangedMeanwhile(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	breaker := record(w, annotations.BreakerRecord, annotations.Suspension{Breaker: true})
	o := w.Create(world.Secret, "restored", gone(w, "owner"))
	w.Create(world.ConfigMap, "owner")
	adopter := w.Create(world.ConfigMap, "adopter")
	proxy := world.NewProxy(t, world.Plane.Config)
	proxy.Inject(world.Any(world.Patch), func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		adopted := o.DeepCopy()
		adopted.SetOwnerReferences([]metav1.OwnerReference{adopter.Ref()})
		_, err := w.API(o).Update(r.Context(), adopted, metav1.UpdateOptions{})
		assert.NoError(t, err)
		server.ServeHTTP(reply, r)
	})

	result := askAs[repair.Repairs](w, proxy.Kubeconfig, 2, "repair", "--yes")
	assert.Contains(t, result.Repairs[0].Error, "changed since it was read")
	assert.Len(t, result.Tripped, 1)
	assert.Equal(t, []metav1.OwnerReference{adopter.Ref()}, w.Get(o).GetOwnerReferences())
	w.AssertAlive(breaker)
}

func TestAnOwnerThatAListMissedIsNotTakenForGone(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Create(world.ConfigMap, "dependent", w.Create(world.Secret, "made-after-the-list").Ref())
	proxy := world.NewProxy(t, world.Plane.Config)
	proxy.Inject(world.Any(world.List).Of(world.Secret), func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		r.URL.RawQuery += "&labelSelector=none"
		server.ServeHTTP(reply, r)
	})

	assert.Equal(t, 1, askAs[check.Report](w, proxy.Kubeconfig, 0, "check").Summary.Resolved)
	assert.Zero(t, proxy.Count(world.Writes()))
}

func TestASnapshotGivesTheClustersAnswersAndNoSecret(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	secret := w.CreateWith(kind("", "secrets", "Secret", false, `"stringData": {"password": "swordfish"}`), metav1.ObjectMeta{
		Name: "key", Annotations: map[string]string{"kubectl.kubernetes.io/last-applied-configuration": "swordfish", annotations.Protect: "true"},
		OwnerReferences: []metav1.OwnerReference{gone(w, "gone")}, // the only ConfigMap there ever was
	})
	w.Create(world.ServiceAccount, "account", secret.Ref(), metav1.OwnerReference{APIVersion: "uninstalled.example.com/v1", Kind: "Gadget", Name: "g", UID: "1"})
	live := ask[check.Report](w, 1, "check")
	require.Len(t, live.Findings, 2)

	for _, format := range []string{"json", "yaml"} {
		snapshot, stderr, exit := world.RunGC(t, world.Plane.Kubeconfig, "snapshot", "-n", w.Namespace, "-o", format)
		require.Zero(t, exit, stderr)
		for _, leak := range []string{"swordfish", "c3dvcmRmaXNo", "password", "last-applied"} {
			assert.NotContains(t, snapshot, leak)
		}
		file := filepath.Join(t.TempDir(), "snapshot")
		require.NoError(t, os.WriteFile(file, []byte(snapshot), 0o600))
		assert.Equal(t, live, ask[check.Report](w, 1, "check", "-f", file), format)
	}
}
