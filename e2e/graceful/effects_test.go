package graceful

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

func (s stage) planOf(args ...string) (p plan.Plan) {
	s.T.Helper()
	require.NoError(s.T, json.Unmarshal([]byte(s.gc(append([]string{"plan", "-o", "json"}, args...)...).Stdout.String()), &p))
	return p
}

// v1Kind takes a body with the verbs of fmt.
func v1Kind(group, kind string, clusterScoped bool, body string, args ...any) world.Kind {
	resource := schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(kind) + "s"}
	return world.Kind{GroupVersionResource: resource, Kind: kind, ClusterScoped: clusterScoped, Body: fmt.Sprintf(body, args...)}
}

func TestFailOnStopsADeletionThatDestroysData(t *testing.T) {
	s := parallelStage(t)
	const modes = `"accessModes": ["ReadWriteOnce"]`
	volume := s.Create(v1Kind("", "PersistentVolume", true, `"spec": {%s, "capacity": {"storage": "40Gi"}, "persistentVolumeReclaimPolicy": "Delete",
		"csi": {"driver": "disk.example.com", "volumeHandle": "a"}, "claimRef": {"namespace": %q, "name": "data"}}`, modes, s.Namespace), "disk")
	root := s.Create(world.ConfigMap, "root")
	s.Create(v1Kind("", "PersistentVolumeClaim", false, `"spec": {%s, "volumeName": %q, "resources": {"requests": {"storage": "1Gi"}}}`,
		modes, volume.GetName()), "data", root.Ref())

	for _, verb := range []string{"plan", "delete", "stop", "cancel"} {
		refusal := s.exits(1, verb, "cm/root", "--fail-on=breaks,data-loss").Stderr.String()
		assert.Contains(t, refusal, "it destroys the data of PersistentVolume "+volume.GetName())
	}
	assert.Contains(t, s.exits(1, "delete", "cm/root", "--fail-on=data-loss", "--dry-run", "-o", "markdown").Stdout.String(), "| 40Gi | Delete |")
	s.AssertAlive(root)

	s.Edit(volume, func(v *unstructured.Unstructured) {
		require.NoError(t, unstructured.SetNestedField(v.Object, "Retain", "spec", "persistentVolumeReclaimPolicy"))
	})
	s.gc("delete", "cm/root", "--fail-on=data-loss")
	s.AwaitGone(root)
}

func TestAPlanFindsAnOperatorsObjectsInOtherNamespaces(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io"
	s, elsewhere := parallelStage(t), world.New(t)
	widget, _ := s.Define("v1")
	s.Create(v1Kind("", "ServiceAccount", false, ""), "operator")
	role := s.Create(v1Kind(rbac, "ClusterRole", true, `"rules": [{"apiGroups": [%q], "resources": ["*"], "verbs": ["*"]}]`, widget.Group), "operator")
	binding := s.Create(v1Kind(rbac, "ClusterRoleBinding", true, `"roleRef": {"kind": "ClusterRole", "name": %q},
		"subjects": [{"kind": "ServiceAccount", "namespace": %q, "name": "operator"}]`, role.GetName(), s.Namespace), "operator")
	s.Create(v1Kind("apps", "Deployment", false, "%s",
		strings.Replace(replicaSet.Body, `"containers"`, `"serviceAccountName": "operator", "containers"`, 1)), "operator")
	held := elsewhere.Held(widget, "held", []string{widget.Group + "/cleanup"})

	for _, target := range []string{"deploy/operator", "sa/operator", "clusterrolebinding/" + binding.GetName()} {
		hangs := s.planOf(target).Hangs
		require.Len(t, hangs, 1, target)
		assert.Equal(t, held.GetUID(), hangs[0].UID, target)
	}
	s.exits(1, "delete", "deploy/operator", "--fail-on=hangs")

	elsewhere.Edit(held, func(o *unstructured.Unstructured) { o.SetFinalizers(nil) })
	s.gc("delete", "deploy/operator", "--fail-on=hangs")
}

func TestAPlanFollowsFluxIntoOtherNamespaces(t *testing.T) {
	const group = "kustomize.toolkit.fluxcd.io"
	s, elsewhere := parallelStage(t), world.New(t)
	s.CreateWith(v1Kind("apiextensions.k8s.io", "CustomResourceDefinition", true, `"spec": {"group": %q, "scope": "Namespaced",
		"names": {"plural": "kustomizations", "kind": "Kustomization"}, "versions": [{"name": "v1", "served": true, "storage": true,
		"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}`, group), metav1.ObjectMeta{Name: "kustomizations." + group})
	kustomization := v1Kind(group, "Kustomization", false,
		`"spec": {"prune": true}, "status": {"inventory": {"entries": [{"id": "%s_prices__ConfigMap"}]}}`, elsewhere.Namespace)
	s.Await("the kind is served", func() bool {
		_, err := s.Client.Resource(kustomization.GroupVersionResource).List(t.Context(), metav1.ListOptions{})
		return err == nil
	})
	app := s.Held(kustomization, "app", []string{"finalizers.fluxcd.io"})
	prices := elsewhere.CreateWith(world.ConfigMap, metav1.ObjectMeta{
		Name: "prices", Labels: map[string]string{group + "/name": "app", group + "/namespace": s.Namespace},
	})

	deleted := s.planOf("kustomization/app").Deleted
	require.Len(t, deleted, 2)
	assert.Equal(t, prices.GetUID(), deleted[0].UID)
	recreated := stage{elsewhere, s.kubeconfig}.planOf("cm/prices").Recreated
	require.Len(t, recreated, 1)
	assert.Equal(t, app.GetUID(), recreated[0].Cause.UID)

	s.gc("cancel", "kustomization/app")
	elsewhere.AssertAlive(prices) // pruning is Flux's job
}

func TestThePlanOfAReleaseHasItsHooks(t *testing.T) {
	s := parallelStage(t)
	s.helm("install", "hooks", "testdata/hooks")()

	p := s.planOf("helm/hooks")
	var hooks []string
	for _, hook := range p.Hooks {
		hooks = append(hooks, hook.Event+" "+hook.Name)
	}
	assert.Equal(t, []string{"pre-delete drain", "pre-delete archive", "post-delete sweep"}, hooks)
	require.Len(t, p.Hangs, 1)
	assert.Equal(t, "sweep", p.Hangs[0].Name, "its ServiceAccount is gone by then")
}
