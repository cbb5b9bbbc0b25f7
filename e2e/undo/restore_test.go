package undo_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/operate/undo"
)

// family is a Secret, its ServiceAccount, and that one's ConfigMap.
type family struct{ root, child, leaf world.Object }

func (s stage) family() (f family) {
	f.root = s.Create(with(world.Secret, `"stringData": {"password": "open-sesame"}`), "root")
	f.child = s.Create(world.ServiceAccount, "child", f.root.Blocking())
	f.leaf = s.Create(with(world.ConfigMap, `"data": {"colour": "teal"}`), "leaf", f.child.Blocking())
	return f
}

func (s stage) familyPicture() map[string]likeness {
	return s.picture(world.Secret, world.ServiceAccount, world.ConfigMap)
}

func (s stage) fell(f family) {
	s.Delete(f.root, background)
	s.AwaitGone(f.leaf)
}

func TestAPlanAndASecondRunWriteNothing(t *testing.T) {
	s, _ := collected(t)
	proxy := world.NewProxy(t, world.Plane.Config)
	f := s.family()
	s.fell(f)

	output := s.through(proxy).gc("undo", target(f.root), "-o", "json")
	var plan undo.Plan
	require.NoError(t, json.Unmarshal([]byte(output.String()), &plan))
	var order []string
	for _, step := range plan.Steps {
		order = append(order, fmt.Sprint(step.Action, " ", step.Object.Name))
	}
	assert.Equal(t, []string{"create root", "create child", "create leaf"}, order)

	s.undo(f.root)
	assert.True(t, s.through(proxy).undo(f.root).Has("There is nothing to restore."))
	assert.Zero(t, proxy.Count(world.Writes()))
}

func TestAKilledUndoEndsTheSame(t *testing.T) {
	s, c := collected(t)
	proxy := world.NewProxy(t, world.Plane.Config)
	f := s.family()
	s.Edit(f.root, func(o *unstructured.Unstructured) { o.SetOwnerReferences([]metav1.OwnerReference{f.leaf.Ref()}) })
	before := s.familyPicture()
	s.fell(f)

	for _, next := range []world.Match{world.Any(world.Create).Of(world.ConfigMap), world.Any(world.Patch)} {
		resume := proxy.Stall(next)
		p := s.through(proxy).start("undo", target(f.root), "--yes")
		s.Await("gc is in the middle of it", func() bool { return proxy.Count(next) > 0 })
		p.Kill()
		proxy.Cut(next)
		resume()
	}
	s.undo(f.root)
	c.AwaitSettled()
	assert.Equal(t, before, s.familyPicture())
}

func TestATakenNameIsNotOverwritten(t *testing.T) {
	s, c := collected(t)
	f := s.family()
	s.fell(f)
	replacement := s.Create(with(world.Secret, `"stringData": {"password": "new"}`), "root")

	assert.True(t, s.undo(f.root).Has("name taken", "root"))
	c.AwaitSettled()
	assert.Equal(t, replacement.Object, s.holder(f.root).Object)
	s.AwaitOwners(s.holder(f.child), replacement)
}

func TestTheLastHolderOfANameComesBackUnlessTheUIDSaysOtherwise(t *testing.T) {
	s, _ := collected(t)
	f := s.family()
	s.fell(f)
	second := s.Create(world.Secret, "root")
	s.Delete(second, background)
	assert.True(t, s.gc("deleted").Has("gc undo", "--uid="+string(f.root.GetUID())))

	s.undo(f.root)
	assert.Len(t, s.familyPicture(), 1)
	s.Delete(s.holder(second), background)
	s.undo(f.root, "--uid="+string(f.root.GetUID()))
	assert.Len(t, s.familyPicture(), 3)
}

func TestAServiceGivesUpOnlyWhatIsNotFree(t *testing.T) {
	s, _ := collected(t)
	web := s.Create(with(service, `"spec": {"type": "NodePort", "ports": [{"port": 80}]}`), "web")
	s.Delete(web, background)
	ip := text(web, "spec", "clusterIP")
	s.Create(with(service, fmt.Sprintf(`"spec": {"clusterIP": %q, "ports": [{"port": 80}]}`, ip)), "squatter")

	assert.True(t, s.undo(web).Has("its cluster IP "+ip+" is not free"))
	was, _, _ := unstructured.NestedSlice(web.Object, "spec", "ports")
	is, _, _ := unstructured.NestedSlice(s.holder(web).Object, "spec", "ports")
	assert.Equal(t, was, is)
}

func TestItSaysWhatCannotComeBack(t *testing.T) {
	s, _ := collected(t)
	root := s.Held(world.Secret, "root", []string{world.Hold})
	claim := s.Create(with(pvc, `"spec": {"volumeName": "gone", "accessModes": ["ReadWriteOnce"],
		"resources": {"requests": {"storage": "1Gi"}}}`), "data", root.Ref())
	s.patch(claim, `{"metadata": {"finalizers": null}}`)
	s.Delete(root, background)
	s.Release(root)
	s.AwaitGone(claim)

	output := s.undo(root)
	assert.True(t, output.Has("root", world.Hold, "outside the cluster cannot come back"))
	assert.True(t, output.Has("data", "comes back empty"))
	assert.Equal(t, []string{world.Hold}, s.holder(root).GetFinalizers())
}

func TestARunningDeletionIsSuspendedAndSaved(t *testing.T) {
	s, c := collected(t)
	f := s.family()
	s.patch(f.child, fmt.Sprintf(`{"metadata": {"finalizers": [%q]}}`, world.Hold))
	before, file := s.familyPicture(), filepath.Join(t.TempDir(), "saved.json")
	s.Delete(f.root, background)
	s.AwaitTerminating(f.child)

	output := s.exits(1, "undo", target(f.root), "--yes", "--save", file).Stdout
	assert.True(t, output.Has("wait for", "child", world.Hold))
	assert.True(t, output.Has("cascadegc is suspended"))
	s.Release(f.child)
	s.AwaitGone(f.child)
	c.AwaitSettled()
	s.AssertAlive(f.leaf)

	s.gc("undo", "-f", file, "--yes")
	c.AwaitSettled()
	s.AssertAlive(f.leaf)
	assert.Equal(t, before, s.familyPicture())
	assert.Empty(t, s.list(kind("coordination.k8s.io", "leases", "Lease", "")), "the suspension has ended")
}

func TestAnUndoOvertakesACascade(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	c := s.Collect(world.Plane.Config, collector.Options{MaxQPS: 20})
	root := s.Create(world.Secret, "root")
	for i := range 60 {
		s.Create(world.ConfigMap, fmt.Sprint("leaf-", i), s.Create(world.Secret, fmt.Sprint("child-", i), root.Ref()).Ref())
	}
	before := s.familyPicture()
	s.Delete(root, background)
	s.Await("the cascade has begun", func() bool { return len(s.list(world.Secret)) < 60 })

	s.undo(root)
	c.AwaitSettled()
	assert.Equal(t, before, s.familyPicture())
}

func TestEachDeletingCommandPrintsItsUndo(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"delete", "stop", "cancel"} {
		t.Run(command, func(t *testing.T) {
			s, c := collected(t)
			f := s.family()
			before := s.familyPicture()

			lines := s.exits(0, command, target(f.root), "--wait").Stderr.Lines()
			_, printed, found := strings.Cut(lines[len(lines)-1], ": gc ")
			require.True(t, found)
			s.gc(append(strings.Fields(printed), "--yes")...)
			c.AwaitSettled()
			assert.Equal(t, before, s.familyPicture())
		})
	}
}
