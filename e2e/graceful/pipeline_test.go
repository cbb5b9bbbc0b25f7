package graceful

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
)

func (s stage) outcomeOf(p *world.Process) (o deletion.Outcome) {
	s.T.Helper()
	require.NoError(s.T, json.Unmarshal([]byte(p.Stdout.String()), &o), p.Stdout.String())
	return o
}

func namesOf(ids []inventory.ID) (names []string) {
	for _, id := range ids {
		names = append(names, id.Name)
	}
	return names
}

func reasonsOf(items []plan.Item) map[string]string {
	reasons := map[string]string{}
	for _, item := range items {
		reasons[item.Name] = item.Reason
	}
	return reasons
}

// emptyNamespace does the first half of the namespace controller's work, which ends the user's rights inside.
func (s stage) emptyNamespace(user string) {
	for _, kind := range []world.Kind{world.RoleBinding, world.Secret} {
		api := s.Client.Resource(kind.GroupVersionResource).Namespace(s.Namespace)
		require.NoError(s.T, api.DeleteCollection(s.T.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	}
	s.Await("the rights are gone", func() bool { return !s.May(user, s.Namespace, "list", "secrets") })
}

func (s stage) finalize(namespace world.Object) {
	current := s.Get(namespace)
	unstructured.RemoveNestedField(current.Object, "spec", "finalizers")
	_, err := s.API(namespace).Update(s.T.Context(), current, metav1.UpdateOptions{}, "finalize")
	require.NoError(s.T, err)
}

func (s stage) ownNamespace() world.Object {
	found, err := s.Client.Resource(world.Namespace.GroupVersionResource).Get(s.T.Context(), s.Namespace, metav1.GetOptions{})
	require.NoError(s.T, err)
	return world.Object{Unstructured: found, Of: world.Namespace}
}

func TestANamespaceIsWaitedForThoughTheRightsInsideVanish(t *testing.T) {
	for _, alsoMay := range [][]string{nil, {"get"}, {"get", "list", "watch"}} {
		t.Run(fmt.Sprint("may also ", alsoMay), func(t *testing.T) {
			s := stageOf(t, world.CI)
			user, namespace, target := s.UserOf(world.CI), s.ownNamespace(), "ns/"+s.Namespace
			if alsoMay != nil {
				s.Allow(user, "namespaces", alsoMay...)
			}
			s.Create(world.Secret, "token")
			start := func(args ...string) *world.Process {
				return world.StartGC(t, s.kubeconfig, append(args, acceptOthersKinds)...)
			}

			if alsoMay == nil {
				s.gc("plan", target, "--fail-on=data-loss,breaks,hangs", "--accept-unread=elsewhere", acceptOthersKinds)
			}
			deleting := start("delete", target, "--timeout=10m", "-o", "json")
			deleting.AwaitLog("0 of 5 gone, waiting for Namespace")
			s.emptyNamespace(user)
			late, impatient := start("wait", target), start("wait", target, "--timeout=1s")
			late.AwaitLog("waiting for Namespace")
			require.Equal(t, 1, impatient.Wait())
			said := impatient.Stdout.String() + impatient.Stderr.String()
			assert.Regexp(t, "hidden from you|may not list", said, "it names the right, and guesses no cause")
			require.True(t, deleting.Running())

			s.finalize(namespace)
			assert.Zero(t, late.Wait())
			require.Zero(t, deleting.Wait())
			assert.False(t, deleting.Stderr.Has(loudNotice), deleting.Stderr.String())
			assert.Subset(t, namesOf(s.outcomeOf(deleting).Gone), []string{s.Namespace, "token"})

			again, over, mistyped := start("delete", target, "--ignore-not-found", "--wait"), start("wait", target), start("wait", target, "--must-exist")
			assert.Zero(t, again.Wait())
			assert.Zero(t, over.Wait())
			assert.Equal(t, 2, mistyped.Wait())
			assert.Contains(t, mistyped.Stderr.String(), "was not found")
		})
	}
}

func TestAMistypedTargetCanFailAWait(t *testing.T) {
	s := stageOf(t, world.CI)
	s.Create(world.ConfigMap, "shop-web")
	const hint = "\nDid you mean:\n  configmap/shop-web\n"
	assert.Contains(t, s.gc("wait", "cm/shop-wbe").Stderr.String(), hint)
	assert.Contains(t, s.exits(2, "wait", "cm/shop-wbe", "--must-exist").Stderr.String(), hint)
	assert.Contains(t, s.exits(2, "wait", "cm", "-l", "app=none", "--must-exist").Stderr.String(), "nothing matches")
	assert.Contains(t, s.exits(2, "wait", "helm/none", "--must-exist").Stderr.String(), "helm/none")
	s.exits(1, "wait", "cm/shop-web", "--must-exist", "--timeout=1ms")
}

func TestAScriptIsToldThatDataIsAtStake(t *testing.T) {
	s := stageOf(t, world.CI)
	root := s.Create(world.ConfigMap, "db")
	s.Create(claim, "data-0", root.Ref())
	s.Create(claim, "data-1", root.Ref())
	s.collect()
	p := s.gc("stop", "cm/db", "-o", "json")
	assert.Len(t, p.Stderr.Lines("Warning:", "data-0", "data-1", "the data on it go too"), 1, p.Stderr.String())
	assert.Len(t, s.outcomeOf(p).Warnings, 2)
}

func TestTheOutcomeAsJSON(t *testing.T) {
	s := stageOf(t, world.CI)
	s.collect()
	root := s.Create(world.ConfigMap, "root")
	s.Create(world.Secret, "child", root.Blocking())
	s.Create(world.Secret, "shared", root.Ref(), s.Create(world.ConfigMap, "other").Ref())
	held := s.Held(world.Secret, "held", []string{world.Hold}, root.Blocking())

	begun := s.outcomeOf(s.gc("stop", "cm/root", "-o", "json"))
	assert.Equal(t, deletion.Begun, begun.State)
	assert.Empty(t, begun.Gone)
	assert.Len(t, begun.Left, 3)
	assert.Contains(t, reasonsOf(begun.Stayed)["shared"], "other")

	s.AwaitTerminating(held)
	stuck := s.outcomeOf(s.exits(1, "cancel", "cm/root", "--timeout=1s", "-o", "json"))
	assert.Equal(t, deletion.TimedOut, stuck.State)
	assert.Contains(t, reasonsOf(stuck.Left)["held"], world.Hold)
	assert.NotEmpty(t, stuck.Why.Causes)

	waiting := s.start("wait", "cm/root", "-o", "json")
	waiting.AwaitLog("waiting for")
	s.Release(held)
	require.Zero(t, waiting.Wait())
	done := s.outcomeOf(waiting)
	assert.Equal(t, deletion.Done, done.State)
	assert.Subset(t, namesOf(done.Gone), []string{"root", "held"})
	assert.Empty(t, done.Left)

	orphaned := s.outcomeOf(s.gc("delete", "cm/other", "--cascade=orphan", "--wait", "-o", "json"))
	assert.Equal(t, []string{"other"}, namesOf(orphaned.Gone))
	assert.Contains(t, reasonsOf(orphaned.Stayed), "shared")

	assert.Equal(t, deletion.Nothing, s.outcomeOf(s.gc("wait", "cm/root", "-o", "json")).State)
	assert.Contains(t, s.outcomeOf(s.exits(2, "delete", "cm/root", "-o", "json")).Error, "was not found")
	s.Create(claim, "data")
	refused := s.outcomeOf(s.exits(1, "delete", "ns/"+s.Namespace, "--fail-on=data-loss", "-o", "json"))
	assert.Equal(t, deletion.Refused, refused.State)
	assert.NotEmpty(t, refused.Objections)
}

func TestDryRunsAsInKubectl(t *testing.T) {
	s := stageOf(t, world.CI)
	root := s.Create(world.ConfigMap, "root")
	quota := s.Create(v1Kind("", "ResourceQuota", false, ""), "quota") // a tenant may read it, but not delete it
	s.gc("delete", "quota/quota", "--dry-run=client")
	assert.Contains(t, s.exits(2, "delete", "quota/quota", "--dry-run=server").Stderr.String(), "forbidden")
	p := s.gc("stop", "cm/root", "--dry-run=server")
	assert.Contains(t, p.Stdout.String(), "ConfigMap/root")
	assert.Contains(t, p.Stderr.String(), "(server dry run)")
	s.gc("cancel", "cm/root", "--dry-run=true")
	assert.Contains(t, s.exits(2, "delete", "cm/root", "--dry-run=sever").Stderr.String(), "none, client or server")
	assert.Equal(t, root.GetResourceVersion(), s.Get(root).GetResourceVersion())

	half := s.outcomeOf(s.exits(2, "delete", "quota/quota", "cm/root", "--dry-run=none", "-o", "json"))
	assert.Contains(t, reasonsOf(half.Stayed)["quota"], "forbidden")
	assert.NotContains(t, reasonsOf(half.Left), "quota")
	s.AwaitGone(root)
	s.AssertAlive(quota)
}

func TestHistoryAsksTheClusterWhatATargetMeans(t *testing.T) {
	s, dir := stageOf(t, world.CI), t.TempDir()
	widget, definition := s.Define("v1")
	short := "wd" + s.Namespace[len("test-"):]
	s.Edit(definition, func(crd *unstructured.Unstructured) {
		require.NoError(t, unstructured.SetNestedStringSlice(crd.Object, []string{short}, "spec", "names", "shortNames"))
	})
	s.asAdmin().helm("install", "lists", "testdata/lists", "--disable-openapi-validation")()
	run := s.asAdmin().start("run", "--journal", dir).AwaitReady()
	root := s.Create(world.ConfigMap, "root")
	one, member := s.Create(widget, "one", root.Ref()), s.planOf("helm/lists").Deleted[0]
	require.Equal(t, "ConfigMap", member.Kind)
	below := s.Create(world.Secret, "below", s.existing(world.ConfigMap, member.Name).Ref())
	s.gc("delete", "cm/root", "cm/"+member.Name)
	s.AwaitGone(one, below)
	require.Zero(t, run.Terminate())

	assert.Contains(t, s.gc("history", short+"/one", "--journal", dir).Stdout.String(), "The collector deleted it")
	release := s.gc("history", "helm/lists", "--journal", dir).Stdout
	assert.True(t, release.Has("below"), release.String())
	assert.False(t, release.Has("Widget"), release.String())
	assert.Contains(t, s.exits(1, "history", "helm/none", "--journal", dir).Stderr.String(), "no record")
	assert.Contains(t, s.exits(1, "history", "nonesuch/one", "--journal", dir).Stderr.String(), "Unknown type")
}
