package world

import (
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

// Account is a kind of user that runs the commands.
type Account string

// The accounts.
const (
	Admin  Account = "admin"
	Tenant Account = "tenant" // has the built-in role admin in the world's namespace
	CI     Account = "ci"     // is a tenant who may also create and delete namespaces, but not get them
)

// Accounts lists them all.
func Accounts() []Account { return []Account{Admin, Tenant, CI} }

// AnyAccount gives a test one of the accounts by its name, so that a run covers them
// all at the cost of one. CASCADEGC_TEST_ACCOUNT gives every such test the same.
func AnyAccount(t *testing.T) Account {
	t.Helper()
	account := Account(os.Getenv("CASCADEGC_TEST_ACCOUNT"))
	if account == "" {
		account = Accounts()[crc32.ChecksumIEEE([]byte(t.Name()))%uint32(len(Accounts()))]
	}
	require.Contains(t, Accounts(), account)
	t.Log("as", account)
	return account
}

// Login returns the kubeconfig of an account, once its rights are in force. Call it once for each.
func (w *World) Login(account Account) (kubeconfig string) {
	w.T.Helper()
	if account == Admin {
		return Plane.Kubeconfig
	}
	user := w.UserOf(account)
	// Without kube-controller-manager the role admin is empty. These are what it is made of.
	w.Bind(user, w.Namespace, "system:aggregate-to-view", "list", "configmaps")
	w.Bind(user, w.Namespace, "system:aggregate-to-edit", "list", "secrets")
	w.Bind(user, w.Namespace, "system:aggregate-to-admin", "list", "roles.rbac.authorization.k8s.io")
	if account == CI {
		w.Allow(user, "namespaces", "create", "delete")
	}
	return w.KubeconfigOf(user)
}

// UserOf is the name by which the server knows a tenant or a CI account.
func (w *World) UserOf(account Account) string { return string(account) + "-of-" + w.Namespace }

// KubeconfigOf impersonates a user.
func (w *World) KubeconfigOf(user string) string { return WriteKubeconfig(w.T, configOf(user)) }

func configOf(user string) *rest.Config {
	config := rest.CopyConfig(Plane.Config)
	config.Impersonate.UserName = user
	return config
}

// Allow grants verbs on a resource of the core group, in the whole cluster.
func (w *World) Allow(user, resource string, verbs ...string) {
	w.T.Helper()
	role := ClusterRole
	role.Body = fmt.Sprintf(`"rules": [{"apiGroups": [""], "resources": [%q], "verbs": ["%s"]}]`,
		resource, strings.Join(verbs, `", "`))
	w.Bind(user, "", w.Create(role, user+"-"+verbs[0]+"-"+resource).GetName(), verbs[0], resource)
}

// Bind binds a ClusterRole in the world's namespace, or everywhere if namespace is empty,
// and waits until the user has a right that comes with it.
func (w *World) Bind(user, namespace, role, verb, resource string) {
	w.T.Helper()
	binding := RoleBinding
	if namespace == "" {
		binding.Resource, binding.Kind, binding.ClusterScoped = "clusterrolebindings", "ClusterRoleBinding", true
	}
	binding.Body = fmt.Sprintf(`"roleRef": {"kind": "ClusterRole", "name": %q}, "subjects": [{"kind": "User", "name": %q}]`,
		role, user)
	w.Create(binding, user+":"+role)
	w.Await(user+" may "+verb+" "+resource, func() bool { return w.May(user, namespace, verb, resource) })
}

// RoleBinding needs a Body.
var RoleBinding = Kind{GroupVersionResource: ClusterRole.GroupVersion().WithResource("rolebindings"), Kind: "RoleBinding"}

// May answers as kubectl auth can-i does.
func (w *World) May(user, namespace, verb, resource string) bool {
	w.T.Helper()
	client, err := authorization.NewForConfig(configOf(user))
	require.NoError(w.T, err)
	named, review := schema.ParseGroupResource(resource), &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: verb, Group: named.Group, Resource: named.Resource,
	}
	review, err = client.SelfSubjectAccessReviews().Create(w.T.Context(), review, metav1.CreateOptions{})
	require.NoError(w.T, err)
	return review.Status.Allowed
}
