package site

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/gctest/crfake"
)

func TestOnTheFake(t *testing.T) {
	c := crfake.Build(t, fake.NewClientBuilder())
	testSecretGoesWithItsSite(t, c, c.Cluster)
}

func TestOnEnvtest(t *testing.T) {
	env := &envtest.Environment{UseExistingCluster: ptr.To(false)}
	cfg, err := env.Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, env.Stop()) })
	c, err := client.New(cfg, client.Options{})
	require.NoError(t, err)

	testSecretGoesWithItsSite(t, c, gctest.Start(t, cfg))
}

func testSecretGoesWithItsSite(t *testing.T, c client.Client, cluster *gctest.Cluster) {
	ctx, name := t.Context(), client.ObjectKey{Namespace: "default", Name: "blog"}
	site := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
	require.NoError(t, c.Create(ctx, site))
	_, err := Reconciler{c}.Reconcile(ctx, reconcile.Request{NamespacedName: name})
	require.NoError(t, err)
	require.NoError(t, c.Get(ctx, name, &corev1.Secret{}))

	require.NoError(t, c.Delete(ctx, site))
	cluster.Settle()
	require.True(t, apierrors.IsNotFound(c.Get(ctx, name, &corev1.Secret{})))
}
