package inspect

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
)

// webhookAt starts a server on loopback, and returns the clientConfig that leads to it.
func webhookAt(t *testing.T, handler http.HandlerFunc) (clientConfig string) {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	authority, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	require.NoError(t, err)
	return fmt.Sprintf(`{"url": %q, "caBundle": %s}`, server.URL, authority)
}

func broken(w http.ResponseWriter, _ *http.Request) { http.Error(w, "down", http.StatusBadGateway) }

func denying(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "not on a Friday"}}
	_ = json.NewEncoder(w).Encode(review) // the test notices a lost reply
}

// until creates a cluster-scoped object for the length of the test.
func until(w *world.World, of world.Kind, name string) world.Object {
	w.T.Helper()
	o := w.CreateWith(of, metav1.ObjectMeta{Name: name})
	w.T.Cleanup(func() {
		if err := w.API(o).Delete(context.Background(), name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			assert.NoError(w.T, err)
		}
	})
	return o
}

// awaitGaps waits until a reading of the namespace has that many gaps.
func awaitGaps(w *world.World, gaps int) {
	w.T.Helper()
	w.Await(fmt.Sprint("a reading has ", gaps, " gaps"), func() bool {
		cluster, err := live.Connect(w.T.Context(), world.Plane.Config)
		require.NoError(w.T, err)
		inv, err := cluster.Read(w.T.Context(), live.Options{Namespace: w.Namespace})
		require.NoError(w.T, err)
		return len(inv.Gaps) == gaps
	})
}

func TestWhyFindsAWebhookByADryRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		handler         http.HandlerFunc
		summary, advice string
	}{
		"denying": {denying, "refuses the write", "not on a Friday"},
		"broken":  {broken, "does not answer", "failed calling webhook"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New(t)
			dangling, finished := w.Create(world.ConfigMap, "dangling", gone(w, "gone")), w.Create(world.ConfigMap, "finished")
			w.Delete(finished, metav1.DeletePropagationForeground)
			webhook := w.Namespace + ".example.com"
			until(w, kind("admissionregistration.k8s.io", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", true, fmt.Sprintf(
				`"webhooks": [{"name": %q, "clientConfig": %s, "sideEffects": "None", "admissionReviewVersions": ["v1"],
				"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": %q}},
				"rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["UPDATE", "DELETE"]}]}]`,
				webhook, webhookAt(t, c.handler), w.Namespace)), w.Namespace)
			w.Await("the webhook is in force", func() bool {
				return w.API(dangling).Delete(t.Context(), "dangling", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) != nil
			})

			for _, o := range []world.Object{dangling, finished} {
				cause := causeOf(w, o, why.AdmissionWebhook)
				assert.Contains(t, cause.Summary, webhook+" "+c.summary)
				assert.Contains(t, cause.Advice, c.advice)
				assert.Equal(t, "kubectl edit validatingwebhookconfiguration/"+w.Namespace, cause.Objects[0].Fix)
			}
		})
	}
}

// The next two tests break the cluster for everyone, so they run alone.

func TestAnUnavailableAPIServiceIsACauseAndItsOwnersAreUnknown(t *testing.T) {
	w := world.New(t)
	group := w.Namespace + ".example.com"
	until(w, kind("apiregistration.k8s.io", "apiservices", "APIService", true, fmt.Sprintf(
		`"spec": {"group": %q, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100, "insecureSkipTLSVerify": true,
		"service": {"namespace": %q, "name": "missing"}}`, group, w.Namespace)), "v1."+group)
	awaitGaps(w, 1)
	w.Create(world.ConfigMap, "owned", metav1.OwnerReference{APIVersion: group + "/v1", Kind: "Gadget", Name: "g", UID: "1"})
	owner := w.Create(world.ConfigMap, "owner")
	w.Delete(owner, metav1.DeletePropagationOrphan)

	report := ask[check.Report](w, 0, "check")
	require.Len(t, report.Partial, 1)
	assert.Equal(t, group+"/v1", report.Partial[0].Subject())

	cause := causeOf(w, owner, why.APIUnavailable)
	assert.Contains(t, cause.Summary, "v1."+group)
	fix(w, cause)
	awaitGaps(w, 0)
}

func TestADeadConversionWebhookIsACause(t *testing.T) {
	w := world.New(t)
	widgets, definition := w.Define("v1", "v2") // discovery prefers v2, and v1 is stored
	widget := w.Create(widgets, "widget")
	w.Create(world.ConfigMap, "part", widget.Ref())
	w.Edit(definition, func(u *unstructured.Unstructured) {
		var conversion map[string]any
		require.NoError(t, json.Unmarshal(fmt.Appendf(nil,
			`{"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": %s}}`, webhookAt(t, broken)), &conversion))
		require.NoError(t, unstructured.SetNestedMap(u.Object, conversion, "spec", "conversion"))
	})
	awaitGaps(w, 1)

	preview := ask[plan.Plan](w, 0, "plan", target(widget))
	assert.Equal(t, []string{"widget", "part"}, names(preview.Deleted), "the stored version needs no conversion")
	assert.Empty(t, preview.Partial)

	w.Delete(namespaceOf(w), metav1.DeletePropagationBackground)
	causes := ask[why.Report](w, 0, "why", "ns/"+w.Namespace).Causes
	found := slices.IndexFunc(causes, func(c *why.Cause) bool { return c.Type == why.ConversionWebhook })
	require.GreaterOrEqual(t, found, 0)
	assert.Contains(t, causes[found].Summary, definition.GetName())
	fix(w, causes[found])
	awaitGaps(w, 0)
}

func TestATenantGetsAPartialAnswer(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	user, err := world.Plane.Env.AddUser(envtest.User{Name: w.Namespace}, nil)
	require.NoError(t, err)
	const rbac = "rbac.authorization.k8s.io"
	w.Create(kind(rbac, "roles", "Role", false, `"rules": [{"apiGroups": [""], "resources": ["configmaps", "namespaces"], "verbs": ["get", "list"]}]`), "reader")
	w.Create(kind(rbac, "rolebindings", "RoleBinding", false,
		fmt.Sprintf(`"roleRef": {"kind": "Role", "name": "reader"}, "subjects": [{"kind": "User", "name": %q}]`, w.Namespace)), "reader")
	owner := w.Create(world.ConfigMap, "owner")
	w.Create(world.ConfigMap, "shared", owner.Ref(), w.Create(world.Secret, "unseen").Ref())
	kubeconfig := world.WriteKubeconfig(t, user.Config())
	w.Await("the role is in force", func() bool {
		_, _, exit := world.RunGC(t, kubeconfig, "check", "-n", w.Namespace)
		return exit == 0
	})

	preview := askAs[plan.Plan](w, kubeconfig, 0, "plan", "cm/owner", "--cascade=foreground")
	assert.Equal(t, []string{"owner"}, names(preview.Deleted))
	assert.Equal(t, []string{"shared"}, names(preview.Kept))
	assert.True(t, slices.ContainsFunc(preview.Partial, func(g inventory.Gap) bool { return g.Kind == "Secret" && g.Cause == inventory.Forbidden }))

	// These targets would have the whole cluster read.
	assert.Equal(t, []string{"owner"}, names(askAs[plan.Plan](w, kubeconfig, 0, "plan", "uid/"+string(owner.GetUID())).Deleted))
	preview = askAs[plan.Plan](w, kubeconfig, 0, "plan", "ns/"+w.Namespace)
	assert.Equal(t, []string{"owner", "shared", w.Namespace}, names(preview.Deleted))
	assert.True(t, slices.ContainsFunc(preview.Partial, func(g inventory.Gap) bool { return g.Kind == "ConfigMap" }))

	stdout, _, _ := world.RunGC(t, kubeconfig, "why", "cm/shared", "-n", w.Namespace, "--expand")
	assert.Contains(t, stdout, "The owner Secret "+w.Namespace+"/unseen could not be read")
	_, partial, _ := strings.Cut(stdout, "This answer is partial.")
	assert.Contains(t, partial, "Secret")

	_, stderr, exit := world.RunGC(t, kubeconfig, "tree", "secret/unseen", "-n", w.Namespace)
	assert.Equal(t, 2, exit)
	assert.Equal(t, "gc: Secret could not be read: you are not allowed to read it\n", stderr)
}
