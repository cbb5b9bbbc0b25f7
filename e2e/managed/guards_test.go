package managed

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/yaml"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/operate/suspension"
)

func testGuardsAlone(c *cluster) {
	c.install("guards")
	c.awaitGuards()
	c.assertRecordsAreRead()

	kubectl(c.T, "create", "deployment", "web", "-n", c.Namespace, "--image=none")
	kubectl(c.T, "annotate", "deployment/web", "-n", c.Namespace, annotations.Protect+"=true")
	c.Await("the ReplicaSet has a copy of the annotation", func() bool {
		return strings.Contains(kubectl(c.T, "get", "replicasets", "-n", c.Namespace, "-o", "yaml"), annotations.Protect)
	})
	kubectl(c.T, "delete", "deployment/web", "-n", c.Namespace, "--cascade=foreground")

	// A tenant cannot write the copy in kube-system, so the record must survive in its namespace.
	root := c.Create(world.Secret, "root")
	middle := c.Create(world.ConfigMap, "middle", root.Ref())
	record := c.record(c.Namespace, encode(c.T, annotations.Suspension{Roots: []types.UID{root.GetUID()}}))
	leaf, plain := c.Create(world.ServiceAccount, "leaf", middle.Ref()), c.Create(world.BoundPod, "plain")
	c.awaitRecords()
	other := c.another()
	precious := other.protected("precious")
	namespaces := []world.Object{c.namespace(), other.namespace()}
	c.Delete(namespaces[0], background)
	c.Delete(namespaces[1], background)
	c.AwaitTerminating(plain)
	require.NoError(c.T, c.API(plain).Delete(c.T.Context(), plain.GetName(), *metav1.NewDeleteOptions(0)))
	for name, policy := range map[string]string{c.Namespace: "guard-holds", other.Namespace: "guard-protected"} {
		c.Await("stock is refused the namespace", func() bool { return c.stock.Has(name+" failed", policy) })
	}
	c.AssertAlive(root, middle, leaf, record, precious)

	c.Delete(record, background)
	kubectl(c.T, "annotate", "-n", other.Namespace, "configmap/precious", annotations.Protect+"=false", "--overwrite")
	c.AwaitGone(namespaces...)
}

// awaitGuards waits for the binding that is applied last.
func (c *cluster) awaitGuards() {
	c.T.Helper()
	probe := c.protected("probe")
	c.Await("the guards are in force", func() bool { return c.refuses(stockCollector, probe) })
	c.Delete(probe, background)
}

func encode(t *testing.T, s annotations.Suspension) string {
	meta, err := s.Record("", "")
	require.NoError(t, err)
	return meta.Annotations[annotations.SuspensionKey]
}

func (c *cluster) record(namespace, text string) world.Object {
	c.T.Helper()
	there := &world.World{T: c.T, Client: c.Client, Namespace: namespace}
	return there.CreateWith(lease, metav1.ObjectMeta{
		Name:        string(uuid.NewUUID()),
		Labels:      map[string]string{annotations.SuspensionKey: "true"},
		Annotations: map[string]string{annotations.SuspensionKey: text},
	})
}

// awaitRecords returns when the policy sees the Leases as they are. They reach it in order, so
// it is enough that a refusal can come from one more record, or from a wider one that is as new.
func (c *cluster) awaitRecords() {
	c.T.Helper()
	marker := c.record(c.Namespace, encode(c.T, annotations.Suspension{Roots: []types.UID{"none"}}))
	c.Await("the records are seen", func() bool { return c.refuses(namespaceController, marker) })
	c.Delete(marker, background)
}

// assertRecordsAreRead holds the policy's reading of a record to what internal/annotations writes.
func (c *cluster) assertRecordsAreRead() {
	type terms = annotations.Suspension
	elsewhere, here := c.another(), c.Namespace
	root, alone := c.Create(world.Secret, "tree"), c.Create(world.Secret, "alone")
	far := elsewhere.Create(world.Secret, "far")
	clusterOwner := c.Create(world.ClusterRole, "owner")
	probes := []world.Object{
		root, c.Create(world.Secret, "child", root.Ref()), alone, c.Create(world.Secret, "cousin", alone.Ref()),
		elsewhere.Create(world.Secret, "far-child", far.Ref()), c.Create(world.ClusterRole, "role", clusterOwner.Ref()),
		c.namespace(),
	}
	const (
		tree       = "tree child"
		inside     = "tree child alone cousin"
		namespace  = inside + " namespace"
		everything = inside + " far-child role namespace"
	)
	roots := []types.UID{root.GetUID()}
	for len(roots) < suspension.MostRoots {
		roots = append(roots, uuid.NewUUID())
	}
	forged := fmt.Sprintf(`","namespace":"x","roots":["%s"],"breaker":true,"namespaces":["x"],"\`, alone.GetUID())
	with := func(s terms) string {
		s.Reason, s.Requester, s.Target, s.ID, s.Until = forged, forged, "é\n<", "id", time.Now().Add(time.Hour)
		return encode(c.T, s)
	}
	refused := func(o world.Object) bool { return c.refuses(stockCollector, o) }

	for _, test := range []struct{ name, in, text, held string }{
		{"the cluster", "kube-system", with(terms{}), everything},
		{"a namespace", "kube-system", with(terms{Namespace: here}), namespace},
		{"a tree", "kube-system", with(terms{Namespace: here, Roots: roots[:1]}), tree},
		{"the largest tree", here, with(terms{Namespace: here, Roots: roots, Copied: true}), tree},
		{"a cluster-scoped tree", "kube-system",
			with(terms{Roots: []types.UID{clusterOwner.GetUID(), far.GetUID()}}), "far-child role"},
		{"a tenant's claim on another", here, with(terms{Namespace: elsewhere.Namespace}), inside},
		{"the breaker everywhere", "kube-system", with(terms{Breaker: true}), "child cousin far-child role"},
		{"the breaker here", "kube-system",
			with(terms{Breaker: true, Namespaces: []string{"a", here}, Released: []string{elsewhere.Namespace}}), "child cousin"},
		{"the breaker on cluster-scoped objects", "kube-system",
			with(terms{Breaker: true, Namespaces: []string{"", here + "0"}}), "role"},
		{"the breaker nowhere", "kube-system", with(terms{Breaker: true, Namespaces: []string{}}), ""},
		{"a later version", "kube-system", `{"version":2,"namespace":"x"}`, everything},
		{"a record that is cut short", "kube-system", `{"version":1,"roots":["a`, everything},
		{"a record with spaces", "kube-system", `{"version":1,"roots":["a", "b"]}`, everything},
		{"a tenant's empty record", here, "", inside},
	} {
		record := c.record(test.in, test.text)
		c.awaitRecords()
		var held []string
		for _, probe := range probes {
			if refused(probe) {
				held = append(held, strings.NewReplacer(here+"-", "", here, "namespace").Replace(probe.GetName()))
			}
		}
		assert.Equal(c.T, test.held, strings.Join(held, " "), test.name)
		c.Delete(record, background)
		c.Await("the record's end is seen", func() bool { return !slices.ContainsFunc(probes, refused) })
	}
}

func TestProtectionHasOneRule(t *testing.T) {
	variables := func(file string) []admissionv1.Variable {
		text, err := os.ReadFile(deploy + file)
		require.NoError(t, err)
		var policy admissionv1.ValidatingAdmissionPolicy
		require.NoError(t, yaml.Unmarshal(text, &policy))
		require.NotEmpty(t, policy.Spec.Variables)
		return policy.Spec.Variables
	}
	assert.Subset(t, variables("/protection/policy.yaml"), variables("/guards/protected.yaml"))
}
