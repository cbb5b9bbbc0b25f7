package inspect

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestRepairPutsBackWhatARestoreStripped(t *testing.T) {
	t.Parallel()
	w, backup := world.New(t), t.TempDir()
	controlling := func(owner world.Object) metav1.OwnerReference {
		ref := owner.Blocking()
		ref.Controller = ptr.To(true)
		return ref
	}
	root, lost, role := w.Create(world.Secret, "root"), w.Create(world.Secret, "lost"), w.Create(world.ClusterRole, "role")
	outside := w.Create(world.Secret, "outside")
	child, adopted := w.Create(world.ConfigMap, "child", controlling(root), role.Ref()), w.Create(world.ConfigMap, "adopted", controlling(root))
	waif, freed := w.Create(world.ConfigMap, "waif", lost.Ref(), outside.Ref()), w.Create(world.ConfigMap, "freed", root.Ref())
	for _, o := range []world.Object{root, lost, child, adopted, waif, freed} {
		text, err := json.Marshal(o.Object)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(backup, o.GetName()+".json"), text, 0o600))
	}
	w.Edit(freed, func(u *unstructured.Unstructured) { u.SetOwnerReferences(nil) })
	restore := func(o world.Object, owners ...metav1.OwnerReference) world.Object {
		w.Delete(o, metav1.DeletePropagationBackground)
		return w.Create(o.Of, o.GetName(), owners...)
	}
	rival := w.Create(world.Secret, "rival")
	root, child, waif, adopted = restore(root), restore(child), restore(waif), restore(adopted, controlling(rival))
	restore(outside)
	w.Delete(lost, metav1.DeletePropagationBackground)

	repair := func(more ...string) string {
		stdout, stderr, code := world.RunGC(t, world.Plane.Kubeconfig, append([]string{"repair", "-n", w.Namespace, "--from", backup}, more...)...)
		require.Zero(t, code, stdout+stderr)
		return stdout
	}
	preview := repair()
	for _, want := range []string{"To make 2 changes", "another controller now", "not in the cluster", "may only share its name"} {
		assert.Contains(t, preview, want)
	}
	assert.Empty(t, w.Get(child).GetOwnerReferences())

	repair("--yes")
	assert.Equal(t, []metav1.OwnerReference{controlling(root), role.Ref()}, w.Get(child).GetOwnerReferences())
	w.AwaitOwners(adopted, rival)
	w.AwaitOwners(waif)
	w.AwaitOwners(freed)
	assert.Contains(t, repair("--yes"), "Nothing to repair")

	_, stderr, code := world.RunGC(t, world.Plane.Kubeconfig, "repair", "-n", world.New(t).Namespace, "--from", backup)
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "no object of the backup is in")
}
