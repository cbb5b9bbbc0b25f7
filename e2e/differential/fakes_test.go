package differential_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/gctest/crfake"
	"github.com/cascadegc/cascadegc/objectmeta"
)

func liveClient(t *testing.T) client.WithWatch {
	config := rest.CopyConfig(world.Plane.Config)
	config.QPS = -1
	live, err := client.NewWithWatch(config, client.Options{})
	require.NoError(t, err)
	return live
}

func answer(err error) string {
	if reason := apierrors.ReasonForError(err); reason != metav1.StatusReasonUnknown {
		return string(reason)
	}
	return fmt.Sprint(err)
}

func podOn(node, namespace, name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "c", Image: "none"}}},
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// podHistory sends random requests about a Pod, and describes it after each.
func podHistory(t *testing.T, c client.Client, namespace string, seed uint64) (history []string) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(seed, 3))
	pod := podOn(oneOf(random, "node", "node", "node", ""), namespace, fmt.Sprint("pod-", seed))
	pod.Spec.TerminationGracePeriodSeconds = oneOf(random, nil, ptr.To[int64](900), ptr.To[int64](900), ptr.To[int64](0))
	pod.Finalizers = oneOf(random, nil, nil, []string{world.Hold})
	require.NoError(t, c.Create(ctx, pod))
	for step := range 8 {
		var what string
		var err error
		before := pod.DeepCopy()
		switch random.IntN(7) {
		case 0, 1, 2:
			grace := oneOf(random, nil, nil, ptr.To[int64](600), ptr.To[int64](1200), ptr.To[int64](0))
			what, err = fmt.Sprint("delete in ", ptr.Deref(grace, -1)), c.Delete(ctx, pod, &client.DeleteOptions{GracePeriodSeconds: grace})
		case 3:
			pod.Labels, pod.Finalizers = map[string]string{"step": fmt.Sprint(step)}, nil
			what, err = "update", c.Update(ctx, pod)
		case 4:
			pod.Labels = map[string]string{"step": fmt.Sprint(step)}
			what, err = "patch", c.Patch(ctx, pod, client.MergeFrom(before))
		case 5:
			pod.Status.Phase, pod.Status.Reason = corev1.PodSucceeded, fmt.Sprint(step)
			what, err = "finish", c.Status().Update(ctx, pod)
		case 6:
			pod.Status.Reason = fmt.Sprint(step)
			what, err = "patch the status", c.Status().Patch(ctx, pod, client.MergeFrom(before))
		}
		history = append(history, what+": "+answer(err))
		pod = &corev1.Pod{}
		err = c.Get(ctx, client.ObjectKeyFromObject(before), pod)
		if apierrors.IsNotFound(err) {
			return append(history, "gone")
		}
		require.NoError(t, err)
		history = append(history, fmt.Sprintln(pod.DeletionTimestamp != nil, ptr.Deref(pod.DeletionGracePeriodSeconds, -1),
			pod.Finalizers, pod.Labels, pod.Status.Reason))
	}
	return history
}

func TestGracePeriodsEndAlikeOnTheServerAndOnTheFake(t *testing.T) {
	t.Parallel()
	w, live, faked := world.New(t), liveClient(t), crfake.Build(t, fake.NewClientBuilder())
	for seed := range uint64(40) {
		require.Equal(t, podHistory(t, live, w.Namespace, seed), podHistory(t, faked, w.Namespace, seed), "seed %d", seed)
	}
}

// worldOn is the same namespace on another cluster.
func worldOn(c dynamic.Interface, w *world.World) *world.World {
	return &world.World{T: w.T, Client: c, Namespace: w.Namespace}
}

func describe(w *world.World, objects ...world.Object) string {
	var text strings.Builder
	for _, o := range objects {
		if now := w.Get(o); now != nil {
			fmt.Fprintln(&text, o, now.GetDeletionTimestamp() != nil, ptr.Deref(now.GetDeletionGracePeriodSeconds(), -1),
				slices.Sorted(slices.Values(now.GetFinalizers())), len(now.GetOwnerReferences()))
		}
	}
	return text.String()
}

func TestAnOwnerWaitsForAGracePeriodOnTheServerAndOnTheFake(t *testing.T) {
	t.Parallel()
	history := func(w *world.World, cluster *gctest.Cluster) (states []string) {
		owner := w.Create(world.ConfigMap, "owner")
		pod := w.Create(world.BoundPod, "pod", owner.Blocking())
		w.Delete(owner, metav1.DeletePropagationForeground)
		cluster.Settle()
		waiting := describe(w, owner, pod)
		require.NoError(t, w.API(pod).Delete(t.Context(), pod.GetName(), *metav1.NewDeleteOptions(0)))
		cluster.Settle()
		return []string{waiting, describe(w, owner, pod)}
	}
	w, f := world.New(t), gctest.NewFake(t, nil)
	want := history(w, gctest.Start(t, world.Plane.Config, quiet, gctest.WithTimeout(world.Patience), gctest.WithNamespaces(w.Namespace)))
	assert.Contains(t, want[0], "Pod pod true 300")
	assert.Equal(t, want, history(worldOn(f.Dynamic, w), f.Cluster))
}

// It is not parallel, since it collects the whole cluster.
func TestACRDTakesItsObjectsOnTheServerAndOnTheFake(t *testing.T) {
	history := func(w *world.World, cluster *gctest.Cluster) (states []string) {
		widget, crd := w.Define("v1")
		plain, held := w.Create(widget, "plain"), w.Held(widget, "held", []string{world.Hold})
		orphaning := w.Held(widget, "orphaning", []string{metav1.FinalizerOrphanDependents})
		protected := w.CreateWith(widget, metav1.ObjectMeta{Name: "protected", Annotations: map[string]string{objectmeta.ProtectAnnotation: "true"}})
		dependents := []world.Object{
			w.Create(world.Secret, "of-plain", plain.Ref()), w.Create(world.Secret, "of-held", held.Ref()),
			w.Create(world.Secret, "of-orphaning", orphaning.Ref()), w.Create(world.Secret, "of-crd", crd.Ref()),
		}
		cluster.Settle()

		w.Delete(crd, metav1.DeletePropagationOrphan) // which the server ignores
		w.AwaitGone(plain, orphaning, protected)
		w.AwaitTerminating(held)
		cluster.Settle()
		late := held.DeepCopy()
		late.Object["metadata"] = map[string]any{"name": "late"}
		_, err := w.API(held).Create(t.Context(), late, metav1.CreateOptions{})
		states = append(states, describe(w, append(dependents, crd, held)...), fmt.Sprint("refused: ", err != nil))

		w.Release(held)
		w.AwaitGone(crd)
		cluster.Settle()
		return append(states, describe(w, dependents...))
	}
	w, f := world.New(t), gctest.NewFake(t, nil)
	want := history(w, gctest.Start(t, world.Plane.Config, quiet, gctest.WithTimeout(world.Patience)))
	assert.Equal(t, []string{"refused: true", "Secret of-orphaning false -1 [] 0\n"}, want[1:])
	assert.Equal(t, want, history(worldOn(f.Dynamic, w), f.Cluster))
}

// A podWatcher is one way to write and watch Pods.
type podWatcher struct {
	create func(*corev1.Pod) error
	patch  func(name, patch string, subresource ...string) error
	delete func(name string) error
	watch  func(metav1.ListOptions) (watch.Interface, error)
}

func throughClientGo(t *testing.T, pods corev1client.PodInterface) podWatcher {
	ctx := t.Context()
	return podWatcher{
		create: func(pod *corev1.Pod) error {
			_, err := pods.Create(ctx, pod, metav1.CreateOptions{})
			return err
		},
		patch: func(name, patch string, subresource ...string) error {
			_, err := pods.Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
			return err
		},
		delete: func(name string) error { return pods.Delete(ctx, name, metav1.DeleteOptions{}) },
		watch: func(options metav1.ListOptions) (watch.Interface, error) {
			list, err := pods.List(ctx, options)
			if err != nil {
				return nil, err
			}
			options.ResourceVersion = list.ResourceVersion
			return pods.Watch(ctx, options)
		},
	}
}

func throughControllerRuntime(t *testing.T, c client.WithWatch, namespace string) podWatcher {
	ctx := t.Context()
	return podWatcher{
		create: func(pod *corev1.Pod) error { return c.Create(ctx, pod) },
		patch: func(name, text string, subresource ...string) error {
			pod, patch := podOn("", namespace, name), client.RawPatch(types.MergePatchType, []byte(text))
			if len(subresource) > 0 {
				return c.Status().Patch(ctx, pod, patch)
			}
			return c.Patch(ctx, pod, patch)
		},
		delete: func(name string) error { return c.Delete(ctx, podOn("", namespace, name)) },
		watch: func(options metav1.ListOptions) (watch.Interface, error) {
			byLabel, err := labels.Parse(options.LabelSelector)
			require.NoError(t, err)
			return c.Watch(ctx, &corev1.PodList{}, &client.ListOptions{
				Namespace: namespace, LabelSelector: byLabel, FieldSelector: fields.ParseSelectorOrDie(options.FieldSelector),
			})
		},
	}
}

// events makes random changes, and gives what a watch with each pair of selectors saw of them.
func (p podWatcher) events(t *testing.T, namespace string) map[string][]string {
	watches := map[string]watch.Interface{}
	for _, options := range []metav1.ListOptions{ // each matches the Pod "last"
		{}, {LabelSelector: "tier=web"}, {LabelSelector: "tier notin (db)"}, {FieldSelector: "metadata.name!=pod-1"},
		{FieldSelector: "spec.nodeName=node"}, {FieldSelector: "status.phase=Running,spec.hostNetwork=false"},
		{LabelSelector: "tier", FieldSelector: "spec.nodeName!="},
	} {
		w, err := p.watch(options)
		require.NoError(t, err)
		defer w.Stop()
		watches[options.LabelSelector+" "+options.FieldSelector] = w
	}
	const running = `{"status": {"phase": "Running", "reason": "%d"}}`
	random := rand.New(rand.NewPCG(1, 4))
	for step := range 40 {
		name, tier := fmt.Sprint("pod-", step), oneOf(random, `"web"`, `"db"`, "null")
		if step < 6 {
			require.NoError(t, p.create(podOn(oneOf(random, "node", "other", ""), namespace, name)))
			continue
		}
		name = fmt.Sprint("pod-", random.IntN(6))
		var err error
		switch random.IntN(8) {
		case 0:
			err = p.delete(name)
		case 1, 2:
			err = p.patch(name, fmt.Sprintf(running, step), "status")
		default:
			err = p.patch(name, fmt.Sprintf(`{"metadata": {"labels": {"tier": %s, "step": "%d"}}}`, tier, step))
		}
		require.NoError(t, client.IgnoreNotFound(err))
	}
	last := podOn("node", namespace, "last")
	last.Labels = map[string]string{"tier": "web"}
	require.NoError(t, p.create(last))
	require.NoError(t, p.patch("last", fmt.Sprintf(running, 0), "status"))

	seen := map[string][]string{}
	for selectors, w := range watches {
		for pod := nextPod(t, w, seen, selectors); pod.Name != "last"; {
			pod = nextPod(t, w, seen, selectors)
		}
	}
	return seen
}

func nextPod(t *testing.T, w watch.Interface, seen map[string][]string, selectors string) *corev1.Pod {
	select {
	case event := <-w.ResultChan():
		pod, ok := event.Object.(*corev1.Pod)
		require.True(t, ok, "the watch with %q gave %v", selectors, event)
		seen[selectors] = append(seen[selectors], fmt.Sprintln(event.Type, pod.Name, pod.Labels, pod.Status.Reason, pod.DeletionTimestamp != nil))
		return pod
	case <-time.After(world.Patience):
		require.FailNow(t, "no event came", "the watch with %q has seen %q", selectors, seen[selectors])
		return nil
	}
}

func TestWatchesSelectAlikeOnTheServerAndOnTheFakes(t *testing.T) {
	t.Parallel()
	namespace := world.New(t).Namespace
	config := rest.CopyConfig(world.Plane.Config)
	config.QPS = -1
	want := throughClientGo(t, corev1client.NewForConfigOrDie(config).Pods(namespace)).events(t, namespace)
	assert.Less(t, len(want["tier=web "]), len(want[" "]))

	assert.Equal(t, want, throughClientGo(t, gctest.NewFake(t, nil).Clientset.CoreV1().Pods(namespace)).events(t, namespace))
	assert.Equal(t, want, throughControllerRuntime(t, crfake.Build(t, fake.NewClientBuilder()), namespace).events(t, namespace))
}

// controller-runtime's specs for its own fake expect the opposite of the first two.
func TestMetadataIsKeptAlikeOnTheServerAndOnTheFake(t *testing.T) {
	t.Parallel()
	ctx, namespace := t.Context(), world.New(t).Namespace
	for name, api := range map[string]corev1client.ConfigMapInterface{
		"the server": corev1client.NewForConfigOrDie(world.Plane.Config).ConfigMaps(namespace),
		"the fake":   gctest.NewFake(t, nil).Clientset.CoreV1().ConfigMaps(namespace),
	} {
		o := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "created"}, Data: map[string]string{"a": "b"}}
		o, err := api.Create(ctx, o, metav1.CreateOptions{FieldManager: "test"})
		require.NoError(t, err, name)
		assert.NotEmpty(t, o.UID, name)

		o.ManagedFields = []metav1.ManagedFieldsEntry{}
		o, err = api.Update(ctx, o, metav1.UpdateOptions{})
		require.NoError(t, err, name)
		assert.Len(t, o.ManagedFields, 1, "on %s, an empty list clears nothing", name)

		terminating := applycorev1.ConfigMap("applied", namespace).WithDeletionTimestamp(metav1.Now())
		_, err = api.Apply(ctx, terminating, metav1.ApplyOptions{FieldManager: "test"})
		require.NoError(t, err, name)
		o, err = api.Get(ctx, "applied", metav1.GetOptions{})
		require.NoError(t, err, name)
		assert.NotNil(t, o.DeletionTimestamp, name)
	}
}
