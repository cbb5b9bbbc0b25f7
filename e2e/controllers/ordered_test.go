package controllers_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
)

// An installation is an operator with its rights, and one of its Widgets, in a namespace.
type installation struct {
	*world.World
	namespace, crd, account, role, binding, workload, widget world.Object
}

func install(t *testing.T) *installation {
	t.Parallel()
	const rbac = "rbac.authorization.k8s.io"
	in := &installation{World: world.New(t)}
	namespaces := clusterKind("", "namespaces", "Namespace")
	namespace, err := in.Client.Resource(namespaces.GroupVersionResource).Get(t.Context(), in.Namespace, metav1.GetOptions{})
	require.NoError(t, err)
	in.namespace = world.Object{Unstructured: namespace, Of: namespaces}

	var widget world.Kind
	widget, in.crd = in.Define("v1")
	in.account = in.Create(kind("", "serviceaccounts", "ServiceAccount", ""), "operator")
	in.role = in.Create(kind(rbac, "roles", "Role", fmt.Sprintf(`"rules": [
		{"apiGroups": [%q], "resources": ["widgets"], "verbs": ["list", "patch"]},
		{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get"]}]`, widget.Group)), "operator")
	in.binding = in.Create(kind(rbac, "rolebindings", "RoleBinding",
		`"roleRef": {"kind": "Role", "name": "operator"}, "subjects": [{"kind": "ServiceAccount", "name": "operator"}]`), "operator")
	workload := deployment
	workload.Body = strings.Replace(workload.Body, `"containers"`, `"serviceAccountName": "operator", "containers"`, 1)
	in.workload = in.Create(workload, "operator")
	in.widget = in.Held(widget, "database", []string{widget.Group + "/cleanup"})
	t.Cleanup(func() { // or a Widget that hangs would keep its CRD
		_, _ = in.API(in.widget).Patch(context.Background(), "database", types.MergePatchType, noFinalizers, metav1.PatchOptions{})
	})
	return in
}

var noFinalizers = []byte(`{"metadata": {"finalizers": null}}`)

// operator returns one turn of the operator. It has its account's token, and works only while its Deployment exists.
func (in *installation) operator() (reconcile func(context.Context) error) {
	token, err := kubernetes.NewForConfigOrDie(world.Plane.Config).CoreV1().ServiceAccounts(in.Namespace).CreateToken(
		in.T.Context(), "operator", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(in.T, err)
	config := rest.AnonymousClientConfig(world.Plane.Config)
	config.BearerToken, config.QPS = token.Status.Token, -1
	client := dynamic.NewForConfigOrDie(config)
	widgets := client.Resource(in.widget.Of.GroupVersionResource).Namespace(in.Namespace)
	return func(ctx context.Context) error {
		_, err := client.Resource(deployment.GroupVersionResource).Namespace(in.Namespace).Get(ctx, "operator", metav1.GetOptions{})
		if err != nil {
			return err
		}
		list, err := widgets.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, widget := range list.Items {
			if widget.GetDeletionTimestamp() != nil {
				_, failed := widgets.Patch(ctx, widget.GetName(), types.MergePatchType, noFinalizers, metav1.PatchOptions{})
				err = errors.Join(err, failed)
			}
		}
		return err
	}
}

// runOperator keeps it reconciling until the test ends.
func (in *installation) runOperator() {
	reconcile := in.operator()
	var running wait.Group
	running.StartWithContext(in.T.Context(), func(ctx context.Context) {
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = reconcile(ctx) }, 100*time.Millisecond) // it fails once it is deleted
	})
	in.T.Cleanup(running.Wait)
}

func (in *installation) gc(exit int, args ...string) (stdout, stderr string) {
	in.T.Helper()
	stdout, stderr, code := world.RunGC(in.T, world.Plane.Kubeconfig, append(args, "-n", in.Namespace)...)
	in.T.Logf("gc %s\n%s%s", strings.Join(args, " "), stderr, stdout)
	require.Equal(in.T, exit, code)
	return stdout, stderr
}

func (in *installation) assertGone(objects ...world.Object) {
	in.T.Helper()
	for _, o := range objects {
		assert.Nil(in.T, in.Get(o), "%s is still there", o)
	}
}

// manifests writes a file that names the objects.
func (in *installation) manifests(objects ...world.Object) (path string) {
	var text strings.Builder
	for _, o := range objects {
		fmt.Fprintf(&text, "---\n{apiVersion: %s, kind: %s, metadata: {name: %s}}\n", o.GetAPIVersion(), o.GetKind(), o.GetName())
	}
	path = filepath.Join(in.T.TempDir(), "all.yaml")
	require.NoError(in.T, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

func kindsByStage(stages []plan.Stage) (kinds []string) {
	for _, stage := range stages {
		var names []string
		for _, o := range stage.Objects {
			names = append(names, o.Kind)
		}
		kinds = append(kinds, strings.Join(names, " "))
	}
	return kinds
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestOrderedDeletionUnderStockAlone(t *testing.T) {
	world.StartControllers(t, "garbagecollector,namespace,deployment,replicaset")

	t.Run("a namespace hangs without the order", func(t *testing.T) {
		in := install(t)
		reconcile := in.operator()
		in.Await("the operator works", func() bool { return reconcile(t.Context()) == nil })
		shown, _ := in.gc(1, "plan", "namespace/"+in.Namespace, "--fail-on=hangs")
		assert.Contains(t, shown, "gc delete --ordered")

		in.Delete(in.namespace, metav1.DeletePropagationBackground)
		in.AwaitGone(in.workload)
		require.Error(t, reconcile(t.Context()))
		in.AwaitTerminating(in.widget, in.namespace)
	})

	t.Run("a namespace ends with it", func(t *testing.T) {
		in := install(t)
		in.runOperator()
		command := []string{"delete", "namespace/" + in.Namespace, "--ordered", "-o", "json"}
		shown, _ := in.gc(0, append(command, "--dry-run=server")...)
		preview := decode[plan.Plan](t, shown)
		assert.Equal(t, []string{"Widget", "Namespace"}, kindsByStage(preview.Stages))
		assert.Empty(t, preview.Hangs)
		in.AssertAlive(in.widget, in.namespace)

		result, _ := in.gc(0, command...)
		in.assertGone(in.widget, in.workload, in.namespace)
		outcome := decode[deletion.Outcome](t, result)
		assert.Equal(t, deletion.Done, outcome.State)
		assert.Equal(t, preview.Stages, outcome.Stages)
		assert.Contains(t, outcome.Gone, preview.Stages[0].Objects[0].ID)
		assert.Empty(t, outcome.Left)
		assert.Empty(t, outcome.Stayed)
	})

	t.Run("manifests with a webhook and a CRD", func(t *testing.T) {
		in := install(t)
		in.runOperator()
		service := in.Create(kind("", "services", "Service", `"spec": {"selector": {"app": "a"}, "ports": [{"port": 443}]}`), "operator")
		// Nothing serves this webhook, so it matches a write that the test never makes.
		configuration := clusterKind("admissionregistration.k8s.io", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration")
		configuration.Body = fmt.Sprintf(`"webhooks": [{"name": "check.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
			"clientConfig": {"service": {"namespace": %q, "name": "operator"}},
			"rules": [{"operations": ["CREATE"], "apiGroups": [%q], "apiVersions": ["*"], "resources": ["widgets"]}]}]`, in.Namespace, in.widget.Of.Group)
		webhook := in.Create(configuration, "check")
		named := []world.Object{in.namespace, in.crd, in.account, in.role, in.binding, service, in.workload, webhook}
		command := []string{"delete", "--manifests", in.manifests(named...), "--ordered"}

		proxy := world.NewProxy(t, world.Plane.Config)
		stdout, stderr, exit := world.RunGC(t, proxy.Kubeconfig, append(command, "-n", in.Namespace)...)
		t.Log(stderr, stdout)
		require.Zero(t, exit)
		in.assertGone(append(named, in.widget)...)
		var deleted []string
		for _, request := range proxy.Requests(world.Any(world.Delete)) {
			deleted = append(deleted, request.Resource.Resource)
		}
		assert.Equal(t, []string{
			"validatingwebhookconfigurations", "widgets", "deployments", "services", "rolebindings", "serviceaccounts", "roles",
			"namespaces", "customresourcedefinitions",
		}, deleted)

		_, again := in.gc(0, command...)
		assert.Contains(t, again, "Nothing to delete")
	})

	t.Run("an interrupted run goes on", func(t *testing.T) {
		in := install(t)
		first := in.Create(world.ConfigMap, "first")
		in.Edit(first, func(u *unstructured.Unstructured) {
			u.SetAnnotations(map[string]string{annotations.DependsOn: in.widget.Of.Group + "/namespaces/" + in.Namespace + "/Widget/database"})
		})
		command := []string{"delete", "--manifests", in.manifests(in.workload, in.account, in.widget, first), "--ordered"}

		run := world.StartGC(t, world.Plane.Kubeconfig, append(command, "-n", in.Namespace)...)
		in.AwaitTerminating(in.widget)
		run.Kill()
		in.assertGone(first)
		in.AssertAlive(in.workload, in.account)

		why, notes := in.gc(1, append(command, "--timeout=1s")...)
		assert.Contains(t, why, in.widget.Of.Group+"/cleanup")
		assert.Contains(t, notes, "Stage 1 of 3 is not over")
		in.AssertAlive(in.workload, in.account)

		in.runOperator()
		in.gc(0, command...)
		in.assertGone(in.widget, in.workload, in.account)
		in.AssertAlive(in.role, in.binding, in.crd)
	})

	t.Run("guards stop it", func(t *testing.T) {
		in := install(t)
		command := []string{"delete", "namespace/" + in.Namespace, "--ordered"}
		kept := in.CreateWith(world.Secret, metav1.ObjectMeta{Name: "kept", Annotations: map[string]string{annotations.Protect: "true"}})
		_, refusal := in.gc(2, command...)
		assert.Contains(t, refusal, "kept is protected")
		in.AssertAlive(in.widget, kept)
		in.Edit(kept, func(u *unstructured.Unstructured) { u.SetAnnotations(nil) })

		run := world.StartGC(t, world.Plane.Kubeconfig, command...)
		in.AwaitTerminating(in.widget)
		in.gc(0, "suspend", "deploy/operator")
		in.runOperator()
		assert.Equal(t, 2, run.Wait())
		assert.Contains(t, run.Stderr.String(), "stopped after stage 1: collection is suspended")
		in.AssertAlive(in.namespace, in.workload)
	})
}
