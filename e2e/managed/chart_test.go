package managed

import (
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// objectsIn decodes manifests, by kind, namespace and name.
func objectsIn(t *testing.T, manifests string) map[string]*unstructured.Unstructured {
	t.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		o := &unstructured.Unstructured{}
		err := decoder.Decode(&o.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if o.Object != nil {
			key := path.Join(o.GetKind(), o.GetNamespace(), o.GetName())
			require.NotContains(t, objects, key)
			objects[key] = o
		}
	}
}

func render(t *testing.T, values ...string) map[string]*unstructured.Unstructured {
	t.Helper()
	return objectsIn(t, helm(t, "template", "cascadegc", chart, "--set", strings.Join(values, ",")))
}

func decode[T any](t *testing.T, o *unstructured.Unstructured) (typed T) {
	t.Helper()
	require.NotNil(t, o)
	data, err := o.MarshalJSON()
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(data, &typed))
	return typed
}

func TestTheChartRendersAsTheKustomizations(t *testing.T) {
	t.Parallel()
	for values, same := range map[string]struct{ folders, components string }{
		"mode=observe":                                    {"overlays/observe", ""},
		"mode=beside-stock":                               {"overlays/beside-stock", ""},
		"mode=instead-of-stock,tenantRole=true":           {"overlays/instead-of-stock tenants", ""},
		"mode=managed":                                    {"overlays/managed anchor", ""},
		"mode=managed,fence.scope=labelled":               {"overlays/managed anchor", "labelled-namespaces"},
		"mode=observe,journal.enabled=true":               {"overlays/observe", "serve"},
		"guards.bindStock=true,guards.refuseDeletes=true": {"overlays/beside-stock guards anchor protection", ""},
		"mode=managed,fence.scope=labelled,fence.whenDown=wait,trash.enabled=true,crossNamespaceOwners=true": {
			"overlays/managed anchor", "labelled-namespaces wait-when-down trash cross-namespace-owners",
		},
	} {
		t.Run(values, func(t *testing.T) {
			t.Parallel()
			want := objectsIn(t, kubectl(t, "kustomize", kustomization(t, strings.Fields(same.folders), strings.Fields(same.components))))
			delete(want, "Namespace/"+system) // Helm makes it, for the record of the release
			got := render(t, values)
			for key, o := range got {
				if o.GetAnnotations()["helm.sh/resource-policy"] == "keep" {
					o.SetAnnotations(nil)
				}
				assert.Equal(t, want[key], o, key)
				delete(want, key)
			}
			assert.Empty(t, want, "the chart lacks these")
		})
	}
}

func TestTheChartsOwnValues(t *testing.T) {
	t.Parallel()
	const recipient = "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p"
	digest := "sha256:" + strings.Repeat("0", 64)
	objects := render(t, "image.repository=ours/gc,image.digest="+digest, "image.pullSecrets={pull},image.pullPolicy=Always",
		"scope.namespaces={shop,billing},scope.ignoreResources={*.example.com},guards.maxDangling=2000000,guards.restoreHold=0s",
		"journal.maxSize=1Gi,journal.maxAge=24h,trash.enabled=true,trash.required=true,trash.maxSize=8Gi,trash.maxAge=48h",
		"trash.recipients={"+recipient+"},trash.volume.size=10Gi,trash.volume.accessMode=ReadWriteMany,trash.volume.storageClass=nfs",
		"monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,monitoring.labels.release=prometheus",
		"extraArgs={--workers=8},podAnnotations.team=platform,tolerations[0].operator=Exists")
	in := func(kind, name string) *unstructured.Unstructured { return objects[path.Join(kind, system, name)] }

	pod := decode[appsv1.Deployment](t, in("Deployment", "cascadegc")).Spec.Template.Spec
	gc := pod.Containers[0]
	assert.Equal(t, "ours/gc@"+digest, gc.Image)
	assert.Nil(t, pod.Affinity)
	assert.Len(t, gc.Env, 1, "it needs no ConfigMap")
	assert.Subset(t, gc.Args, []string{
		"--namespace=shop,billing", "--ignore-resource=*.example.com", "--max-dangling=2000000", "--restore-hold=0s",
		"--journal-max-size=1Gi", "--journal-max-age=24h", "--trash-required", "--trash-max-size=8Gi", "--trash-max-age=48h",
		"--trash-recipient=" + recipient, "--workers=8",
	})
	_, stderr, code := world.RunGC(t, world.Plane.Kubeconfig, append(gc.Args, "--help")...)
	assert.Zero(t, code, "gc run takes these flags: %s", stderr)

	claim := decode[corev1.PersistentVolumeClaim](t, in("PersistentVolumeClaim", "cascadegc")).Spec
	assert.Equal(t, "10Gi nfs", claim.Resources.Requests.Storage().String()+" "+*claim.StorageClassName)
	assert.Equal(t, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, claim.AccessModes)

	dashboard, err := os.ReadFile(chart + "/dashboard.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(dashboard), decode[corev1.ConfigMap](t, in("ConfigMap", "cascadegc-dashboard")).Data["cascadegc.json"])
	alerts, err := os.ReadFile(deploy + "/monitoring/alerts.yaml")
	require.NoError(t, err)
	assert.Equal(t, objectsIn(t, string(alerts))[""].Object, in("PrometheusRule", "cascadegc").Object["spec"])
	assert.Equal(t, "prometheus", in("ServiceMonitor", "cascadegc").GetLabels()["release"])
}

func TestTheChartRefusesBadValues(t *testing.T) {
	t.Parallel()
	for flag, cause := range map[string]string{
		"--namespace=default":                                   "--namespace cascadegc-system",
		"--set=mode=manged":                                     "instead-of-stock",
		"--set=trash.enable=true":                               "enable",
		"--set=guards.restoreHold=1d":                           "restoreHold",
		"--set=fence.whenDown=wait":                             "has no fence",
		"--set=trash.required=true":                             "needs trash.enabled",
		"--set=mode=instead-of-stock,scope.namespaces={shop}":   "every namespace",
		"--set=mode=managed,extraArgs={--observe}":              "every namespace",
		"--set=mode=managed,scope.ignoreResources={configmaps}": "every kind",
	} {
		out, err := tryHelm(t, "template", "cascadegc", chart, flag)
		assert.Error(t, err, flag)
		assert.Contains(t, out, cause, flag)
	}
}
