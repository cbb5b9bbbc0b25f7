package collector_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestANeededObjectOutlivesAUserThatNoWatchHasShown(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.DependOn(s.Create(world.Secret, "first-user"), s.Create(world.Secret, "anything"))
	s.gc.AwaitSettled()
	s.proxy.Lag(world.ConfigMap)
	for _, policy := range []metav1.DeletionPropagation{background, foreground} {
		top := s.Create(world.Secret, "top")
		login := s.Create(world.Secret, "login", top.Blocking())
		below := s.Create(world.Secret, "below", login.Blocking())
		database := s.DependOn(s.Held(world.ConfigMap, "database", held, top.Blocking()), login)

		s.Delete(top, policy)
		s.AwaitTerminating(database)
		s.assertKept(login, below)
		s.Release(database)
		s.gc.AwaitSettled()
		s.AwaitGone(database, login, below, top)
	}
}

// An operator removes its Widgets' finalizers. It has the token of its own account, and stops with its Pod.
type operator struct {
	client            dynamic.Interface
	widget            world.Kind
	workload, pod     world.Object
	account, password world.Object
}

func (s *scene) installOperator() *operator {
	o := &operator{account: s.Create(world.ServiceAccount, "operator"), password: s.Create(world.Secret, "password")}
	o.widget, _ = s.Define("v1")
	o.workload = s.Create(world.ConfigMap, "workload")
	pod := world.BoundPod // with no node, so that no kubelet has to end it
	pod.Body = `"spec": {"serviceAccountName": "operator", "containers": [{"name": "c", "image": "none"}]}`
	o.pod = s.Create(pod, "operator", o.workload.Blocking())

	ctx, admin, meta := s.T.Context(), kubernetes.NewForConfigOrDie(world.Plane.Config), metav1.ObjectMeta{Name: "operator"}
	_, err := admin.RbacV1().Roles(s.Namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"pods", "secrets"}, Verbs: []string{"get"}},
		{APIGroups: []string{o.widget.Group}, Resources: []string{"widgets"}, Verbs: []string{"list", "patch"}},
	}}, metav1.CreateOptions{})
	require.NoError(s.T, err)
	_, err = admin.RbacV1().RoleBindings(s.Namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "operator"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "operator"}},
	}, metav1.CreateOptions{})
	require.NoError(s.T, err)
	token, err := admin.CoreV1().ServiceAccounts(s.Namespace).CreateToken(
		ctx, "operator", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(s.T, err)

	config := rest.AnonymousClientConfig(world.Plane.Config)
	config.BearerToken = token.Status.Token
	o.client = dynamic.NewForConfigOrDie(config)
	s.Await("the operator works", func() bool { return o.reconcile(ctx) == nil })
	return o
}

func (o *operator) reconcile(ctx context.Context) error {
	namespace := o.pod.GetNamespace()
	for _, needed := range []world.Object{o.pod, o.password} {
		found, err := o.client.Resource(needed.Of.GroupVersionResource).Namespace(namespace).Get(ctx, needed.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if found.GetDeletionTimestamp() != nil {
			return fmt.Errorf("%s is terminating", needed)
		}
	}
	widgets := o.client.Resource(o.widget.GroupVersionResource).Namespace(namespace)
	list, err := widgets.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, widget := range list.Items {
		if widget.GetDeletionTimestamp() == nil {
			continue
		}
		_, err := widgets.Patch(ctx, widget.GetName(), types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
		if err != nil {
			return err
		}
	}
	return nil
}

// The operator is slow in both tests: it gets its turn once the collector has done all that it will.
func TestANamespaceWithAnOperatorHangsWithoutTheOrder(t *testing.T) {
	s := newStage(t)
	s.startEverywhere()
	o := s.installOperator()
	database, namespace := s.Held(o.widget, "database", held), s.Itself()

	s.Delete(namespace, background)
	s.AwaitTerminating(database)
	s.AwaitGone(o.pod, o.account)
	require.Error(t, o.reconcile(t.Context()))
	s.assertWaiting(database, namespace)
	s.Release(database) // or its CRD would stay
}

func TestANamespaceWithAnOperatorEndsWithTheOrder(t *testing.T) {
	s := newStage(t)
	s.startEverywhere()
	o := s.installOperator()
	database, namespace := s.DependOn(s.Held(o.widget, "database", held), o.workload), s.Itself()

	s.Delete(namespace, background)
	s.AwaitTerminating(database)
	s.assertKept(o.workload, o.pod, o.account, o.password)
	assert.NoError(t, o.reconcile(t.Context()))
	s.AwaitGone(database, o.pod, o.account, namespace)
}
