package operations

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// The server lets nobody annotate a Role that grants more than they have.
func TestAStopOfARoleNeedsNoAcknowledgement(t *testing.T) {
	role := world.Kind{
		GroupVersionResource: rbacv1.SchemeGroupVersion.WithResource("roles"), Kind: "Role",
		Body: `"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}]`,
	}
	in := install(t, ".")
	cancel := func(name, kubeconfig string) (stderr string) {
		root := in.Create(role, name)
		pod := in.Create(world.BoundPod, name, in.Create(world.Secret, name, root.Blocking()).Blocking())
		_, stderr, code := world.RunGC(t, kubeconfig, "cancel", "role/"+name, "-n", in.Namespace)
		require.Zero(t, code, stderr)
		assert.Equal(t, ptr.To(int64(1)), in.Get(pod).GetDeletionGracePeriodSeconds(), name)
		assert.NotContains(t, stderr, "no collector has acknowledged", name)
		return stderr
	}

	assert.Contains(t, cancel("alone", world.Plane.Kubeconfig), "Gave the grace period")
	_, err := kubernetes.NewForConfigOrDie(in.account).RbacV1().Roles(in.Namespace).
		Patch(t.Context(), "alone", types.MergePatchType, []byte(`{"metadata": {"annotations": {"a": "b"}}}`), metav1.PatchOptions{})
	require.True(t, apierrors.IsForbidden(err), "the account could annotate the Role: %v", err)
	assert.Contains(t, cancel("unrecorded", world.WriteKubeconfig(t, in.account)), "could not be recorded")

	in.start().awaitLead()
	cancel("collected", world.Plane.Kubeconfig)
}
