package plan_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/dump/dumptest"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

const rbac = "rbac.authorization.k8s.io/v1"

var (
	object = dumptest.Object
	shop   = object("v1 Namespace /shop", "")
)

// situation is a deletion, and all of its effects.
type situation struct {
	objects []string
	delete  string // as in "Pod/a Secret/b"
	policy  plan.Policy
	want    string // as effectsOf spells them
}

func (s situation) plan(t *testing.T) *plan.Plan {
	t.Helper()
	inv := dumptest.Read(t, s.objects...)
	var targets []graph.Node
	for _, uid := range strings.Fields(s.delete) {
		n, found := inv.Graph.Node(types.UID(uid))
		require.True(t, found, uid)
		targets = append(targets, n)
	}
	p, err := plan.Make(t.Context(), inv, targets, cmp.Or(s.policy, plan.Background))
	require.NoError(t, err)
	return p
}

func check(t *testing.T, spell func(*plan.Plan) string, situations map[string]situation) {
	for name, s := range situations {
		t.Run(name, func(t *testing.T) { assert.Equal(t, s.want, spell(s.plan(t))) })
	}
}

// effectsOf gives each as in "breaks OBJECT<CAUSE".
func effectsOf(p *plan.Plan) string {
	var said []string
	for _, v := range p.Volumes {
		said = append(said, strings.Join(strings.Fields(fmt.Sprint(v.Data, " ", v.Name, " ", v.Size, " ", v.Policy)), " "))
	}
	for i, effects := range [][]plan.Effect{p.Breaks, p.Hangs, p.Recreated, p.LeftBehind, p.LeftByDefault} {
		for _, e := range effects {
			said = append(said, []string{"breaks", "hangs", "back", "left", "default"}[i]+" "+e.Name+"<"+e.Cause.Name)
		}
	}
	for _, id := range p.DeleteFirst {
		said = append(said, "first "+id.Name)
	}
	return strings.Join(said, ", ")
}

func all(lists ...[]string) []string { return slices.Concat(lists...) }
func one(objects ...string) []string { return objects }

// ownedBy takes "APIVERSION KIND NAME".
func ownedBy(owner string) string {
	w := strings.Fields(owner)
	return fmt.Sprintf(" ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %[2]s/%[3]s, controller: true, blockOwnerDeletion: true}],",
		w[0], w[1], w[2])
}

func pod(head, phase, spec string) string {
	return object("v1 Pod "+head, fmt.Sprintf("spec: {nodeName: worker, %s}, status: {phase: %s}", spec, phase))
}

// deployment comes with its ReplicaSet NAME-1 and its Pod NAME-1-a.
func deployment(name, meta string) []string {
	labels, spec := fmt.Sprintf("labels: {app: %s},", name), "serviceAccountName: "+name
	return one(
		object("apps/v1 Deployment "+name+meta,
			fmt.Sprintf("spec: {template: {metadata: {%s}, spec: {%s}}}, status: {readyReplicas: 1}", labels, spec)),
		object("apps/v1 ReplicaSet "+name+"-1"+ownedBy("apps/v1 Deployment "+name), ""),
		pod(name+"-1-a "+labels+ownedBy("apps/v1 ReplicaSet "+name+"-1"), "Running", spec),
	)
}

func volume(name, policy string) []string {
	return one(
		object("v1 PersistentVolumeClaim "+name+" finalizers: [kubernetes.io/pvc-protection]", "spec: {volumeName: pv-"+name+"}"),
		object("v1 PersistentVolume /pv-"+name+" finalizers: [kubernetes.io/pv-protection]", fmt.Sprintf(
			"spec: {capacity: {storage: 5Gi}, persistentVolumeReclaimPolicy: %s, claimRef: {namespace: shop, name: %s}}", policy, name)),
	)
}

func TestVolumes(t *testing.T) {
	const pvc, mounts = "PersistentVolumeClaim/a", "volumes: [{name: v, persistentVolumeClaim: {claimName: a}}]"
	snapshot := one(
		object("snapshot.storage.k8s.io/v1 VolumeSnapshot night", "status: {boundVolumeSnapshotContentName: content}"),
		object("snapshot.storage.k8s.io/v1 VolumeSnapshotContent /content",
			"spec: {deletionPolicy: Delete, volumeSnapshotRef: {namespace: shop, name: night}}"),
	)
	check(t, effectsOf, map[string]situation{
		"each by its policy": {objects: all(one(shop), volume("a", "Delete"), volume("b", "Retain")), delete: "Namespace/shop",
			want: "destroyed pv-a 5Gi Delete, kept pv-b 5Gi Retain"},
		"with its PVC": {objects: volume("a", "Recycle"), delete: pvc + " PersistentVolume/pv-a", want: "destroyed pv-a 5Gi Recycle"},
		"not bound":    {objects: one(object("v1 PersistentVolumeClaim a", "spec: {}")), delete: pvc},
		"bound to another": {objects: append(volume("b", "Delete"), object("v1 PersistentVolumeClaim a", "spec: {volumeName: pv-b}")),
			delete: pvc},
		"without its PVC": {objects: volume("a", "Delete"), delete: "PersistentVolume/pv-a",
			want: "destroyed pv-a 5Gi Delete, hangs pv-a<a"},
		"mounted": {objects: append(volume("a", "Retain"), pod("db", "Running", mounts)), delete: pvc,
			want: "kept pv-a 5Gi Retain, breaks db<a, hangs a<db"},
		"mounted by a finished Pod": {objects: append(volume("a", "Retain"), pod("job", "Succeeded", mounts)), delete: pvc,
			want: "kept pv-a 5Gi Retain, hangs a<job, first job"},
		"a snapshot": {objects: snapshot, delete: "VolumeSnapshot/night", want: "destroyed content Delete"},
	})
}

func TestWhatBreaks(t *testing.T) {
	const toAPI = "{service: {namespace: shop, name: api}}"
	key := object("v1 Secret key", "")
	api := append(deployment("api", ""), shop, object("v1 Service api", "spec: {selector: {app: api}}"))
	hook := func(policy, operation string) []string {
		return one(object("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration /guard", fmt.Sprintf(
			"webhooks: [{name: w, failurePolicy: %s, clientConfig: %s, rules: [{operations: [%s], apiGroups: [''], resources: [configmaps]}]}]",
			policy, toAPI, operation)))
	}
	check(t, effectsOf, map[string]situation{
		"only a Pod that needs it": {delete: "Secret/key", want: "breaks user<key", objects: one(key,
			pod("user", "Running", "volumes: [{name: v, secret: {secretName: key}}]"),
			pod("modest", "Running", "volumes: [{name: v, secret: {secretName: key, optional: true}}]"),
			pod("done", "Succeeded", "volumes: [{name: v, secret: {secretName: key}}]"),
			pod("other/user2", "Running", "volumes: [{name: v, secret: {secretName: key}}]"))},
		"not what goes too": {delete: "Namespace/shop",
			objects: one(shop, key, pod("user", "Running", "volumes: [{name: v, secret: {secretName: key}}]"))},
		"a webhook without its Service": {objects: all(api, hook("Fail", "CREATE")), delete: "Namespace/shop", want: "breaks guard<api"},
		"a webhook without its workload": {objects: all(api, hook("Fail", "CREATE")), delete: "Deployment/api",
			want: "breaks guard<api, breaks api<api"},
		"a webhook that may fail": {objects: all(api, hook("Ignore", "CREATE")), delete: "Namespace/shop"},
		"orphaned Pods serve on":  {objects: all(api, hook("Fail", "CREATE")), delete: "Deployment/api", policy: plan.Orphan},
		"another backend": {objects: all(api, hook("Fail", "CREATE"), one(pod("spare labels: {app: api}", "Running", ""))),
			delete: "Deployment/api"},
		"a webhook that refuses this deletion": {delete: "Namespace/shop", want: "breaks guard<api, hangs held<guard, first guard",
			objects: all(api, hook("Fail", "UPDATE"), one(object("v1 ConfigMap held finalizers: [example.com/hold]", "")))},
		"a webhook whose Pods go first": {delete: "Namespace/shop", want: "breaks guard<api, hangs plain<guard, first guard",
			objects: all(api, hook("Fail", "DELETE"), one(object("v1 ConfigMap plain", "")))},
		"an APIService": {delete: "Namespace/shop", want: "breaks v1.metrics.example.com<api, hangs shop<v1.metrics.example.com, " +
			"first v1.metrics.example.com",
			objects: all(api, one(object("apiregistration.k8s.io/v1 APIService /v1.metrics.example.com", "spec: "+toAPI)))},
		"a conversion": {delete: "Namespace/shop", want: "breaks caches.memo.example.com<api, hangs shop<caches.memo.example.com, first pages",
			objects: all(api, one(object("memo.example.com/v1 Cache pages", ""),
				object("apiextensions.k8s.io/v1 CustomResourceDefinition /caches.memo.example.com",
					"spec: {group: memo.example.com, names: {kind: Cache, plural: caches}, conversion: {webhook: {clientConfig: "+toAPI+"}}}")))},
		"an Ingress": {delete: "Service/api", want: "breaks door<api",
			objects: all(api, one(object("networking.k8s.io/v1 Ingress door", "spec: {defaultBackend: {service: {name: api}}}")))},
	})
}

func TestFinalizersThatLoseTheirController(t *testing.T) {
	cache := func(head string) []string {
		return one(object("memo.example.com/v1 Cache "+head+" finalizers: [memo.example.com/flush]", ""))
	}
	bind := func(name string) []string {
		return one(object(rbac+" ClusterRoleBinding /"+name,
			"roleRef: {kind: ClusterRole, name: caches}, subjects: [{kind: ServiceAccount, namespace: shop, name: keeper}]"))
	}
	rights := append(bind("access"), shop, object("v1 ServiceAccount keeper", ""),
		object(rbac+" ClusterRole /caches", "rules: [{apiGroups: [memo.example.com], resources: ['*'], verbs: ['*']}]"))
	operator := all(rights, deployment("keeper", ""))
	owned := all(rights, cache("pages"), deployment("keeper", ownedBy("memo.example.com/v1 Cache pages")))
	idle := object("apps/v1 Deployment keeper", "spec: {replicas: 0, template: {spec: {serviceAccountName: keeper}}}")
	check(t, effectsOf, map[string]situation{
		"the operator stays": {objects: all(operator, cache("pages")), delete: "Cache/pages"},
		"they go together": {objects: all(operator, cache("pages")), delete: "Deployment/keeper Cache/pages",
			want: "hangs pages<keeper, first pages"},
		"with their namespace": {objects: all(operator, cache("pages")), delete: "Namespace/shop",
			want: "hangs pages<keeper, left access<keeper, first pages"},
		"its Pod goes with the other Pods": {delete: "Namespace/shop", want: "hangs worker<keeper, left access<keeper, first worker",
			objects: all(deployment("keeper", ""), bind("access"), one(shop, object("v1 ServiceAccount keeper", ""),
				pod("worker finalizers: [memo.example.com/flush]", "Running", ""),
				object(rbac+" ClusterRole /caches", "rules: [{apiGroups: [memo.example.com, ''], resources: ['*'], verbs: ['*']}]")))},
		"only the top goes first": {objects: all(operator, cache("pages"), cache("index"+ownedBy("memo.example.com/v1 Cache pages"))),
			delete: "Deployment/keeper Cache/pages", want: "hangs index<keeper, hangs pages<keeper, first pages"},
		"the object stays": {objects: all(operator, cache("other/pages")), delete: "Deployment/keeper", want: "hangs pages<keeper"},
		"its binding goes": {objects: all(operator, cache("pages")), delete: "ClusterRoleBinding/access", want: "hangs pages<access"},
		"its role goes": {objects: all(operator, cache("pages")), delete: "ClusterRole/caches Cache/pages",
			want: "breaks access<caches, hangs pages<caches, first pages"},
		"it has another binding":       {objects: all(operator, cache("pages"), bind("spare")), delete: "ClusterRoleBinding/access"},
		"its Pod is replaced":          {objects: all(operator, cache("pages")), delete: "Pod/keeper-1-a", want: "back keeper-1-a<keeper-1"},
		"it goes after the object":     {objects: owned, delete: "Cache/pages"},
		"it goes before the object":    {objects: owned, delete: "Cache/pages", policy: plan.Foreground, want: "hangs pages<keeper"},
		"it is scaled to zero already": {objects: all(rights, cache("pages"), one(idle)), delete: "Cache/pages", want: "hangs pages<keeper"},
	})
}

func TestWhatComesBackAndWhatIsLeft(t *testing.T) {
	const marks = " annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: %s, %s}"
	job := func(phase string) []string {
		return one(object("batch/v1 Job report", ""), pod("report-a"+ownedBy("batch/v1 Job report"), phase, ""))
	}
	check(t, effectsOf, map[string]situation{
		"a ReplicaSet":      {objects: deployment("web", ""), delete: "ReplicaSet/web-1", want: "back web-1<web"},
		"a whole workload":  {objects: deployment("web", ""), delete: "Deployment/web"},
		"a finished Pod":    {objects: job("Succeeded"), delete: "Pod/report-a"},
		"a Job's default":   {objects: job("Running"), delete: "Job/report", want: "default report-a<report"},
		"a default account": {objects: one(object("v1 ServiceAccount default", "")), delete: "ServiceAccount/default", want: "back default<"},
		"an operator's Secret": {delete: "Secret/key", want: "back key<site",
			objects: one(object("tls.example.com/v1 Cert site", ""), object("v1 Secret key"+ownedBy("tls.example.com/v1 Cert site"), ""))},
		"a StatefulSet's PVCs": {delete: "StatefulSet/db", want: "left data-db-0<db",
			objects: append(volume("data-db-0", "Delete"), object("apps/v1 StatefulSet db", "spec: {volumeClaimTemplates: [{metadata: {name: data}}]}"))},
		"a release's objects elsewhere": {delete: "Namespace/shop", want: "left reader<shop, left settings<shop", objects: one(shop,
			object("v1 Secret sh.helm.release.v1.app.v1", ""),
			object(rbac+" ClusterRole /reader"+fmt.Sprintf(marks, "shop", ""), ""),
			object("v1 ConfigMap other/settings"+fmt.Sprintf(marks, "shop", ""), ""),
			object(rbac+" ClusterRole /kept"+fmt.Sprintf(marks, "shop", "helm.sh/resource-policy: keep"), ""),
			object(rbac+" ClusterRole /foreign"+fmt.Sprintf(marks, "other", ""), ""))},
	})
}

func TestObjections(t *testing.T) {
	const pvc = "PersistentVolumeClaim/a"
	destroyed := situation{objects: volume("a", "Delete"), delete: pvc}.plan(t)
	assert.Equal(t, []string{"it destroys the data of PersistentVolume pv-a"}, destroyed.Objections(plan.DataLoss))
	assert.Empty(t, destroyed.Objections(plan.Breaks))
	assert.Empty(t, destroyed.Objections(plan.Hangs))
	assert.Empty(t, situation{objects: volume("a", "Retain"), delete: pvc}.plan(t).Objections(plan.DataLoss))
	assert.NotEmpty(t, situation{objects: volume("a", "Shred"), delete: pvc}.plan(t).Objections(plan.DataLoss), "doubt counts")
}

func TestAnUnreadKindHidesDataOnlyIfItMayLeadToSome(t *testing.T) {
	for kind, hides := range map[string]bool{"PodTemplate": false, "Service": true, "PersistentVolumeClaim": true, "": true} {
		inv := dumptest.Read(t, object("v1 Secret key", ""), object("v1 Service api", ""), object("v1 ConfigMap owned"+ownedBy("v1 Service api"), ""))
		inv.AddGap(inventory.Gap{Version: "v1", Kind: kind, Cause: inventory.Forbidden})
		p := preview(t, inv, "key", plan.Background)
		assert.Equal(t, hides, len(p.Objections(plan.DataLoss)) > 0, kind)
		assert.NotEmpty(t, p.Objections(plan.Hangs), kind)
	}
}
