package gctest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/objectmeta"
)

func secretsOf(t *testing.T, f *gctest.Fake) (names []string) {
	list, err := f.Clientset.CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, secret := range list.Items {
		names = append(names, secret.Name)
	}
	return names
}

func secretBelow(namespace, name string, owners ...string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	for _, owner := range owners {
		secret.OwnerReferences = append(secret.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: owner})
	}
	return secret
}

func TestTheFakeCountsAnnotatedOwnersOnceTheyAreEnabled(t *testing.T) {
	for _, c := range []struct {
		enabled bool
		policy  metav1.DeletionPropagation
		left    []string
	}{
		{false, metav1.DeletePropagationBackground, []string{"copy", "child"}},
		{true, metav1.DeletePropagationBackground, nil},
		{true, metav1.DeletePropagationForeground, nil},
		{true, metav1.DeletePropagationOrphan, []string{"copy", "child"}},
	} {
		source, copied, child := secretBelow("shop", "source"), secretBelow("team", "copy"), secretBelow("team", "child", "copy")
		source.UID = "source"
		require.NoError(t, objectmeta.SetOwnerReference(source, copied, scheme.Scheme))
		child.Annotations = copied.Annotations // as a controller copies them
		f := gctest.NewFake(t, nil, source, copied, child)
		f.Enable(graph.Features{CrossNamespaceOwners: c.enabled})

		secrets := f.Clientset.CoreV1().Secrets
		require.NoError(t, secrets("shop").Delete(t.Context(), "source", metav1.DeleteOptions{PropagationPolicy: &c.policy}))
		assert.ElementsMatch(t, c.left, secretsOf(t, f), "%+v", c)
		if c.policy == metav1.DeletePropagationOrphan {
			freed, err := secrets("team").Get(t.Context(), "copy", metav1.GetOptions{})
			require.NoError(t, err)
			assert.Empty(t, freed.Annotations)
		}
	}
}

func TestTheFakeKeepsWhatIsNeededUntilItsUserIsGone(t *testing.T) {
	for _, key := range []string{objectmeta.DependsOnAnnotation, "config.kubernetes.io/depends-on"} {
		user := secretBelow("shop", "user", "top")
		user.Finalizers, user.Annotations = []string{"example.com/backup"}, map[string]string{key: "/namespaces/shop/Secret/login"}
		f := gctest.NewFake(t, nil, secretBelow("shop", "top"), secretBelow("shop", "login", "top"), user)
		f.Enable(graph.Features{ConfigDependsOn: true})

		secrets := f.Clientset.CoreV1().Secrets("shop")
		require.NoError(t, secrets.Delete(t.Context(), "top", metav1.DeleteOptions{}))
		require.ElementsMatch(t, []string{"login", "user"}, secretsOf(t, f), key)
		user, err := secrets.Get(t.Context(), "user", metav1.GetOptions{})
		require.NoError(t, err)
		user.Finalizers = nil
		_, err = secrets.Update(t.Context(), user, metav1.UpdateOptions{})
		require.NoError(t, err)
		assert.Empty(t, secretsOf(t, f), key)
	}
}
