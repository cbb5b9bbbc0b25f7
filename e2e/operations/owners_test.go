package operations

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

const (
	needsDelete = "may delete the object"
	needsGet    = "may get an owner"
	needsVouch  = "only the collector may vouch"
	needsPlain  = "no escapes and no unknown or repeated keys"
)

// A tenant has rights in one namespace, and may get the Secret "shared" of another.
type tenant struct {
	*world.World
	config *rest.Config
}

func newTenant(home, shop *world.World, user, verbs string) tenant {
	t, role := home.T, strings.ReplaceAll(user, ":", "-")
	for _, args := range [][]string{
		{"role", role, "-n", home.Namespace, "--resource=configmaps,pods/status", "--verb=" + verbs},
		{"rolebinding", role, "-n", home.Namespace, "--role", role, "--user", user},
		{"role", role, "-n", shop.Namespace, "--resource=secrets,networkpolicies,ingresses", "--resource-name=shared", "--verb=get"},
		{"rolebinding", role, "-n", shop.Namespace, "--role", role, "--user", user},
	} {
		kubectl(t, append([]string{"create"}, args...)...)
	}
	config := rest.CopyConfig(world.Plane.Config)
	config.Impersonate.UserName = user
	home.Await(user+" has its rights", func() bool {
		_, err := dynamic.NewForConfigOrDie(config).Resource(world.Secret.GroupVersionResource).Namespace(shop.Namespace).
			Get(t.Context(), "shared", metav1.GetOptions{})
		return err == nil
	})
	return tenant{home, config}
}

// try sets both annotations in a dry run. An empty value removes one.
func (u tenant) try(o world.Object, owners, seen string, subresource ...string) error {
	values := map[string]*string{annotations.OwnersKey: &owners, annotations.OwnersSeenKey: &seen}
	for key, value := range values {
		if *value == "" {
			values[key] = nil
		}
	}
	encoded, err := json.Marshal(values)
	require.NoError(u.T, err)
	_, err = dynamic.NewForConfigOrDie(u.config).Resource(o.Of.GroupVersionResource).Namespace(o.GetNamespace()).Patch(
		u.T.Context(), o.GetName(), types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": %s}}`, encoded),
		metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, subresource...)
	return err
}

func TestCrossNamespaceOwnersComponent(t *testing.T) {
	in := install(t, overlayWith(t, "cross-namespace-owners"))
	t.Cleanup(func() {
		bindings := admin().AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
		assert.NoError(t, bindings.Delete(context.Background(), "cascadegc-owners", metav1.DeleteOptions{}))
	})
	in.awaitRight("", "vouch", "cascadegc.io", "owners")
	shop, team := in.World, world.New(t)
	shared := shop.Create(world.Secret, "shared")
	testOwnersPolicy(shop, team, shared)

	dryRun := func() string {
		_, stderr, _ := world.RunGC(t, world.Plane.Kubeconfig, "own", "cm/plain", "--by=pod/pod", "--dry-run", "-n", team.Namespace)
		return stderr
	}
	assert.Contains(t, dryRun(), "--cross-namespace-owners")
	gc := in.start("--log-level=debug").awaitLead()
	shop.Await("the collector has published its flag", func() bool { return dryRun() == "" })
	testOwnAndDisown(shop, team, shared)

	// Both writes to a role, and to a binding of it, are grants of rights that the collector lacks.
	powerful, binding := world.ClusterRole, world.ClusterRole
	powerful.Body = `"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]`
	role := shop.Create(powerful, "role")
	binding.Resource, binding.Kind = "clusterrolebindings", "ClusterRoleBinding"
	binding.Body = fmt.Sprintf(`"roleRef": {"kind": "ClusterRole", "name": %q}`, role.GetName())
	first, second := shop.Create(world.Secret, "first"), shop.Create(world.Secret, "second")
	dependents := []world.Object{role, shop.Create(binding, "binding")}
	for _, o := range dependents {
		shop.AwaitVouched(shop.OwnAcross(o, first), first)
	}
	shop.Delete(first, orphan)
	shop.AwaitGone(first)
	for _, o := range dependents {
		assert.Empty(t, shop.Get(o).GetAnnotations())
		shop.AwaitVouched(shop.OwnAcross(o, second), second)
	}
	shop.Delete(second, background)
	shop.AwaitGone(dependents...)
	gc.assertNeverForbidden()
}

func testOwnersPolicy(shop, team *world.World, shared world.Object) {
	t := team.T
	developer, editor := newTenant(team, shop, "developer", "get,patch,delete"), newTenant(team, shop, "editor", "get,patch")
	controller := newTenant(team, shop, "system:serviceaccount:kube-system:deployment-controller", "get,patch")
	entry := func(apiVersion, kind, name string, uid int) string {
		return fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "namespace": %q, "name": %q, "uid": "%d"}`, apiVersion, kind, shop.Namespace, name, uid)
	}
	list := func(entries ...string) string { return "[" + strings.Join(entries, ",\n") + "]" }
	seen := func(uid types.UID, owners ...types.UID) string {
		return annotations.OwnersSeen{UID: uid, Owners: owners}.Encode()
	}
	readable, private := entry("v1", "Secret", "shared", 1), entry("v1", "Secret", "private", 2)
	many := func(count int) (entries []string) {
		for i := range count {
			entries = append(entries, entry("v1", "Secret", "shared", i))
		}
		return entries
	}

	plain, pod := team.Create(world.ConfigMap, "plain"), team.Create(world.BoundPod, "pod")
	owned, copied := team.Create(world.ConfigMap, "owned"), team.Create(world.ConfigMap, "copied")
	for _, o := range []world.Object{owned, copied} {
		team.Annotate(o, annotations.OwnersSeenKey, seen(owned.GetUID(), "2"))
		team.Annotate(o, annotations.OwnersKey, list(private))
	}
	team.Await("the policy is in force", func() bool { return editor.try(plain, list(readable), "") != nil })

	for name, c := range map[string]struct {
		err     error
		refusal string
	}{
		"an owner that can be read": {developer.try(plain, list(readable), seen(plain.GetUID())), ""},
		"owners of other groups": {developer.try(plain, list(
			entry("networking.k8s.io/v1", "NetworkPolicy", "shared", 3), entry("networking.k8s.io/v1", "Ingress", "shared", 4)), ""), ""},
		"as many as one write may add":  {developer.try(plain, list(many(8)...), ""), ""},
		"beside another's entry":        {developer.try(owned, list(private, readable), seen(owned.GetUID(), "2")), ""},
		"a removal":                     {developer.try(owned, "", ""), ""},
		"a replacement by the manifest": {editor.try(owned, list(private), ""), ""},
		"a copy of both annotations":    {editor.try(plain, list(private), seen(owned.GetUID(), "2")), ""},
		"a controller's copy":           {controller.try(plain, list(private), ""), ""},

		"no right to delete":           {editor.try(plain, list(readable), ""), needsDelete},
		"a removal with no such right": {editor.try(owned, "", ""), needsDelete},
		"through a status":             {developer.try(pod, list(readable), "", "status"), needsDelete},
		"an owner that is private":     {developer.try(plain, list(private), ""), needsGet},
		"the last of many is private":  {developer.try(plain, list(append(many(7), private)...), ""), needsGet},
		"a copy that begins to count":  {developer.try(copied, list(private), ""), needsGet},
		"too many":                     {developer.try(plain, list(many(9)...), ""), "at most 8"},
		"a vouching":                   {developer.try(plain, list(readable), seen(plain.GetUID(), "1")), needsVouch},
		"a copy's vouching":            {developer.try(copied, "", seen(copied.GetUID(), "2")), needsVouch},
		"a repeated key":               {developer.try(plain, strings.Replace(list(readable), `"uid"`, `"name": "x", "uid"`, 1), ""), needsPlain},
		"a key in capitals":            {developer.try(plain, strings.Replace(list(readable), `"uid"`, `"NAME": "x", "uid"`, 1), ""), needsPlain},
		"no JSON":                      {developer.try(plain, "secret/shared", ""), needsPlain},
	} {
		if c.refusal == "" {
			assert.NoError(t, c.err, name)
		} else {
			assert.ErrorContains(t, c.err, c.refusal, name)
		}
	}

	creator := newTenant(team, shop, "creator", "create,delete")
	create := func(owners string) error {
		o := plain.DeepCopy()
		o.SetName("created")
		o.SetResourceVersion("")
		o.SetAnnotations(map[string]string{annotations.OwnersKey: owners})
		_, err := dynamic.NewForConfigOrDie(creator.config).Resource(world.ConfigMap.GroupVersionResource).Namespace(team.Namespace).
			Create(t.Context(), o, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	assert.NoError(t, create(list(readable)))
	assert.ErrorContains(t, create(list(private)), needsGet)
	team.Delete(owned, background) // which a later test's collector would find
	shop.AssertAlive(shared)
}

func testOwnAndDisown(shop, team *world.World, shared world.Object) {
	t := team.T
	run := func(want int, command ...string) (stdout, stderr string) {
		t.Helper()
		stdout, stderr, code := world.RunGC(t, world.Plane.Kubeconfig, append(command, "-n", team.Namespace)...)
		require.Equal(t, want, code, "%v\n%s%s", command, stdout, stderr)
		return stdout, stderr
	}
	byShared := []string{"--by=secret/shared", "--owner-namespace=" + shop.Namespace}
	own := func(more ...string) []string { return append(append([]string{"own", "cm/copy"}, byShared...), more...) }
	copied := team.Create(world.ConfigMap, "copy", team.Create(world.ConfigMap, "parent").Ref())

	stdout, stderr := run(0, own("--dry-run", "--block-owner-deletion")...)
	assert.Contains(t, stdout, "is now owned by Secret "+shop.Namespace+"/shared (dry run)")
	assert.Contains(t, stderr, "--block-owner-deletion has no effect")
	assert.Contains(t, stderr, "cascadegc.io/allow-dependents="+team.Namespace)
	assert.Contains(t, stderr, "it also has owner references")
	assert.Empty(t, team.Get(copied).GetAnnotations())

	shop.AllowDependents()
	_, stderr = run(0, own("--as=developer")...)
	assert.Contains(t, stderr, "cannot tell whether the owner will wait")
	team.AwaitVouched(copied, shared)
	assert.Contains(t, ask(shop, "tree", "secret/shared", "-n", shop.Namespace), "ConfigMap/copy", "with no flag")
	stdout, stderr = run(0, own()...)
	assert.Contains(t, stdout, "is already owned")
	assert.NotContains(t, stderr, "does not allow")

	for message, command := range map[string][]string{
		"Secret " + team.Namespace + "/shared was not found": {"own", "cm/copy", "--by=secret/shared"},
		"cannot own itself":                 {"own", "cm/copy", "--by=cm/copy"},
		"--by: name one object":             own("--by=cm/parent"),
		"--owner-namespace is empty":        own("--owner-namespace="),
		needsDelete:                         {"disown", "cm/copy", "--all", "--as=editor"},
		"is not among its annotated owners": {"disown", "cm/copy", "--by=cm/parent"},
	} {
		_, stderr = run(2, command...)
		assert.Contains(t, stderr, message)
	}
	run(0, append([]string{"disown", "cm/copy"}, byShared...)...)
	assert.Empty(t, team.Get(copied).GetAnnotations())

	stdout, _ = run(0, "own", "cm/copied", "--by=cm/parent")
	assert.Contains(t, stdout, "is now owned")
	stranded := team.Create(world.ConfigMap, "stranded")
	team.Annotate(stranded, annotations.OwnersKey, `[{"apiVersion":"v1","kind":"Namespace","name":"gone","uid":"1"}]`)
	run(0, append([]string{"own", "cm/stranded"}, byShared...)...)
	_, stderr = run(2, append([]string{"disown", "cm/stranded"}, byShared...)...)
	assert.Contains(t, stderr, "so it could be collected")
	run(0, "disown", "cm/stranded", "--all")
}
