package why

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/dump/dumptest"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

// object is YAML for an object. All but the cluster-scoped ones are in the namespace shop.
func object(kind, name, meta, body string) string {
	group, kind, custom := strings.Cut(kind, " ")
	version := group + "/v1"
	if !custom {
		version, kind = "v1", group
	}
	cluster := []string{"Namespace", "Node", "PersistentVolume", "VolumeAttachment", "VolumeSnapshotContent",
		"VolumeAttributesClass", "ServiceCIDR", "IPAddress", "ClusterRole", "ClusterRoleBinding", "ValidatingAdmissionPolicy"}
	if !slices.Contains(cluster, kind) {
		meta = "namespace: shop, " + meta
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %q, %s}, %s}", version, kind, name, meta, body)
}

func heldBy(finalizer string) string {
	return `deletionTimestamp: "2026-01-02T15:00:00Z", finalizers: [` + finalizer + `]`
}

func ownedBy(kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: %s, name: %s, uid: %[1]s/%[2]s, blockOwnerDeletion: true}]", kind, name)
}

func warning(kind, name, reason, message string) string {
	return object("Event", name+reason, "", fmt.Sprintf(
		"type: Warning, reason: %s, message: %q, involvedObject: {kind: %s, name: %s, uid: %[3]s/%[4]s}", reason, message, kind, name))
}

func read(t *testing.T, objects ...string) *inventory.Inventory {
	return dumptest.Read(t, append(objects, object("Namespace", "shop", "", ""))...)
}

func explain(t *testing.T, objects ...string) []*Cause {
	inv := read(t, objects...)
	return Explain(t.Context(), inv, []graph.Node{inventorytest.Named(inv, "it")}, Options{}).Causes
}

const (
	pvc      = "PersistentVolumeClaim"
	pv       = "PersistentVolume"
	snapshot = "snapshot.storage.k8s.io VolumeSnapshot"
	content  = "snapshot.storage.k8s.io VolumeSnapshotContent"
	mountsIt = "volumes: [{name: v, persistentVolumeClaim: {claimName: it}}]"
	storage  = "snapshot.storage.kubernetes.io/"
)

func TestTheHolderOfEachFinalizer(t *testing.T) {
	boundTo := "spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: holder}}"
	restores := func(source string) string {
		return object(pvc, "holder", "", "spec: {dataSource: {name: it, "+source+"}}")
	}
	fromSnapshot := restores("apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot")
	for finalizer, c := range map[string]struct {
		kind, body string
		others     []string
	}{
		"kubernetes.io/pvc-protection": {pvc, "", []string{
			object("Pod", "holder", "", "spec: {nodeName: a, "+mountsIt+"}, status: {phase: Succeeded}"),
			object("Pod", "unscheduled", "", "spec: {"+mountsIt+"}"),
		}},
		"kubernetes.io/pv-protection":                         {pv, boundTo, []string{object(pvc, "holder", "", "")}},
		"kubernetes.io/pv-controller":                         {pv, boundTo, []string{object(pvc, "holder", "", "")}},
		"external-provisioner.volume.kubernetes.io/finalizer": {pv, boundTo, []string{object(pvc, "holder", "", "")}},
		"external-attacher/disk": {pv, "", []string{
			object("storage.k8s.io VolumeAttachment", "holder", "", "spec: {nodeName: a, source: {persistentVolumeName: it}}"),
			object("storage.k8s.io VolumeAttachment", "other", "", "spec: {nodeName: a, source: {persistentVolumeName: other}}"),
		}},
		"provisioner.storage.kubernetes.io/cloning-protection":                  {pvc, "", []string{restores("kind: " + pvc)}},
		"provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection": {snapshot, "", []string{fromSnapshot}},
		storage + "volumesnapshot-as-source-protection":                         {snapshot, "", []string{fromSnapshot}},
		storage + "pvc-as-source-protection": {pvc, "", []string{
			object(snapshot, "holder", "", "spec: {source: {persistentVolumeClaimName: it}}"),
			object(snapshot, "ready", "", "spec: {source: {persistentVolumeClaimName: it}}, status: {readyToUse: true}"),
		}},
		storage + "volumesnapshot-bound-protection": {snapshot, "status: {boundVolumeSnapshotContentName: holder}", []string{
			object(content, "holder", heldBy("example.com/driver"), ""),
		}},
		storage + "volumesnapshotcontent-bound-protection": {content, "spec: {volumeSnapshotRef: {namespace: shop, name: holder}}", []string{
			object(snapshot, "holder", "", ""),
		}},
		"kubernetes.io/vac-protection": {"storage.k8s.io VolumeAttributesClass", "", []string{
			object(pvc, "holder", "", "spec: {volumeAttributesClassName: it}"), object(pvc, "other", "", ""),
		}},
		"resource.kubernetes.io/delete-protection": {
			"resource.k8s.io ResourceClaim", "status: {reservedFor: [{resource: pods, name: holder, uid: Pod/holder}]}",
			[]string{object("Pod", "holder", "", "spec: {nodeName: a}")},
		},
		"networking.k8s.io/service-cidr-finalizer": {"networking.k8s.io ServiceCIDR", "spec: {cidrs: [192.0.2.0/24]}", []string{
			object("networking.k8s.io ServiceCIDR", "half", "", "spec: {cidrs: [192.0.2.0/25]}"),
			object("networking.k8s.io IPAddress", "192.0.2.1", "", "spec: {parentRef: {namespace: shop, name: covered}}"),
			object("networking.k8s.io IPAddress", "192.0.2.200", "", "spec: {parentRef: {namespace: shop, name: holder}}"),
		}},
	} {
		t.Run(finalizer, func(t *testing.T) {
			cause := explain(t, append(c.others, object(c.kind, "it", heldBy(finalizer), c.body))...)[0]
			require.Len(t, cause.Objects[0].Holders, 1, cause.Summary)
			assert.Equal(t, "holder", cause.Objects[0].Holders[0].Name)
			assert.NotEqual(t, LastResort, cause.Fixes[0].Stage)
		})
	}
}

func TestAHolderThatADumpLacksIsNotTakenForNone(t *testing.T) {
	inv := read(t, object(pvc, "it", heldBy("kubernetes.io/pvc-protection"), ""))
	it := []graph.Node{inventorytest.Named(inv, "it")}
	assert.Contains(t, Explain(t.Context(), inv, it, Options{}).Causes[0].Summary, "no object holds it")

	inv = read(t, object(pvc, "it", heldBy(storage+"pvc-as-source-protection"), ""))
	inv.Catalog.Discovered = false
	cause := Explain(t.Context(), inv, []graph.Node{inventorytest.Named(inv, "it")}, Options{}).Causes[0]
	assert.Equal(t, Hidden, cause.Type)
	assert.NotContains(t, cause.Objects[0].Fix, "patch")
}

func TestHowTheControllerIs(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io "
	it := object("example.com Queue", "it", heldBy("example.com/drain")+
		`, managedFields: [{manager: mq-operator, fieldsV1: {"f:metadata": {"f:finalizers": {'v:"example.com/drain"': {}}}}}]`, "")
	account := object("ServiceAccount", "mq-operator", "", "")
	role := object(rbac+"ClusterRole", "mq", "", "rules: [{apiGroups: [example.com], resources: ['*'], verbs: ['*']}]")
	binding := object(rbac+"ClusterRoleBinding", "mq", "",
		"roleRef: {kind: ClusterRole, name: mq}, subjects: [{kind: ServiceAccount, namespace: shop, name: mq-operator}]")
	operator := func(wanted, ready int) string {
		return object("apps Deployment", "mq-operator", "", fmt.Sprintf(
			"spec: {replicas: %d, template: {spec: {serviceAccountName: mq-operator}}}, status: {readyReplicas: %d}", wanted, ready))
	}
	for summary, c := range map[string]struct {
		objects []string
		first   string
	}{
		"is running":                       {[]string{binding, operator(1, 1)}, "kubectl logs"},
		"has no Pod that is ready":         {[]string{binding, operator(1, 0)}, "kubectl describe"},
		"is scaled to zero":                {[]string{binding, operator(0, 0)}, "kubectl scale"},
		"mq-operator is gone":              {[]string{binding}, "Install mq-operator again"},
		"has no right":                     {[]string{operator(1, 1)}, "kubectl create role "},
		"its field manager is mq-operator": {nil, "Find the controller"},
	} {
		cause := explain(t, append(c.objects, it, account, role)...)[0]
		assert.Contains(t, cause.Summary, summary)
		assert.Contains(t, fmt.Sprint(cause.Fixes[0].Action, cause.Fixes[0].Commands), c.first)
		assert.Equal(t, LastResort, cause.Fixes[len(cause.Fixes)-1].Stage)
	}
}

func TestConditionsAndWarningsAreEvidence(t *testing.T) {
	cause := explain(t,
		object("example.com Array", "it", heldBy("example.com/cleanup"), `status: {conditions: [
			{type: Ready, status: "False", reason: PoolsRemain, message: a pool is left},
			{type: Synced, status: "True", reason: Fine}, {type: Degraded, status: "False", reason: Fine}]}`),
		warning("Array", "it", "Failed", "the remote record is locked"), warning("Array", "other", "Failed", "not this one"))[0]
	assert.Equal(t, []string{"condition Ready is False (PoolsRemain): a pool is left", "warning Failed: the remote record is locked"},
		cause.Objects[0].Evidence)
}

func TestARefusalOfOnlyTheCollectorIsFoundInItsEvent(t *testing.T) {
	policy := object("admissionregistration.k8s.io ValidatingAdmissionPolicy", "no-robots", "", "")
	const denial = "configmaps \"it\" is forbidden: ValidatingAdmissionPolicy 'no-robots' with binding 'all' denied request"
	for name, c := range map[string]struct {
		left, refusal string
		policies      []string
		want          CauseType
	}{
		"a policy":                  {"ConfigMap shop/it", denial, []string{policy}, AdmissionWebhook},
		"a policy that is gone":     {"ConfigMap shop/it", denial, nil, NoCollector},
		"an object of another kind": {"Secret shop/it", denial, []string{policy}, NoCollector},
		"a missing right":           {"ConfigMap shop/it", `configmaps "it" is forbidden: User "gc" cannot delete`, nil, CollectorRefused},
	} {
		event := warning("ConfigMap", "gone", cascadeStuck, "not finished after 1m0s: "+c.left+" is left: "+c.refusal)
		causes := explain(t, append(c.policies, event, object("ConfigMap", "it", ownedBy("ConfigMap", "gone"), ""))...)
		require.Len(t, causes, 1, name)
		assert.Equal(t, c.want, causes[0].Type, name)
	}
}

func TestAFixIsJudgedByWhatItDeletes(t *testing.T) {
	fixes := explain(t, object("ConfigMap", "it", heldBy("example.com/hold"), ""),
		object(pvc, "data", ownedBy("ConfigMap", "it"), "spec: {volumeName: disk}"),
		object(pv, "disk", "", "spec: {persistentVolumeReclaimPolicy: Delete}"))[0].Fixes
	assert.Equal(t, Precaution, fixes[0].Stage)
	assert.Contains(t, fixes[0].Commands[0], "persistentvolume/disk")
	last := fixes[len(fixes)-1]
	require.Len(t, last.Deletes, 1)
	assert.Equal(t, "data", last.Deletes[0].Name)
}

func TestBringingArgoBackIsJudgedByEveryTerminatingApplication(t *testing.T) {
	application := func(name, deployed string) string {
		return object("argoproj.io Application", name, heldBy("resources-finalizer.argocd.argoproj.io"),
			"spec: {destination: {name: in-cluster}}, status: {resources: [{kind: Secret, namespace: shop, name: "+deployed+"}]}")
	}
	fixes := explain(t, application("it", "a"), application("other", "b"), object("Secret", "a", "", ""), object("Secret", "b", "", ""))[0].Fixes
	require.Len(t, fixes, 2)
	assert.Contains(t, fixes[0].Commands[0], "finalizers")
	assert.Empty(t, fixes[0].Deletes)
	assert.Equal(t, LastResort, fixes[1].Stage)
	assert.Len(t, fixes[1].Deletes, 2)
}

func TestStuckPutsTheOldestFirst(t *testing.T) {
	since := func(name, day, finalizer string) string {
		return object("ConfigMap", name, `deletionTimestamp: "2026-01-`+day+`T00:00:00Z", finalizers: [`+finalizer+`]`, "")
	}
	report := Stuck(t.Context(), read(t, object("ConfigMap", "dangling", ownedBy("ConfigMap", "gone"), ""),
		since("a", "09", "x/many"), since("b", "03", "x/many"), since("c", "02", "x/one")), Options{})
	report.SortByAge()
	var order []string
	for _, c := range report.Causes {
		for _, o := range c.Objects {
			order = append(order, o.Name)
		}
	}
	assert.Equal(t, []string{"c", "b", "a", "dangling"}, order)
	assert.True(t, report.HasStuck())
}

func TestWithinItsGracePeriodNothingIsStuck(t *testing.T) {
	inv := read(t, object("Pod", "it", `deletionTimestamp: "2026-01-02T15:00:00Z", deletionGracePeriodSeconds: 3600`, ""))
	for hour, stuck := range map[int]bool{14: false, 15: true} {
		inv.Taken = time.Date(2026, 1, 2, hour, 30, 0, 0, time.UTC)
		report := Stuck(t.Context(), inv, Options{})
		assert.Equal(t, stuck, report.HasStuck())
		assert.Equal(t, 14, report.Causes[0].Objects[0].Since.Hour())
	}
}

func TestOnlyACycleThatNothingElseBlocksIsDueForRelease(t *testing.T) {
	waits := func(name, owner string) string {
		return object("ConfigMap", name, heldBy("foregroundDeletion")+", "+ownedBy("ConfigMap", owner), "")
	}
	ring := []string{waits("it", "b"), waits("b", "it")}
	causes := explain(t, ring...)
	require.Len(t, causes, 1)
	assert.Equal(t, NoCollector, causes[0].Type)

	causes = explain(t, append(ring, object("Secret", "leaf", heldBy("example.com/hold")+", "+ownedBy("ConfigMap", "b"), ""))...)
	require.Len(t, causes, 1)
	assert.Equal(t, Finalizer, causes[0].Type)
}
