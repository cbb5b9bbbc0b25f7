//go:build go1.25

package gctest_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"
	coreinformers "k8s.io/client-go/informers/core/v1"
	kubefake "k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/gctest"
)

const (
	hold       = "example.com/hold"
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
)

var (
	create = metav1.CreateOptions{}
	get    = metav1.GetOptions{}
	update = metav1.UpdateOptions{}
)

func configMap(name string, owners ...metav1.OwnerReference) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "test", Name: name, OwnerReferences: owners}}
}

func configMapNames(t *testing.T, f *gctest.Fake) (names []string) {
	t.Helper()
	list, err := f.Clientset.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names
}

func TestFakeKeepsTheServersRulesForOneObject(t *testing.T) {
	ctx, api := t.Context(), gctest.NewFake(t, nil).Clientset.CoreV1().ConfigMaps("test")
	given := configMap("a")
	given.Finalizers, given.Generation = []string{hold}, 1
	created, err := api.Create(ctx, given, create)
	require.NoError(t, err)
	assert.NotEmpty(t, created.UID)
	assert.Empty(t, given.UID)

	for _, wrong := range []*metav1.DeleteOptions{metav1.NewPreconditionDeleteOptions("other"), metav1.NewRVDeletionPrecondition("0")} {
		assert.True(t, apierrors.IsConflict(api.Delete(ctx, "a", *wrong)))
	}
	assert.True(t, apierrors.IsInvalid(api.Delete(ctx, "a", metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletionPropagation("Soon"))})))
	require.NoError(t, api.Delete(ctx, "a", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
	same, err := api.Update(ctx, created, update)
	require.NoError(t, err)
	assert.Equal(t, created, same, "nothing so far is a change")

	require.NoError(t, api.Delete(ctx, "a", *metav1.NewPreconditionDeleteOptions(string(created.UID))))
	held, err := api.Get(ctx, "a", get)
	require.NoError(t, err)
	assert.NotNil(t, held.DeletionTimestamp)
	assert.EqualValues(t, 2, held.Generation)

	_, err = api.Update(ctx, created, update)
	assert.True(t, apierrors.IsConflict(err), "a stale update: %v", err)
	held.Finalizers = []string{hold, "example.com/late"}
	_, err = api.Update(ctx, held, update)
	assert.ErrorContains(t, err, "no new finalizers")

	held.Finalizers = nil
	_, err = api.Update(ctx, held, update)
	require.NoError(t, err)
	_, err = api.Get(ctx, "a", get)
	assert.True(t, apierrors.IsNotFound(err))

	again, err := api.Create(ctx, given, create)
	require.NoError(t, err)
	assert.NotEqual(t, created.UID, again.UID)
}

func TestFakeUsesEachKindsDefaultPolicy(t *testing.T) {
	f := gctest.NewFake(t, nil)
	tree := f.Load("test", gctest.MustParse("Job/job\n  Pod/kept\nDeployment/web\n  Pod/lost"))
	require.NoError(t, f.Clientset.BatchV1().Jobs("test").Delete(t.Context(), "job", metav1.DeleteOptions{}))
	require.NoError(t, f.Clientset.AppsV1().Deployments("test").Delete(t.Context(), "web", metav1.DeleteOptions{}))
	tree.AssertRemaining("kept")
	tree.AssertNoLeaks()
	assert.Len(t, f.Clientset.Actions(), 2, "the cascade is not among the actions")
	assert.Empty(t, f.Dynamic.Actions())
}

func TestFakeCascadesAcrossClients(t *testing.T) {
	widget := custom("Widget", "w")
	f := gctest.NewFake(t, nil, widget)
	other := kubefake.NewClientset()
	f.Attach(other)
	_, err := other.CoreV1().ConfigMaps("test").Create(t.Context(), configMap("a", *metav1.NewControllerRef(widget, widget.GroupVersionKind())), create)
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, configMapNames(t, f))

	widgets := customAPI(f, "widgets")
	list, err := widgets.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Len(t, list.Items, 1)
	require.NoError(t, widgets.Delete(t.Context(), "w", metav1.DeleteOptions{}))
	assert.Empty(t, configMapNames(t, f))
}

func TestFakeTakesSeedsInAnyOrderAndWithoutUIDs(t *testing.T) {
	web := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "test", Name: "web"}}
	f := gctest.NewFake(t, nil, &corev1.ConfigMapList{Items: []corev1.ConfigMap{
		*configMap("owned", metav1.OwnerReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}),
		*configMap("dangling", metav1.OwnerReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", UID: "earlier"}),
		*configMap("unknown-kind", metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Widget", Name: "w", UID: "w"}),
	}}, web)
	assert.NotEmpty(t, web.UID)
	assert.Equal(t, []string{"owned", "unknown-kind"}, configMapNames(t, f))

	require.NoError(t, f.Dynamic.Tracker().Add(configMap("added", *metav1.NewControllerRef(web, appsv1.SchemeGroupVersion.WithKind("Deployment")))))
	assert.Contains(t, configMapNames(t, f), "added")
	require.NoError(t, f.Clientset.Tracker().Delete(appsv1.SchemeGroupVersion.WithResource("deployments"), "test", "web"))
	assert.Equal(t, []string{"unknown-kind"}, configMapNames(t, f))
}

func TestFakeRefusesBadObjects(t *testing.T) {
	first, twin := configMap("first"), configMap("twin")
	first.UID, twin.UID = "same", "same"
	elsewhere := configMap("elsewhere")
	elsewhere.Namespace = "other"
	nameOnly := configMap("a", metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: "missing"})

	f := gctest.NewFake(t, nil, first)
	for want, o := range map[string]*corev1.ConfigMap{
		"already exists":           configMap("first"),
		"ownerReferences":          nameOnly,
		"metadata.name":            configMap(""),
		`the object is in "other"`: elsewhere,
	} {
		_, err := f.Clientset.CoreV1().ConfigMaps("test").Create(t.Context(), o, create)
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, []string{"first"}, configMapNames(t, f))
	assert.Contains(t, failureOf(t, func(t testing.TB) { gctest.NewFake(t, nil, first, twin) }), "which is that of ConfigMap test/first")
	assert.Contains(t, failureOf(t, func(t testing.TB) { gctest.NewFake(t, nil, nameOnly) }), "ownerReferences")
	assert.Contains(t, failureOf(t, func(t testing.TB) { gctest.NewFake(t, nil, &metav1.Table{}) }), "no kind is registered")
}

func TestFakeAnswersACreateWhoseObjectIsCollectedAtOnce(t *testing.T) {
	f := gctest.NewFake(t, nil)
	o := configMap("", metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: "missing", UID: "missing"})
	o.GenerateName = "junk-"
	created, err := f.Clientset.CoreV1().ConfigMaps("test").Create(t.Context(), o, create)
	require.NoError(t, err)
	assert.Regexp(t, "^junk-.{5}$", created.Name)
	assert.Empty(t, configMapNames(t, f))
}

func TestFakeEmptiesADeletedNamespace(t *testing.T) {
	ctx, f := t.Context(), gctest.NewFake(t, nil)
	tree := f.Load("test", gctest.MustParse("a\n  Pod/b\nSecret/held finalizer="+hold+"\nClusterRole/outside"))
	bystander := f.Load("other", gctest.Fan(2))
	require.NoError(t, f.Clientset.CoreV1().Namespaces().Delete(ctx, "test", metav1.DeleteOptions{}))
	tree.AssertRemaining("held", "outside")
	namespace, err := f.Clientset.CoreV1().Namespaces().Get(ctx, "test", get)
	require.NoError(t, err)
	assert.Equal(t, corev1.NamespaceTerminating, namespace.Status.Phase)
	_, err = f.Clientset.CoreV1().ConfigMaps("test").Create(ctx, configMap("late"), create)
	assert.True(t, apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), "%v", err)

	tree.RemoveFinalizer("held", hold)
	_, err = f.Clientset.CoreV1().Namespaces().Get(ctx, "test", get)
	assert.True(t, apierrors.IsNotFound(err))
	bystander.AssertRemaining("n0", "n1")
	f.Load("test", gctest.Fan(2)).AssertRemaining("n0", "n1")
}

func TestFakeEmptiesANamespaceByTheCollectorsRules(t *testing.T) {
	f := gctest.NewFake(t, nil)
	tree := f.Load("test", gctest.MustParse("Pod/slow finalizer="+hold+"\nPod/quick\nsettings\nSecret/key protected"))
	require.NoError(t, f.Clientset.CoreV1().Namespaces().Delete(t.Context(), "test", metav1.DeleteOptions{}))
	tree.AssertRemaining("slow", "settings", "key")
	tree.RemoveFinalizer("slow", hold)
	tree.AssertRemaining("key")
}

func TestFakeCascadesFromOtherWaysToDelete(t *testing.T) {
	ctx, f := t.Context(), gctest.NewFake(t, nil)
	tree := f.Load("test", gctest.MustParse("Pod/a\n  a1\nPod/b\n  b1\nPod/c\n  c1\nPod/d\n  d1"))
	pods := f.Clientset.CoreV1().Pods("test")
	_, err := pods.Patch(ctx, "a", types.MergePatchType, []byte(`{"metadata": {"labels": {"old": "yes"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)

	require.NoError(t, pods.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "old"}))
	require.NoError(t, pods.DeleteCollection(ctx, metav1.DeleteOptions{PropagationPolicy: ptr.To(orphan)}, metav1.ListOptions{FieldSelector: "metadata.name=b"}))
	require.NoError(t, pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "test", Name: "c"}}))
	tree.AssertRemaining("b1", "d", "d1")
}

func TestFakeApplies(t *testing.T) {
	ctx, f := t.Context(), gctest.NewFake(t, nil)
	api := f.Clientset.CoreV1().ConfigMaps("test")
	apply := func(manager, value string, finalizers ...string) error {
		o := applycorev1.ConfigMap("a", "test").WithData(map[string]string{"key": value}).WithFinalizers(finalizers...)
		_, err := api.Apply(ctx, o, metav1.ApplyOptions{FieldManager: manager})
		return err
	}
	require.NoError(t, apply("one", "1", hold))
	assert.True(t, apierrors.IsConflict(apply("two", "2")))
	require.NoError(t, api.Delete(ctx, "a", metav1.DeleteOptions{}))
	assert.Equal(t, []string{"a"}, configMapNames(t, f))
	require.NoError(t, apply("one", "1"))
	assert.Empty(t, configMapNames(t, f))
}

func TestFakeLetsReactorsGoFirst(t *testing.T) {
	f := gctest.NewFake(t, nil, configMap("a"))
	f.Clientset.PrependReactor("delete", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, assert.AnError })
	assert.ErrorIs(t, f.Clientset.CoreV1().ConfigMaps("test").Delete(t.Context(), "a", metav1.DeleteOptions{}), assert.AnError)
	assert.Equal(t, []string{"a"}, configMapNames(t, f))
}

// transcript gives the events of a foreground deletion, which nobody reads until it is over.
func transcript(t *testing.T, tree *gctest.Tree) (events []string) {
	f := gctest.NewFake(t, nil)
	loaded := f.Load("test", tree)
	api := f.Clientset.CoreV1().ConfigMaps("test")
	list, err := api.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	w, err := api.Watch(t.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	require.NoError(t, err)
	defer w.Stop()
	loaded.Delete("n0", foreground)
	for left := tree.Len(); left > 0; {
		event := <-w.ResultChan()
		events = append(events, fmt.Sprint(event.Type, " ", event.Object.(*corev1.ConfigMap).Name))
		if event.Type == watch.Deleted {
			left--
		}
	}
	return events
}

func TestFakeWatchShowsTheOrderOfACascade(t *testing.T) {
	assert.Equal(t, []string{"MODIFIED n0", "MODIFIED n1", "DELETED n2", "DELETED n1", "DELETED n0"}, transcript(t, gctest.Chain(3)))
}

func TestFakeIsDeterministicAndItsWatchHoldsAnyBacklog(t *testing.T) {
	tree := gctest.Shared(300, 1)
	assert.Equal(t, transcript(t, tree), transcript(t, tree))
}

// Without a period, client-go 0.33's reflector waits on a global channel, and synctest.Wait never returns.
const resync = time.Hour

func TestFakeFeedsInformersAndLeavesNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := gctest.NewFake(t, nil)
		tree := f.Load("test", gctest.Fan(250))
		_, err := f.Clientset.CoreV1().ConfigMaps("").Watch(t.Context(), metav1.ListOptions{}) // never read or stopped
		require.NoError(t, err)
		informer := coreinformers.NewConfigMapInformer(f.Clientset, "test", resync, cache.Indexers{})
		go informer.RunWithContext(t.Context())
		synctest.Wait()
		assert.Len(t, informer.GetStore().List(), 250)
		tree.Delete("n0", background)
		synctest.Wait()
		assert.Empty(t, informer.GetStore().List())
	})
}

func TestFakeNeverGivesAUIDTwice(t *testing.T) {
	ctx, api := t.Context(), gctest.NewFake(t, nil).Clientset.CoreV1().ConfigMaps("test")
	o := configMap("a")
	o.UID = "chosen"
	first, err := api.Create(ctx, o, create)
	require.NoError(t, err)
	assert.Equal(t, o.UID, first.UID)

	require.NoError(t, api.Delete(ctx, "a", metav1.DeleteOptions{}))
	again, err := api.Create(ctx, o, create)
	require.NoError(t, err)
	assert.NotEqual(t, first.UID, again.UID)

	again.Name = "copy"
	twin, err := api.Create(ctx, again, create)
	require.NoError(t, err)
	assert.NotEqual(t, again.UID, twin.UID)
}

func TestFakeGeneratesANameThatIsFree(t *testing.T) {
	o := configMap("")
	o.GenerateName = "a-"
	generate := func(f *gctest.Fake) string {
		created, err := f.Clientset.CoreV1().ConfigMaps("test").Create(t.Context(), o, create)
		require.NoError(t, err)
		return created.Name
	}
	taken := generate(gctest.NewFake(t, nil))
	assert.NotEqual(t, taken, generate(gctest.NewFake(t, nil, configMap(taken))))
}

func TestFakeTakesAGoTypesKindFromTheScheme(t *testing.T) {
	seed, later := configMap("a"), configMap("b")
	seed.TypeMeta = metav1.TypeMeta{APIVersion: "core/v1", Kind: "ConfigMap"}
	later.TypeMeta = seed.TypeMeta
	f := gctest.NewFake(t, nil, seed)
	_, err := f.Clientset.CoreV1().ConfigMaps("test").Create(t.Context(), later, create)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, configMapNames(t, f))
}

func TestFakeCompletesASeedsReferencesInPlace(t *testing.T) {
	owned := configMap("owned", metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "owner"})
	_, err := gctest.NewFake(t, nil, owned, configMap("owner")).Clientset.CoreV1().ConfigMaps("test").Update(t.Context(), owned, update)
	assert.NoError(t, err)
}

func custom(kind, name string, finalizers ...string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: kind})
	o.SetNamespace("test")
	o.SetName(name)
	o.SetFinalizers(finalizers)
	return o
}

func customAPI(f *gctest.Fake, plural string) dynamic.ResourceInterface {
	return f.Dynamic.Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: plural}).Namespace("test")
}

func TestFakeListsAnyResource(t *testing.T) {
	f := gctest.NewFake(t, nil, custom("Gateway", "a"), custom("Sandbox", "a"), custom("Policy", "a"))
	_, err := customAPI(f, "mice").Create(t.Context(), custom("Mouse", "a"), create)
	require.NoError(t, err)
	for plural, kind := range map[string]string{"gateways": "Gateway", "sandboxes": "Sandbox", "policies": "Policy", "mice": "Mouse"} {
		list, err := customAPI(f, plural).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Len(t, list.Items, 1, plural)
		assert.Equal(t, kind+"List", list.GetKind())
	}
	list, err := customAPI(f, "strangers").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Empty(t, list.Items)
	assert.Len(t, f.Dynamic.Actions(), 6)
}

func TestFakeAppliesACustomObjectsMetadataEntryByEntry(t *testing.T) {
	f := gctest.NewFake(t, nil)
	tree := f.Load("test", gctest.MustParse("one\ntwo"))
	apply := func(owner string, finalizers ...string) *unstructured.Unstructured {
		w := custom("Widget", "w", finalizers...)
		w.SetOwnerReferences([]metav1.OwnerReference{tree.Reference(owner)})
		w, err := customAPI(f, "widgets").Apply(t.Context(), "w", w, metav1.ApplyOptions{FieldManager: owner})
		require.NoError(t, err)
		return w
	}
	apply("one", "example.com/one")
	apply("two", "example.com/two")
	w := apply("one")
	assert.Equal(t, []string{"example.com/two"}, w.GetFinalizers())
	assert.Len(t, w.GetOwnerReferences(), 2)
}

func TestFakeFeedsAnInformerThatAsksForAStreamingList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := gctest.NewFake(t, nil, configMap("a")).Clientset.CoreV1().ConfigMaps("test")
		informer := cache.NewSharedInformer(&cache.ListWatch{
			ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return api.List(ctx, o) },
			WatchFuncWithContext: api.Watch,
		}, &corev1.ConfigMap{}, resync)
		go informer.RunWithContext(t.Context())
		synctest.Wait()
		assert.Len(t, informer.GetStore().List(), 1)
	})
}

func TestFakeLetsAnOwnerThatWasMissingAppear(t *testing.T) {
	owner := configMap("owner")
	f := gctest.NewFake(t, nil, owner)
	require.NoError(t, f.Clientset.CoreV1().ConfigMaps("test").Delete(t.Context(), "owner", metav1.DeleteOptions{}))
	owned := configMap("owned", *metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap")))
	for _, o := range []*corev1.ConfigMap{owned, owner, owned} {
		require.NoError(t, f.Clientset.Tracker().Add(o))
	}
	assert.Equal(t, []string{"owned", "owner"}, configMapNames(t, f))
}

func TestFakeCanSkipGracePeriods(t *testing.T) {
	pod := func(name string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "test", Name: name}, Spec: corev1.PodSpec{NodeName: "node"}}
	}
	f := gctest.NewFake(t, nil, pod("slow"), pod("quick"))
	pods := f.Clientset.CoreV1().Pods("test")
	require.NoError(t, pods.Delete(t.Context(), "slow", metav1.DeleteOptions{}))
	f.SkipGracePeriods()
	require.NoError(t, pods.Delete(t.Context(), "quick", metav1.DeleteOptions{}))

	left, err := pods.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, left.Items, 1)
	assert.Equal(t, "slow", left.Items[0].Name)
	assert.Equal(t, ptr.To[int64](30), left.Items[0].DeletionGracePeriodSeconds)
}
