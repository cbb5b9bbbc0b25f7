package status

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/status"
	"github.com/cascadegc/cascadegc/internal/kube"
)

var lease = world.Kind{GroupVersionResource: kube.Leases.GroupVersionResource, Kind: kube.Leases.Kind}

func TestWithNoCollectorOfEitherKind(t *testing.T) {
	w := world.New(t)
	report := admin(w).status()
	assert.Equal(t, status.Absent, report.Collector.State)
	assert.Equal(t, collectors.Unknown, report.Stock.State)
	assert.Equal(t, []status.ProblemType{status.NoCollector}, problems(report))

	_, stderr, code := world.RunGC(t, world.Plane.Kubeconfig, "status", "-n", "mistyped")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, `there is no namespace "mistyped"`)

	stranger := user{w, world.Plane.Kubeconfig, []string{"--as=stranger"}}
	report = stranger.status()
	assert.Equal(t, "default", report.Namespace, "who may not read kube-system asks about their own namespace")
	assert.Equal(t, status.Hidden, report.Collector.State)
	assert.Empty(t, report.Problems)
	for _, reason := range []string{
		report.Unknown.Collector, report.Unknown.Policies, report.Unknown.Unreadable, report.Unknown.Holds, report.Unknown.Exemptions,
	} {
		assert.Contains(t, reason, "you may not ")
	}
	for id, answer := range promises(report) {
		assert.Equal(t, status.Unsure, answer, id)
	}
	assert.Contains(t, stranger.screen(), "No problems in what you may read.")
}

// No controller manager runs, which would delete the object before gc why has seen it.
func TestWhyWarnsOnlyOfAStockThatSeemsActive(t *testing.T) {
	w := world.New(t)
	u, owner := admin(w).in(w.Namespace), w.Create(world.ConfigMap, "owner")
	w.CreateWith(world.ConfigMap, metav1.ObjectMeta{
		Name: "precious", OwnerReferences: []metav1.OwnerReference{owner.Ref()}, Annotations: map[string]string{annotations.Protect: "true"},
	})
	w.Delete(owner, background)
	t.Cleanup(func() { kubectl(t, "delete", "configmap/precious", "-n", w.Namespace) })
	assert.NotContains(t, u.stderr("why", "configmap/precious"), "stock")

	kubectl(t, "create", "serviceaccount", "-n", "kube-system", collectors.CollectorAccount)
	t.Cleanup(func() { kubectl(t, "delete", "serviceaccount", "-n", "kube-system", collectors.CollectorAccount) })
	assert.Contains(t, u.stderr("why", "configmap/precious"), "seems to be active here, and does not honour protection")
}

func TestStockThatNoPolicyCanName(t *testing.T) {
	startStock(t)
	apply(t, "-k", deploy+"/fence")
	w := world.New(t)
	gc := startCollector(w, world.Plane.Config)
	gc.awaitMetric(`cascadegc_stock_collector{state="writing"} 1`)
	gc.awaitMetric("cascadegc_fence_installed 1")
	report := admin(w).awaitStatus("the breach shows", func(r status.Report) bool { return r.Stock.Proven })
	assert.Equal(t, collectors.Active, report.Stock.State)
	assert.Equal(t, []status.ProblemType{status.FenceBreached}, problems(report))
	assert.Equal(t, status.No, promises(report)["P2"])
	assert.Contains(t, admin(w).screen(), "--use-service-account-credentials")

	stdout, _ := admin(w).run("check", "-A")
	assert.Contains(t, stdout, "No findings.", "the canary is no faulty object")
	assert.Zero(t, gc.Terminate())
}

func TestOnAManagedCluster(t *testing.T) {
	startStock(t, "--use-service-account-credentials")
	t.Run("before an install", testPreflight)
	t.Run("a trial", testTrial)
	t.Run("with a fence around one namespace", testFence)
}

func testPreflight(t *testing.T) {
	w := world.New(t)
	report := admin(w).status()
	assert.Empty(t, report.Problems)
	assert.Equal(t, collectors.Active, report.Stock.State)
	assert.False(t, report.Stock.Proven)

	apply(t, "-f", "testdata/obstacles.yaml")
	t.Cleanup(func() { kubectl(t, "delete", "apiservice/v1.broken.example.com") })
	report = admin(w).awaitStatus("the broken API shows", func(r status.Report) bool { return len(r.Unreadable) > 0 })
	assert.Equal(t, "*.broken.example.com", report.Unreadable[0].Resource)
	var exempting []string
	for _, e := range report.Exemptions {
		exempting = append(exempting, e.Name+" "+e.Webhook)
	}
	assert.Equal(t, []string{"guard only-stock.example.com", "only-kube-system "}, exempting)
	assert.Equal(t, []status.ProblemType{status.UnreadableKind, status.ExemptsOnlyStock, status.ExemptsOnlyStock}, problems(report))
	assert.Contains(t, admin(w).screen(), "Exempt system:serviceaccount:cascadegc-system:cascadegc")
}

func testFence(t *testing.T) {
	inside, outside := world.New(t), world.New(t)
	root, guest := admin(inside), tenant(inside)
	assert.Equal(t, status.Hidden, guest.status().Collector.State)
	kubectl(t, "label", "namespace", inside.Namespace, collectors.FenceLabel+"=true")
	gc := install(inside)

	// No kubelet makes the Deployment available, so the fence is lifted and stock takes the canary.
	gc.awaitMetric(`cascadegc_stock_collector{state="writing"} 1`)
	report := root.awaitStatus("stock is seen", func(r status.Report) bool { return r.Stock.Proven })
	assert.Equal(t, []status.ProblemType{status.FenceLifted, status.NoAnchor}, problems(report))
	require.Len(t, report.Collector.Leaders, 1)
	assert.Equal(t, kubectl(t, "get", "lease", "-n", system, "cascadegc", "-o", "jsonpath={.spec.holderIdentity}"),
		report.Collector.Leaders[0].Identity)
	root.screen()

	kubectl(t, "apply", "-k", deploy+"/anchor")
	kubectl(t, "patch", "deployment/cascadegc", "-n", system, "--subresource=status", "--type=merge",
		"-p", `{"status": {"replicas": 2, "readyReplicas": 2, "availableReplicas": 2}}`)
	gc.awaitMetric(`cascadegc_stock_collector{state="silent"} 1`)
	for _, u := range []user{root.in(inside.Namespace), guest} {
		report = u.awaitStatus("the fence is proven", func(r status.Report) bool { return r.Stock.Stopped() })
		assert.Equal(t, collectors.Fenced, report.Stock.State)
		assert.Equal(t, status.Running, report.Collector.State)
		assert.Equal(t, status.Yes, promises(report)["P8"])
		assert.Empty(t, report.Problems)
	}
	assert.Equal(t, collectors.Active, root.in(outside.Namespace).status().Stock.State)
	report = root.status()
	assert.Equal(t, []string{inside.Namespace}, report.Fence.Namespaces)
	assert.Equal(t, status.Partly, promises(report)["P2"])

	assertWarnings(admin(inside).in(inside.Namespace), false)
	assertWarnings(admin(outside).in(outside.Namespace), true)
	assertHolds(root, guest, outside)

	assert.Zero(t, gc.Terminate())
	assert.Equal(t, status.Absent, guest.status().Collector.State, "a collector that ends takes its notice away")
	assert.Contains(t, problems(root.status()), status.NoCollector)
	root.screen()
}

// install applies the managed overlay for labelled namespaces, and runs a replica as its account.
func install(w *world.World) collector {
	folder := w.T.TempDir()
	require.NoError(w.T, os.CopyFS(filepath.Join(folder, "deploy"), os.DirFS(deploy)))
	const text = "resources: [deploy/overlays/managed]\ncomponents: [deploy/components/labelled-namespaces]\n"
	require.NoError(w.T, os.WriteFile(filepath.Join(folder, "kustomization.yaml"), []byte(text), 0o600))
	apply(w.T, "-k", folder)
	account := rest.AnonymousClientConfig(world.Plane.Config)
	account.BearerToken = kubectl(w.T, "create", "token", "-n", system, "cascadegc")
	return startCollector(w, account, "--leader-elect", "--leader-elect-namespace="+system, "--max-dangling=100")
}

func assertWarnings(u user, stockActs bool) {
	u.T.Helper()
	check := assert.NotContains
	if stockActs {
		check = assert.Contains
	}
	owner := u.Create(world.ConfigMap, "owner")
	u.Create(world.ConfigMap, "dependent", owner.Blocking())
	check(u.T, u.stderr("plan", "configmap/owner", "--cascade=orphan"), "stock")
	check(u.T, u.stderr("stop", "configmap/owner", "--grace-period=5s", "--dry-run"), "stock")

	u.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: "precious", Annotations: map[string]string{annotations.Protect: "true"}})
	plan, _ := u.run("plan", "namespace/"+u.Namespace)
	check(u.T, plan, "the stock namespace controller")
	assert.NotContains(u.T, u.stderr("suspend", "configmap/owner"), "stock", "the guards' policies apply in every namespace")
}

func assertHolds(root, guest user, outside *world.World) {
	t := root.T
	expired, err := annotations.Suspension{Until: time.Now().Add(-time.Hour), Reason: "long\x1b[2J over"}.Record(root.Namespace, "over")
	require.NoError(t, err)
	root.CreateWith(lease, expired)
	root.run("suspend", "--all", "--for=2h", "--reason=a private matter")

	states := func(r status.Report) (found []string) {
		for _, hold := range r.Holds {
			found = append(found, string(hold.State)+": "+hold.Target)
		}
		return found
	}
	own := []string{
		"live: ConfigMap " + root.Namespace + "/owner", "expired: the namespace " + root.Namespace, "live: the whole cluster",
	}
	assert.ElementsMatch(t, append(own, "live: ConfigMap "+outside.Namespace+"/owner"), states(root.status()))
	assert.NotContains(t, root.screen(), "\x1b")

	report := guest.awaitStatus("the tenant sees the cluster's hold", func(r status.Report) bool {
		return slices.Contains(states(r), own[2])
	})
	assert.ElementsMatch(t, own, states(report))
	assert.Empty(t, report.Unknown.Holds)
	guest.screen()

	owner := root.Create(world.ConfigMap, "gone")
	root.Create(world.ConfigMap, "held", owner.Ref())
	root.Delete(owner, background)
	why, _ := guest.run("why", "configmap/held")
	assert.Contains(t, why, "Collection is suspended")

	notice := kubectl(t, "get", "lease", "-n", annotations.NoticeNamespace, annotations.NoticeName, "-o", "json", "--as=stranger")
	for _, private := range []string{outside.Namespace, "a private matter", "system:serviceaccount"} {
		assert.NotContains(t, notice, private)
	}
}
