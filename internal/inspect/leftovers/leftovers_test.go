package leftovers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/dump/dumptest"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
)

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", apiVersion, kind, metadata, rest)
}

func inShop(apiVersion, kind, metadata, rest string) string {
	return object(apiVersion, kind, "namespace: shop, name: "+metadata, rest)
}

func volume(name, claimRef, phase string) string {
	return object("v1", "PersistentVolume", "name: "+name, fmt.Sprintf(
		"spec: {capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Retain, claimRef: {%s}}, status: {phase: %s}", claimRef, phase))
}

func pvc(name, creator string) string {
	if creator != "" {
		name += fmt.Sprintf(`, managedFields: [{manager: %s, fieldsV1: {"f:spec": {"f:accessModes": {}}}}]`, creator)
	}
	return inShop("v1", "PersistentVolumeClaim", name, "spec: {}")
}

func binding(metadata string, accounts ...string) string {
	var subjects []string
	for _, account := range accounts {
		namespace, name, _ := strings.Cut(account, "/")
		subjects = append(subjects, fmt.Sprintf("{kind: ServiceAccount, namespace: %s, name: %s}", namespace, name))
	}
	return object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "name: "+metadata,
		"roleRef: {kind: ClusterRole, name: view}, subjects: ["+strings.Join(subjects, ", ")+"]")
}

func webhooks(name string, services ...string) string {
	var hooks []string
	for _, service := range services {
		hooks = append(hooks, fmt.Sprintf("{name: %s.example.com, clientConfig: {service: {namespace: shop, name: %[1]s}}}", service))
	}
	return object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "name: "+name, "webhooks: ["+strings.Join(hooks, ", ")+"]")
}

func jobPod(name, job, uid string) string {
	return inShop("v1", "Pod", fmt.Sprintf("%s, labels: {job-name: %s, controller-uid: %s}", name, job, uid), "status: {phase: Succeeded}")
}

const manager = "kube-controller-manager"

// healthy has, for each type of leftover, what looks most like one and is none.
var healthy = []string{
	object("v1", "Namespace", "name: shop", ""),
	object("v1", "Namespace", "name: ending, deletionTimestamp: '2020-01-01T00:00:00Z', finalizers: [a]", ""),
	object("rbac.authorization.k8s.io/v1", "RoleBinding", "namespace: ending, name: b", "subjects: [{kind: ServiceAccount, name: went}]"),
	volume("bound", "namespace: shop, name: cache-1-0, uid: PersistentVolumeClaim/cache-1-0", "Bound"),
	volume("reserved", "namespace: shop, name: later", "Available"),
	pvc("cache-1-0, labels: {shard: '1'}", "kubectl-create"), pvc("backup-of-2020", ""), pvc("data-idle-3", manager), pvc("data-taken-0", manager),
	inShop("apps/v1", "StatefulSet", "idle", "spec: {replicas: 0, template: {metadata: {labels: {app: idle}}}, volumeClaimTemplates: [{metadata: {name: data}}]}"),
	inShop("v1", "Pod", "rescue", "spec: {volumes: [{persistentVolumeClaim: {claimName: data-taken-0}}]}"),
	inShop("v1", "ServiceAccount", "robot", ""), binding("sound", "shop/robot", "shop/default"),
	binding("stock, labels: {kubernetes.io/bootstrapping: rbac-defaults}", "kube-system/node-controller"),
	inShop("v1", "Service", "idle", "spec: {selector: {app: idle}}"), inShop("v1", "Service", "outside", "spec: {}"),
	inShop("v1", "Service", "empty", "spec: {selector: {app: none}}"), webhooks("served", "idle", "outside"),
	object("apiregistration.k8s.io/v1", "APIService", "name: v1.apps", "spec: {}"),
	inShop("batch/v1", "Job", "import", ""), jobPod("import-a", "import", "Job/import"),
}

func TestAHealthyClusterHasNone(t *testing.T) {
	report := Find(t.Context(), dumptest.Read(t, healthy...), kubectl.Speller{})
	assert.Empty(t, report.Leftovers)
	assert.Empty(t, report.Partial)
}

func TestEachLeftover(t *testing.T) {
	const service = "{service: {namespace: shop, name: went}}"
	for name, c := range map[string]struct {
		object, evidence, command string
		want                      Type
		guess, outsideShop        bool
	}{
		"a released volume": {object: volume("old", "namespace: shop, name: went, uid: went", "Released"),
			want: ReleasedVolume, evidence: "shop/went is gone; the volume has 1Gi", command: "kubectl delete persistentvolume/old"},
		"a volume whose PVC was made again": {object: volume("old", "namespace: shop, name: cache-1-0, uid: earlier", "Failed"),
			want: ReleasedVolume},
		"a snapshot": {want: ReleasedSnapshot, object: object("snapshot.storage.k8s.io/v1", "VolumeSnapshotContent", "name: old",
			"spec: {volumeSnapshotRef: {namespace: shop, name: went, uid: went}}")},
		"a PVC":                     {object: pvc("data-db-0", manager), want: StatefulSetPVC},
		"a PVC with no managers":    {object: pvc("data-db-0, labels: {app: db}", ""), want: StatefulSetPVC, guess: true},
		"a binding":                 {object: binding("old", "shop/went"), want: Binding, evidence: "shop/went", command: "kubectl delete"},
		"a gone namespace's rights": {object: binding("old", "ci/default"), want: Binding, outsideShop: true},
		"some subjects": {object: binding("old", "shop/a", "shop/robot", "shop/b"), want: Binding,
			command: `"value":"b"},{"op":"remove","path":"/subjects/2"},{"op":"test","path":"/subjects/0/name","value":"a"}`},
		"a webhook":     {object: webhooks("old", "went"), want: Webhook, evidence: "refused: Service shop/went does not", command: "kubectl delete"},
		"some webhooks": {object: webhooks("old", "idle", "empty"), want: Webhook, evidence: "selects no Pod", command: `"remove","path":"/webhooks/1"`},
		"an API":        {object: object("apiregistration.k8s.io/v1", "APIService", "name: v1.example.com", "spec: "+service), want: APIService},
		"a conversion": {want: Conversion, command: "kubectl patch", object: object("apiextensions.k8s.io/v1", "CustomResourceDefinition",
			"name: old", "spec: {conversion: {webhook: {clientConfig: "+service+"}}}")},
		"a Job's Pod":            {object: jobPod("old", "went", "went"), want: JobPod, evidence: "shop/went"},
		"an earlier Job's Pod":   {object: jobPod("old", "import", "earlier"), want: JobPod},
		"a gone namespace's Pod": {object: strings.Replace(jobPod("old", "went", "went"), "shop", "ci", 1), want: NamespaceContent, outsideShop: true},
	} {
		t.Run(name, func(t *testing.T) {
			inv := dumptest.Read(t, append([]string{c.object}, healthy...)...)
			found := Find(t.Context(), inv, kubectl.Speller{}).Leftovers
			require.Len(t, found, 1)
			assert.Equal(t, c.want, found[0].Type)
			assert.Equal(t, c.guess, found[0].Guess)
			assert.Contains(t, found[0].Evidence, c.evidence)
			assert.Contains(t, found[0].Commands[0], c.command)

			inv.Namespace = "shop"
			assert.Equal(t, c.outsideShop, len(Find(t.Context(), inv, kubectl.Speller{}).Leftovers) == 0)
			inv.Namespace = "ending"
			assert.Empty(t, Find(t.Context(), inv, kubectl.Speller{}).Leftovers)
		})
	}
}

func TestWhatWasNotReadIsNotGone(t *testing.T) {
	var text strings.Builder
	for i, o := range []string{pvc("data-db-0", manager), binding("a", "shop/robot"), webhooks("b", "api"), jobPod("c", "import", "j")} {
		converted, err := yaml.YAMLToJSON([]byte(strings.Replace(o, "metadata: {", fmt.Sprintf("metadata: {uid: u%d, ", i), 1)))
		require.NoError(t, err)
		text.Write(converted)
	}
	inv, _, err := dump.Read(t.Context(), []string{dump.Stdin}, dump.Options{Stdin: strings.NewReader(text.String()), Details: true})
	require.NoError(t, err)
	report := Find(t.Context(), inv, kubectl.Speller{})
	assert.Empty(t, report.Leftovers)
	var unread []string
	for _, gap := range report.Partial {
		unread = append(unread, gap.Kind)
	}
	assert.Subset(t, unread, []string{"Namespace", "StatefulSet", "ServiceAccount", "Service", "Job"})
}
