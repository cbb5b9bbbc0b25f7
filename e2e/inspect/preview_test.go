package inspect

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/preview"
)

func TestTheLibraryPreviewsAsTheCommandDoes(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	owner := w.Create(world.Secret, "owner")
	w.Create(world.ConfigMap, "dependent", owner.Ref())
	deletion := func(kind, namespace, name string) (*preview.Plan, error) {
		targets := []graph.Identity{{Kind: schema.GroupKind{Kind: kind}, Namespace: namespace, Name: name}}
		return preview.Deletion(t.Context(), preview.FromCluster(world.Plane.Config), preview.Request{Targets: targets})
	}

	got, err := deletion("Secret", w.Namespace, "owner")
	require.NoError(t, err)
	assert.Equal(t, []string{"owner", "dependent"}, names(got.Deleted))
	assert.Equal(t, ask[preview.Plan](w, 0, "plan", target(owner)).Deleted, got.Deleted)

	got, err = deletion("Namespace", "", w.Namespace)
	require.NoError(t, err)
	assert.Subset(t, names(got.Deleted), []string{"owner", "dependent", w.Namespace})

	_, err = deletion("Secret", w.Namespace+"-mistyped", "owner")
	assert.True(t, apierrors.IsNotFound(err), err)
}
