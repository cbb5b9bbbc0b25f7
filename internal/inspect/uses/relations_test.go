package uses

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/dump/dumptest"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

var object = dumptest.Object

func pod(spec string) string { return object("v1 Pod user", "spec: {"+spec+"}") }

func describe(found []Use) (lines []string) {
	for _, use := range found {
		line := use.Used.String()
		for word, is := range map[string]bool{"optional": use.Optional, "guess": use.Guess} {
			if is {
				line += " " + word
			}
		}
		lines = append(lines, line+" "+string(use.Presence))
	}
	return lines
}

const (
	rbac      = "rbac.authorization.k8s.io/v1"
	snapshots = "snapshot.storage.k8s.io/v1"
	toService = "{service: {namespace: shop, name: api}}"
)

// In each case the object named "user" is the one that uses.
var relationCases = map[Relation]struct{ objects, want []string }{
	PodPVC: {
		[]string{pod("volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: tmp, ephemeral: {volumeClaimTemplate: {}}}]"),
			object("v1 PersistentVolumeClaim data", "spec: {}")},
		[]string{"PersistentVolumeClaim shop/data present", "PersistentVolumeClaim shop/user-tmp missing"},
	},
	PodSecret: {
		[]string{pod(`imagePullSecrets: [{name: a}],
			volumes: [{secret: {secretName: b, optional: true}}, {projected: {sources: [{secret: {name: c}}]}}, {csi: {nodePublishSecretRef: {name: f}}}],
			initContainers: [{envFrom: [{secretRef: {name: d}}, {secretRef: {name: a, optional: true}}]}],
			containers: [{env: [{name: PLAIN, value: hunter2}, {valueFrom: {secretKeyRef: {name: e}}}]}]`),
			object("v1 Secret a", "data: {key: hunter2}")},
		[]string{"Secret shop/a present", "Secret shop/b optional missing", "Secret shop/c missing", "Secret shop/d missing",
			"Secret shop/e missing", "Secret shop/f missing"},
	},
	PodConfigMap: {
		[]string{pod("volumes: [{configMap: {name: a}}], containers: [{env: [{valueFrom: {configMapKeyRef: {name: b}}}]}]")},
		[]string{"ConfigMap shop/a missing", "ConfigMap shop/b missing"},
	},
	PodServiceAccount: {[]string{pod("")}, []string{"ServiceAccount shop/default missing"}},
	PodNode:           {[]string{pod("nodeName: a"), object("v1 Node /a", "")}, []string{"Node a present"}},
	PodPriorityClass:  {[]string{pod("priorityClassName: a")}, []string{"PriorityClass.scheduling.k8s.io a missing"}},
	PodResourceClaim: {
		[]string{object("v1 Pod user", "spec: {resourceClaims: [{resourceClaimName: a}]}, status: {resourceClaimStatuses: [{resourceClaimName: b}]}")},
		[]string{"ResourceClaim.resource.k8s.io shop/a missing", "ResourceClaim.resource.k8s.io shop/b missing"},
	},
	PodTemplate: {
		[]string{object("batch/v1 CronJob user", "spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: a, imagePullSecrets: [{name: b}]}}}}}")},
		[]string{"Secret shop/b missing", "ServiceAccount shop/a missing"},
	},
	StatefulSetPVC: {
		[]string{object("apps/v1 StatefulSet user", "spec: {volumeClaimTemplates: [{metadata: {name: data}}]}"),
			object("v1 PersistentVolumeClaim data-user-7", "spec: {}"), object("v1 PersistentVolumeClaim data-user-two-0", "spec: {}")},
		[]string{"PersistentVolumeClaim shop/data-user-7 present"},
	},
	PVCVolume: {[]string{object("v1 PersistentVolumeClaim user", "spec: {volumeName: a}")}, []string{"PersistentVolume a missing"}},
	VolumePVC: {
		[]string{object("v1 PersistentVolume /user", "spec: {capacity: {storage: 1Gi}, claimRef: {namespace: shop, name: a, uid: earlier}}"),
			object("v1 PersistentVolumeClaim a", "spec: {}")},
		[]string{"PersistentVolumeClaim shop/a optional missing"},
	},
	PVCDataSource: {
		[]string{object("v1 PersistentVolumeClaim user", "spec: {dataSource: {kind: PersistentVolumeClaim, name: a}}")},
		[]string{"PersistentVolumeClaim shop/a missing"},
	},
	SnapshotSource: {
		[]string{object(snapshots+" VolumeSnapshot user", "spec: {source: {persistentVolumeClaimName: a}}, status: {readyToUse: true}")},
		[]string{"PersistentVolumeClaim shop/a optional missing"},
	},
	SnapshotContent: {
		[]string{object(snapshots+" VolumeSnapshot user", "status: {boundVolumeSnapshotContentName: a}")},
		[]string{"VolumeSnapshotContent.snapshot.storage.k8s.io a missing"},
	},
	ContentSnapshot: {
		[]string{object(snapshots+" VolumeSnapshotContent /user", "spec: {volumeSnapshotRef: {namespace: shop, name: a}}")},
		[]string{"VolumeSnapshot.snapshot.storage.k8s.io shop/a optional missing"},
	},
	AttachmentVolume: {
		[]string{object("storage.k8s.io/v1 VolumeAttachment /user", "spec: {source: {persistentVolumeName: a}}")},
		[]string{"PersistentVolume a missing"},
	},
	AttachmentNode: {[]string{object("storage.k8s.io/v1 VolumeAttachment /user", "spec: {nodeName: a}")}, []string{"Node a missing"}},
	WebhookService: {
		[]string{object("admissionregistration.k8s.io/v1 MutatingWebhookConfiguration /user",
			"webhooks: [{name: a, clientConfig: "+toService+"}, {name: b, failurePolicy: Ignore, clientConfig: "+toService+"}, {name: c, clientConfig: {url: hunter2}}]")},
		[]string{"Service shop/api missing", "Service shop/api optional missing"},
	},
	APIServiceService: {
		[]string{object("apiregistration.k8s.io/v1 APIService /user", "spec: "+toService)}, []string{"Service shop/api missing"},
	},
	ConversionService: {
		[]string{object("apiextensions.k8s.io/v1 CustomResourceDefinition /user", "spec: {conversion: {webhook: {clientConfig: "+toService+"}}}")},
		[]string{"Service shop/api missing"},
	},
	ServiceWorkload: {
		[]string{object("v1 Service user", "spec: {selector: {app: a}}"),
			object("apps/v1 Deployment idle", "spec: {replicas: 0, template: {metadata: {labels: {app: a}}}}"),
			object("apps/v1 Deployment other", "spec: {template: {metadata: {labels: {app: b}}}}"),
			object("v1 Pod bare labels: {app: a}", "spec: {}"),
			object("v1 Pod done labels: {app: a}", "status: {phase: Succeeded}")},
		[]string{"Deployment.apps shop/idle present", "Pod shop/bare present"},
	},
	IngressService: {
		[]string{object("networking.k8s.io/v1 Ingress user", "spec: {defaultBackend: {service: {name: a}}, rules: [{http: {paths: [{backend: {service: {name: b}}}]}}]}")},
		[]string{"Service shop/a missing", "Service shop/b missing"},
	},
	IngressSecret: {[]string{object("networking.k8s.io/v1 Ingress user", "spec: {tls: [{secretName: a}]}")}, []string{"Secret shop/a missing"}},
	BindingRole: {
		[]string{object(rbac+" RoleBinding user", "roleRef: {kind: ClusterRole, name: a}")},
		[]string{"ClusterRole.rbac.authorization.k8s.io a missing"},
	},
	BindingSubject: {
		[]string{object(rbac+" RoleBinding user",
			"subjects: [{kind: ServiceAccount, name: a}, {kind: User, name: 'system:serviceaccount:ci:b'}, {kind: User, name: ann}]")},
		[]string{"ServiceAccount ci/b optional missing", "ServiceAccount shop/a optional missing"},
	},
	BudgetPod: {
		[]string{object("policy/v1 PodDisruptionBudget user", "spec: {selector: {matchExpressions: [{key: app, operator: In, values: [a]}]}}"),
			object("v1 Pod a labels: {app: a}", "spec: {}"), object("v1 Pod b labels: {app: b}", "spec: {}")},
		[]string{"Pod shop/a optional present"},
	},
	DependsOn: {
		[]string{object("v1 ConfigMap user annotations: {cascadegc.io/depends-on: /namespaces/shop/Secret/a}", ""), object("v1 Secret a", "")},
		[]string{"Secret shop/a present"},
	},
	FinalizerWorkload: {
		[]string{cache("cache-operator"), deployment("cache-operator", 1, 1)},
		[]string{"Deployment.apps shop/cache-operator guess present"},
	},
}

func TestEachRelationBothWaysAndThroughASnapshot(t *testing.T) {
	for _, r := range relations {
		t.Run(string(r.name), func(t *testing.T) {
			c, ok := relationCases[r.name]
			require.True(t, ok, "each relation needs a case")
			inv := dumptest.Read(t, c.objects...)
			var snapshot bytes.Buffer
			require.NoError(t, dump.WriteJSON(t.Context(), &snapshot, inv))
			assert.NotContains(t, snapshot.String(), "hunter2")
			again, _, err := dump.Read(t.Context(), []string{dump.Stdin}, dump.Options{Stdin: &snapshot, Details: true})
			require.NoError(t, err)

			for _, inv := range []*inventory.Inventory{inv, again} {
				found := New(inv).Of(t.Context(), inventory.IDOf(inventorytest.Named(inv, "user")), r.name)
				assert.Equal(t, c.want, describe(found))
				for _, use := range found {
					assert.Contains(t, New(inv).Users(t.Context(), use.Used), use)
				}
				assert.Empty(t, inv.DetailGaps())
			}
		})
	}
}

func TestWhatADumpLacksIsAGap(t *testing.T) {
	secret := `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"key","namespace":"shop","uid":"s"}}`
	const meta = `"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","namespace":"shop","uid":"p"}`
	for reason, pods := range map[string]string{
		"not in the dump":                         "",
		"the dump has only their metadata":        "{" + meta + "}",
		"some have a field of an unexpected type": "{" + meta + `,"spec":{"volumes":7}}`,
	} {
		inv, _, err := dump.Read(t.Context(), []string{dump.Stdin}, dump.Options{Stdin: strings.NewReader(secret + pods), Details: true})
		require.NoError(t, err)
		assert.Empty(t, New(inv).Users(t.Context(), inventory.NameID(inventory.Secret, "shop", "key"), PodSecret))
		assert.True(t, slices.ContainsFunc(inv.DetailGaps(), func(g inventory.Gap) bool { return g.Kind == "Pod" && g.Reason == reason }), reason)
	}
}
