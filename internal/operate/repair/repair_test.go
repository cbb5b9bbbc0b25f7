package repair

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

type fakeServer struct {
	metadata.ResourceInterface
	owner             graph.Object
	readErr, patchErr error
	patches           int
}

func (s *fakeServer) Current(context.Context, inventory.ID) (graph.Object, error) {
	return s.owner, s.readErr
}

func (s *fakeServer) ClientFor(inventory.ID) (metadata.ResourceInterface, error) { return s, nil }

func (s *fakeServer) Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*metav1.PartialObjectMetadata, error) {
	s.patches++
	return nil, s.patchErr
}

func TestAnObjectIsLinkedOnlyToAnOwnerThatStays(t *testing.T) {
	for _, c := range []struct {
		server  fakeServer
		patches int
		failure string
	}{
		{fakeServer{}, 1, ""},
		{fakeServer{owner: graph.Object{Deadline: time.Now()}}, 0, "its owner is being deleted"},
		{fakeServer{readErr: errors.New("gone")}, 0, "read its owner again: gone"},
		{fakeServer{patchErr: errors.New("denied")}, 1, "denied"},
	} {
		inv := inventorytest.ConfigMaps("a", "restored a@old", "dangling gone")
		repairs := Propose(inv, check.Run(inv))
		repairs.Apply(t.Context(), &c.server)
		require.Len(t, repairs.Repairs, 1)
		assert.Len(t, repairs.Remaining, 1)
		assert.Equal(t, c.patches, c.server.patches, c.failure)
		assert.Equal(t, c.failure, repairs.Repairs[0].Error)
		assert.Equal(t, c.failure == "", repairs.Repairs[0].Done)
	}
}
