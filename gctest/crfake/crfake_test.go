package crfake_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	applymetav1 "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/gctest/crfake"
	"github.com/cascadegc/cascadegc/internal/test/crapply"
)

const hold = "example.com/hold"

func named(name string, finalizers ...string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "test", Name: name, Finalizers: finalizers}
}

// refresh reads an object back, and reports whether it exists.
func refresh(t *testing.T, c client.Client, o client.Object) bool {
	t.Helper()
	err := c.Get(t.Context(), client.ObjectKeyFromObject(o), o)
	require.NoError(t, client.IgnoreNotFound(err))
	return err == nil
}

func createOwned(t *testing.T, c client.Client, owner, o client.Object) {
	t.Helper()
	require.NoError(t, controllerutil.SetControllerReference(owner, o, c.Scheme()))
	require.NoError(t, c.Create(t.Context(), o))
}

func TestPolicies(t *testing.T) {
	for policy, want := range map[metav1.DeletionPropagation][]string{
		metav1.DeletePropagationBackground: {"held"},
		metav1.DeletePropagationForeground: {"web", "held"},
		metav1.DeletePropagationOrphan:     {"held", "plain"},
	} {
		c := crfake.Build(t, fake.NewClientBuilder())
		tree := c.Cluster.Load("test", gctest.MustParse("Deployment/web\n  held finalizer="+hold+"\n  plain"))
		require.NoError(t, c.Delete(t.Context(), &appsv1.Deployment{ObjectMeta: named("web")}, client.PropagationPolicy(policy)))
		assert.Equal(t, want, tree.Remaining(), policy)
	}
}

func TestEachWayToRemoveAFinalizerEndsAForegroundDeletion(t *testing.T) {
	configuration := func() *applycorev1.ConfigMapApplyConfiguration { return applycorev1.ConfigMap("held", "test") }
	for name, release := range map[string]func(client.Client, *corev1.ConfigMap) error{
		"update": func(c client.Client, o *corev1.ConfigMap) error {
			o.Finalizers = nil
			return c.Update(t.Context(), o)
		},
		"patch": func(c client.Client, o *corev1.ConfigMap) error {
			patch := client.MergeFrom(o.DeepCopy())
			o.Finalizers = nil
			return c.Patch(t.Context(), o, patch)
		},
		"apply": func(c client.Client, _ *corev1.ConfigMap) error {
			return crapply.Apply(t.Context(), c, configuration(), client.FieldOwner("test"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			web, held := &appsv1.Deployment{ObjectMeta: named("web")}, &corev1.ConfigMap{ObjectMeta: named("held")}
			c := crfake.Build(t, fake.NewClientBuilder().WithObjects(web))
			createOwned(t, c, web, held)
			if name == "apply" {
				crapply.Require(t, c)
				require.NoError(t, crapply.Apply(t.Context(), c, configuration().WithFinalizers(hold), client.FieldOwner("test")))
			} else {
				held.Finalizers = []string{hold}
				require.NoError(t, c.Update(t.Context(), held))
			}
			require.NoError(t, c.Delete(t.Context(), web, client.PropagationPolicy(metav1.DeletePropagationForeground)))
			require.True(t, refresh(t, c, web))
			assert.Equal(t, []string{metav1.FinalizerDeleteDependents}, web.Finalizers)

			assert.Error(t, c.Update(t.Context(), held.DeepCopy()), "the cascade has changed it")
			require.True(t, refresh(t, c, held))
			require.NoError(t, release(c, held))
			assert.False(t, refresh(t, c, held))
			assert.False(t, refresh(t, c, web))
		})
	}
}

func TestPreconditionsAndDryRunChangeNothing(t *testing.T) {
	o := &corev1.ConfigMap{ObjectMeta: named("a")}
	c := crfake.Build(t, fake.NewClientBuilder().WithObjects(o))
	assert.True(t, apierrors.IsConflict(c.Delete(t.Context(), o, client.Preconditions(*metav1.NewUIDPreconditions("other")))))
	assert.True(t, apierrors.IsConflict(c.Delete(t.Context(), o, client.Preconditions{ResourceVersion: ptr.To("1")})))
	require.NoError(t, c.Delete(t.Context(), o, client.DryRunAll))
	twin := &corev1.ConfigMap{ObjectMeta: named("a")}
	assert.True(t, apierrors.IsAlreadyExists(c.Create(t.Context(), twin)))
	assert.Empty(t, twin.UID)

	require.NoError(t, c.Delete(t.Context(), o, client.Preconditions{UID: &o.UID, ResourceVersion: &o.ResourceVersion}))
	assert.True(t, apierrors.IsNotFound(c.Delete(t.Context(), o)))
}

func TestUnstructuredObjectsOfKnownAndUnknownKinds(t *testing.T) {
	own := runtime.NewScheme()
	require.NoError(t, scheme.AddToScheme(own))
	c := crfake.Build(t, fake.NewClientBuilder().WithScheme(own))
	object := func(apiVersion, kind string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": "test", "name": "a"}}}
	}
	widget, secret := object("example.com/v1", "Widget"), object("v1", "Secret")
	require.NoError(t, c.Create(t.Context(), widget))
	createOwned(t, c, widget, secret)
	leaf := &corev1.ConfigMap{ObjectMeta: named("leaf")}
	createOwned(t, c, secret, leaf)
	for _, o := range []*unstructured.Unstructured{widget, secret} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(o.GroupVersionKind().GroupVersion().WithKind(o.GetKind() + "List"))
		require.NoError(t, c.List(t.Context(), list))
		require.Len(t, list.Items, 1)
		assert.Equal(t, o.GetUID(), list.Items[0].GetUID())
	}
	require.NoError(t, c.Delete(t.Context(), widget))
	assert.False(t, refresh(t, c, leaf))
}

func TestOtherWaysToDelete(t *testing.T) {
	ctx, c := t.Context(), crfake.Build(t, fake.NewClientBuilder())
	tree := c.Cluster.Load("test", gctest.MustParse("Pod/a\n  a1\nPod/b finalizer="+hold+"\n  b1\nPod/c\n  c1"))
	bystander := c.Cluster.Load("other", gctest.MustParse("Pod/a"))
	require.NoError(t, c.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace("test"), client.MatchingFields{"metadata.name": "a"}))
	require.NoError(t, c.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: named("b")}, &policyv1.Eviction{}))
	tree.AssertRemaining("b", "b1", "c", "c1")
	tree.RemoveFinalizer("b", hold)
	tree.AssertRemaining("c", "c1")

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "test"}}
	require.NoError(t, c.Delete(ctx, namespace))
	tree.AssertRemaining()
	assert.False(t, refresh(t, c, namespace))
	bystander.AssertRemaining("a")
}

func TestTheBuildersOtherFeaturesStillWork(t *testing.T) {
	ctx, pod := t.Context(), &corev1.Pod{ObjectMeta: named("a")}
	c := crfake.Build(t, fake.NewClientBuilder().WithObjects(pod))
	require.NoError(t, c.AddIndex(pod, "phase", func(o client.Object) []string { return []string{string(o.(*corev1.Pod).Status.Phase)} }))
	w, err := c.Watch(ctx, &corev1.PodList{})
	require.NoError(t, err)

	pod.Status.Phase = corev1.PodPending
	require.NoError(t, c.Status().Update(ctx, pod))
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase, pod.Spec.NodeName = corev1.PodRunning, "ignored"
	require.NoError(t, c.Status().Patch(ctx, pod, patch))
	var running corev1.PodList
	require.NoError(t, c.List(ctx, &running, client.MatchingFields{"phase": "Running"}))
	require.Len(t, running.Items, 1)
	assert.Empty(t, running.Items[0].Spec.NodeName)
	assert.Equal(t, pod.ResourceVersion, running.Items[0].ResourceVersion)
	event := <-w.ResultChan()
	assert.Equal(t, watch.Modified, event.Type)
	assert.IsType(t, pod, event.Object)
}

func TestConcurrentCascades(t *testing.T) {
	c := crfake.Build(t, fake.NewClientBuilder())
	var group wait.Group
	for i := range 8 {
		group.Start(func() {
			owner, child := &corev1.Secret{ObjectMeta: named(fmt.Sprint(i))}, &corev1.ConfigMap{ObjectMeta: named(fmt.Sprint(i))}
			assert.NoError(t, c.Create(t.Context(), owner))
			assert.NoError(t, controllerutil.SetOwnerReference(owner, child, c.Scheme()))
			assert.NoError(t, c.Create(t.Context(), child))
			assert.NoError(t, c.Delete(t.Context(), owner))
			assert.True(t, apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKeyFromObject(child), child)))
		})
	}
	group.Wait()
}

func TestTheBuildersInterceptorsComeFirst(t *testing.T) {
	c := crfake.Build(t, fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			if o.GetName() == "guarded" {
				return assert.AnError
			}
			return c.Delete(ctx, o, options...)
		},
	}))
	tree := c.Cluster.Load("test", gctest.MustParse("a\n  guarded\nb\n  kept"))
	assert.ErrorIs(t, c.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: named("guarded")}), assert.AnError)
	require.NoError(t, c.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: named("a")}))
	require.NoError(t, c.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: named("b")}, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	tree.AssertRemaining("kept")
	none := func(client.Object) []string { return nil }
	assert.NoError(t, c.AddIndex(&corev1.Pod{}, "none", none))
	if _, unwraps := c.WithWatch.(interface{ Unwrap() client.WithWatch }); unwraps {
		assert.NoError(t, fake.AddIndex(c, &corev1.Secret{}, "none", none))
	}
}

func TestAWriteGivesItsObjectTheStoredUID(t *testing.T) {
	ctx, c := t.Context(), crfake.Build(t, fake.NewClientBuilder())
	o := &corev1.ConfigMap{ObjectMeta: named("a")}
	require.NoError(t, c.Create(ctx, o))
	first := o.UID
	require.NoError(t, c.Delete(ctx, o))
	o.ResourceVersion = ""
	require.NoError(t, c.Create(ctx, o))
	assert.NotEqual(t, first, o.UID)

	replacement := &corev1.ConfigMap{ObjectMeta: named("a")}
	require.NoError(t, c.Update(ctx, replacement))
	assert.Equal(t, o.UID, replacement.UID)
}

func TestUpdatesOfATerminatingObject(t *testing.T) {
	ctx, o := t.Context(), &corev1.ConfigMap{ObjectMeta: named("a", hold)}
	c := crfake.Build(t, fake.NewClientBuilder().WithObjects(o))
	require.NoError(t, c.Delete(ctx, o))
	require.NoError(t, c.Update(ctx, &corev1.ConfigMap{ObjectMeta: named("a", hold)}), "the timestamp may be left out")

	require.True(t, refresh(t, c, o))
	o.Finalizers = []string{hold, "example.com/late"}
	assert.True(t, apierrors.IsInvalid(c.Update(ctx, o)))
	o.Finalizers = nil
	require.NoError(t, c.Update(ctx, o), "a refused update leaves the version alone")
	assert.False(t, refresh(t, c, o))
}

func TestAnApplyRemovesOnlyItsOwnFinalizers(t *testing.T) {
	ctx, c := t.Context(), crfake.Build(t, fake.NewClientBuilder())
	crapply.Require(t, c.Status())
	configuration := func() *applycorev1.PodApplyConfiguration { return applycorev1.Pod("a", "test") }
	require.NoError(t, crapply.Apply(ctx, c, configuration().WithFinalizers(hold), client.FieldOwner("ours")))
	require.NoError(t, crapply.Apply(ctx, c, configuration().WithFinalizers("example.com/theirs"), client.FieldOwner("theirs")))
	pod := &corev1.Pod{ObjectMeta: named("a")}
	require.NoError(t, c.Delete(ctx, pod))

	require.NoError(t, crapply.Apply(ctx, c, configuration().WithLabels(map[string]string{"a": "b"}), client.FieldOwner("bystander")))
	require.NoError(t, crapply.Apply(ctx, c, configuration(), client.FieldOwner("ours"), client.DryRunAll))
	for _, manager := range []client.FieldOwner{"ours", "kubelet"} {
		require.NoError(t, crapply.Apply(ctx, c.Status(), configuration().WithStatus(applycorev1.PodStatus().WithPhase(corev1.PodFailed)), manager))
	}
	require.True(t, refresh(t, c, pod))
	assert.ElementsMatch(t, []string{hold, "example.com/theirs"}, pod.Finalizers)
	assert.Equal(t, corev1.PodFailed, pod.Status.Phase)

	require.NoError(t, crapply.Apply(ctx, c, configuration(), client.FieldOwner("ours")))
	require.True(t, refresh(t, c, pod))
	assert.Equal(t, []string{"example.com/theirs"}, pod.Finalizers)
	require.NoError(t, crapply.Apply(ctx, c, configuration(), client.FieldOwner("theirs")))
	assert.False(t, refresh(t, c, pod))
}

func TestAnApplyIsAnsweredThoughNothingStays(t *testing.T) {
	ctx, c := t.Context(), crfake.Build(t, fake.NewClientBuilder())
	crapply.Require(t, c)
	gone := applymetav1.OwnerReference().WithAPIVersion("v1").WithKind("Secret").WithName("gone").WithUID("gone")
	require.NoError(t, crapply.Apply(ctx, c, applycorev1.ConfigMap("a", "test").WithOwnerReferences(gone), client.FieldOwner("test")))
	require.NoError(t, crapply.Apply(ctx, c, applycorev1.ConfigMap("a", "test"), client.FieldOwner("test"), client.DryRunAll))
	assert.False(t, refresh(t, c, &corev1.ConfigMap{ObjectMeta: named("a")}))
}

func TestManagedFieldsAreReturnedOnRequest(t *testing.T) {
	ctx, o := t.Context(), &corev1.ConfigMap{ObjectMeta: named("a", hold)}
	c := crfake.Build(t, fake.NewClientBuilder())
	require.NoError(t, c.Create(ctx, o))
	assert.Empty(t, o.ManagedFields)
	require.True(t, refresh(t, c, o))
	assert.Empty(t, o.ManagedFields)

	builder, ok := any(fake.NewClientBuilder()).(interface{ WithReturnManagedFields() *fake.ClientBuilder })
	if !ok {
		return // controller-runtime 0.21 never returns them
	}
	c = crfake.Build(t, builder.WithReturnManagedFields())
	o.ResourceVersion = ""
	require.NoError(t, c.Create(ctx, o, client.FieldOwner("one")))
	o.Data = map[string]string{"a": "b"}
	require.NoError(t, c.Update(ctx, o, client.FieldOwner("two")))
	assert.Len(t, o.ManagedFields, 2)
	assert.NoError(t, c.Create(ctx, &corev1.Binding{ObjectMeta: named("has-no-schema")}))
}
