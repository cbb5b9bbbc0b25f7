package inspect

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
)

// The tests of this file share the cluster with no other, since their collector watches all of it.

const trees, treeSize = 5, 25

func TestPlanEqualsTheDeletionOfRandomTrees(t *testing.T) {
	c := world.StartCollector(t, world.Plane.Config, collector.Options{})
	for round, policy := range plan.Policies() {
		t.Run(string(policy), func(t *testing.T) {
			w := world.New(t)
			var targets []string
			for i := range trees {
				loaded := gctest.Connect(t, w.Client).Load(fmt.Sprint(w.Namespace, "-", i), gctest.Random(treeSize, uint64(round*trees+i)))
				targets = append(targets, "uid/"+string(loaded.Reference("n0").UID))
			}
			assertPlanComesTrue(w, c, policy, targets)
		})
	}
}

func TestPlanEqualsTheDeletionOfRandomGraphsWithBothAnnotations(t *testing.T) {
	c := world.StartCollector(t, world.Plane.Config, collector.Options{CrossNamespaceOwners: true, AdmissionLag: time.Second})
	for round, policy := range append(plan.Policies(), "") {
		t.Run(cmp.Or(string(policy), "namespace"), func(t *testing.T) {
			w := world.New(t)
			var targets []string
			for i := range trees {
				root := randomGraph(w, i, rand.New(rand.NewPCG(uint64(round), uint64(i))))
				if policy == "" {
					targets = append(targets, "ns/"+root.GetNamespace())
				} else {
					targets = append(targets, "uid/"+string(root.GetUID()))
				}
			}
			assertPlanComesTrue(w, c, cmp.Or(policy, plan.Background), append(targets, "--cross-namespace-owners"))
		})
	}
}

// randomGraph spreads objects over two namespaces and the cluster's scope. Owners come before their dependents,
// but an object may depend on any other, so there are cycles.
func randomGraph(w *world.World, number int, random *rand.Rand) (root world.Object) {
	const size = 14
	var homes []*world.World
	for _, suffix := range []string{"a", "b"} {
		home := *w
		home.Namespace = w.Create(world.Namespace, fmt.Sprint(number, suffix)).GetName()
		homes = append(homes, &home)
	}
	if random.IntN(3) > 0 {
		homes[0].AllowDependents()
	}
	objects := []world.Object{homes[0].Create(world.ConfigMap, "root")}
	for i := range size {
		home, kind := homes[random.IntN(3)/2], []world.Kind{world.ConfigMap, world.Secret, world.ClusterRole}[random.IntN(7)/3]
		var references []metav1.OwnerReference
		var annotated []world.Object
		for _, at := range random.Perm(len(objects))[:min(len(objects), []int{0, 1, 1, 1, 1, 1, 2, 2}[random.IntN(8)])] {
			switch owner := objects[at]; {
			case !owner.Of.ClusterScoped && (kind.ClusterScoped || owner.GetNamespace() != home.Namespace):
				annotated = append(annotated, owner)
			case random.IntN(3) == 0:
				references = append(references, owner.Ref())
			default:
				references = append(references, owner.Blocking())
			}
		}
		o := home.Held(kind, fmt.Sprint("n", i), []string{world.Hold}[:random.IntN(4)/3], references...)
		for _, owner := range annotated {
			w.OwnAcross(o, owner)
		}
		objects = append(objects, o)
	}
	for _, user := range objects {
		needed := objects[random.IntN(len(objects))]
		if needed.GetUID() != user.GetUID() && (user.Of.ClusterScoped || needed.GetNamespace() == user.GetNamespace()) {
			w.DependOn(user, needed)
		}
	}
	return objects[0]
}

func TestPlanEqualsTheDeletionOfNamespacesWithRandomTrees(t *testing.T) {
	c, w := world.StartCollector(t, world.Plane.Config, collector.Options{}), world.New(t)
	var targets []string
	for i := range trees {
		namespace := fmt.Sprint(w.Namespace, "-", i)
		gctest.Connect(t, w.Client).Load(namespace, gctest.Random(treeSize, uint64(i)))
		targets = append(targets, "ns/"+namespace)
	}
	assertPlanComesTrue(w, c, plan.Background, targets)
}

func assertPlanComesTrue(w *world.World, c *world.Collector, policy plan.Policy, targets []string) {
	t := w.T
	cluster, err := live.Connect(t.Context(), world.Plane.Config)
	require.NoError(t, err)
	cluster.Assumed.CrossNamespaceOwners = ptr.To(true) // so that readAll shows those too
	settled := func() map[inventory.ID]graph.Object {
		c.AwaitSettled()
		return readAll(t, cluster, w.Namespace+"-")
	}
	before := settled()

	preview := ask[plan.Plan](w, 0, append([]string{"plan", "--cascade", string(policy)}, targets...)...)
	require.Equal(t, before, readAll(t, cluster, w.Namespace+"-"), "the plan wrote something")
	require.Greater(t, len(preview.Deleted)+len(preview.Orphaned), 2*trees, "the trees are too plain to show much")

	for _, id := range preview.Targets {
		w.Delete(objectOf(w, cluster, id), policy.Propagation())
	}
	after := settled()
	// In the foreground, what waits for an object depends on which of its owners the cascade reaches first,
	// and on whether one that does not wait is still there. With the annotations, that is a matter of timing.
	timed := policy == plan.Foreground && slices.Contains(targets, "--cross-namespace-owners")
	for _, item := range preview.Deleted {
		_, there := after[item.ID]
		blocked := slices.ContainsFunc(preview.Blocked, func(b plan.Item) bool { return b.ID == item.ID })
		assert.True(t, timed || blocked == there, "%s is planned to wait: %t", item.ID, blocked)
	}
	for releaseAll(w, cluster, after) {
		after = settled()
	}
	assertOutcome(t, preview, before, after)
}

func assertOutcome(t *testing.T, preview plan.Plan, before, after map[inventory.ID]graph.Object) {
	t.Helper()
	var deleted, planned []inventory.ID
	for id := range before {
		if o, there := after[id]; !there || o.Phase() != graph.Live { // a protected dependent holds its owner for ever
			deleted = append(deleted, id)
		}
	}
	untouched := map[inventory.ID]bool{}
	for id := range after {
		untouched[id] = true
	}
	for item, fate := range preview.Fates() {
		switch delete(untouched, item.ID); fate {
		case plan.Deleted, plan.Blocked:
			planned = append(planned, item.ID)
		case plan.Orphaned:
			assert.Less(t, countOwners(after[item.ID]), countOwners(before[item.ID]), "%s was to lose a reference", item.ID)
		case plan.Kept:
		}
	}
	assert.ElementsMatch(t, planned, deleted)
	for id := range untouched {
		assert.Equal(t, before[id], after[id], "the plan does not mention %s", id)
	}
}

func countOwners(o graph.Object) int { return len(slices.Collect(o.NamedOwners())) }

// readAll reads the objects of the trees whose namespaces start with the prefix.
func readAll(t *testing.T, cluster *live.Cluster, prefix string) map[inventory.ID]graph.Object {
	t.Helper()
	inv, err := cluster.Read(t.Context(), live.Options{})
	require.NoError(t, err)
	objects := map[inventory.ID]graph.Object{}
	for n := range inv.Objects() {
		if id := inventory.IDOf(n); strings.HasPrefix(id.Namespace, prefix) || id.Namespace == "" && strings.HasPrefix(id.Name, prefix) {
			objects[id] = n.Object()
		}
	}
	return objects
}

func objectOf(w *world.World, cluster *live.Cluster, id inventory.ID) world.Object {
	w.T.Helper()
	resource, err := cluster.Resource(id.GroupKind())
	require.NoError(w.T, err)
	o := world.Object{Unstructured: &unstructured.Unstructured{}, Of: world.Kind{GroupVersionResource: resource, Kind: id.Kind}}
	o.SetNamespace(id.Namespace)
	o.SetName(id.Name)
	o.SetUID(id.UID)
	return o
}

// releaseAll does what the controller of the Hold finalizer would, and reports whether it had anything to do.
func releaseAll(w *world.World, cluster *live.Cluster, objects map[inventory.ID]graph.Object) (released bool) {
	w.T.Helper()
	for id, o := range objects {
		if o.Phase() != graph.Live && slices.Contains(o.Finalizers, world.Hold) {
			w.Release(objectOf(w, cluster, id))
			released = true
		}
	}
	return released
}

func TestPlanOfANamespaceEqualsItsDeletion(t *testing.T) {
	c := world.StartCollector(t, world.Plane.Config, collector.Options{})
	w, elsewhere := world.New(t), world.New(t)
	namespace := namespaceOf(w)
	owner := w.Create(world.ConfigMap, "owner")
	held := w.Held(world.Secret, "held", []string{world.Hold}, owner.Blocking())
	role := w.Create(world.ClusterRole, "role", namespace.Ref())
	outside := elsewhere.Create(world.ConfigMap, "outside", role.Ref())
	litter := w.Create(world.ClusterRole, "litter", owner.Ref())

	preview := ask[plan.Plan](w, 0, "plan", "ns", w.Namespace)
	assert.Equal(t, []string{"owner", "held", w.Namespace, role.GetName(), "outside"}, names(preview.Deleted))
	assert.ElementsMatch(t, []string{"held", w.Namespace, role.GetName(), "outside"}, names(preview.Blocked))
	assert.Equal(t, []string{litter.GetName()}, names(preview.Kept))
	assert.True(t, slices.ContainsFunc(preview.Warnings, dataAtStake))

	w.Delete(namespace, metav1.DeletePropagationBackground)
	w.AwaitGone(owner)
	w.AwaitTerminating(held, namespace)
	w.AssertAlive(role, outside)
	w.Release(held)
	w.AwaitGone(held, namespace, role, outside)
	c.AwaitSettled()
	w.AssertAlive(litter)
}

func TestANamespaceWaitsForItsPodsAndThenForWhatIsProtected(t *testing.T) {
	c, w := world.StartCollector(t, world.Plane.Config, collector.Options{}), world.New(t)
	namespace, plain := namespaceOf(w), w.Create(world.ConfigMap, "plain")
	pod := w.Held(kind("", "pods", "Pod", false, `"spec": {"containers": [{"name": "c", "image": "none"}]}`), "pod", []string{world.Hold})
	key := w.CreateWith(world.Secret, metav1.ObjectMeta{Name: "key", Annotations: map[string]string{annotations.Protect: "true"}})

	preview := ask[plan.Plan](w, 0, "plan", "ns", w.Namespace)
	assert.Equal(t, []string{"pod", "plain", w.Namespace}, names(preview.Deleted))
	assert.ElementsMatch(t, names(preview.Deleted), names(preview.Blocked))
	assert.Equal(t, []string{"key"}, names(preview.Kept))

	w.Delete(namespace, metav1.DeletePropagationBackground)
	w.AwaitTerminating(pod)
	c.AwaitSettled()
	w.AssertAlive(plain, key)
	fix(w, causeOf(w, plain, why.Finalizer))
	w.AwaitGone(pod, plain)
	c.AwaitSettled()
	fix(w, causeOf(w, namespace, why.Protected))
	w.AwaitGone(key, namespace)
}

func TestPlanOfADefinitionEqualsItsDeletion(t *testing.T) {
	c := world.StartCollector(t, world.Plane.Config, collector.Options{})
	w := world.New(t)
	widgets, definition := w.Define("v1")
	widget, keeper := w.Create(widgets, "widget"), w.Create(world.ConfigMap, "keeper")
	part, shared := w.Create(world.ConfigMap, "part", widget.Ref()), w.Create(world.ConfigMap, "shared", widget.Ref(), keeper.Ref())
	c.AwaitSettled()

	// The policy does not reach a definition's objects.
	preview := ask[plan.Plan](w, 0, "plan", "crd/"+definition.GetName(), "--cascade=orphan")
	assert.ElementsMatch(t, []string{"widget", "part", definition.GetName()}, names(preview.Deleted))
	assert.Equal(t, []string{"shared"}, names(preview.Kept))
	assert.Empty(t, preview.Blocked)
	assert.True(t, slices.ContainsFunc(preview.Warnings, dataAtStake))

	w.Delete(definition, metav1.DeletePropagationOrphan)
	w.AwaitGone(definition, part)
	w.AwaitOwners(shared, keeper)
}

func namespaceOf(w *world.World) world.Object {
	w.T.Helper()
	found, err := w.Client.Resource(world.Namespace.GroupVersionResource).Get(w.T.Context(), w.Namespace, metav1.GetOptions{})
	require.NoError(w.T, err)
	return world.Object{Unstructured: found, Of: world.Namespace}
}

func dataAtStake(w plan.Warning) bool { return w.Type == plan.DataAtStake }
