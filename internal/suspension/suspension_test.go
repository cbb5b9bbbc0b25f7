package suspension

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/fake"

	"github.com/cascadegc/cascadegc/internal/marks"
)

var web = Scope{"shop", schema.GroupKind{Group: "apps", Kind: "Deployment"}, "web"}

func newRecords() Records {
	return Records{fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(),
		map[schema.GroupVersionResource]string{{Group: marks.RecordKind.Group, Version: "v1", Resource: "leases"}: "LeaseList"})}
}

func TestSuspendingAgainStillHoldsWhatWasHeld(t *testing.T) {
	records := newRecords()
	for _, terms := range []marks.Suspension{{Roots: []types.UID{"old", "both"}, Reason: "first"}, {Roots: []types.UID{"new", "both"}, Reason: "second"}} {
		_, err := records.Suspend(t.Context(), web, terms)
		require.NoError(t, err)
	}
	active, err := records.Active(t.Context(), "shop")
	require.NoError(t, err)
	require.Len(t, active, 1)
	assert.Equal(t, []types.UID{"new", "both", "old"}, active[0].Roots)
	assert.Equal(t, "second", active[0].Reason)
}

func TestTheRecordOfAHugeTreeFitsAnAnnotation(t *testing.T) {
	records, terms := newRecords(), marks.Suspension{}
	for range 2 * MostRoots {
		terms.Roots = append(terms.Roots, types.UID(uuid.NewString()))
	}
	record, err := records.Suspend(t.Context(), web, terms)
	require.NoError(t, err)
	lease, err := records.leases("shop").Get(t.Context(), record.Lease.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.NoError(t, validation.ValidateAnnotationsSize(lease.GetAnnotations()))
	assert.Equal(t, terms.Roots[:MostRoots], read(lease).Roots)
}

func TestSuspendingKubeSystemIsNotSuspendingAll(t *testing.T) {
	records := newRecords()
	record, err := records.Suspend(t.Context(), Scope{Namespace: marks.ClusterRecords}, marks.Suspension{})
	require.NoError(t, err)
	lease, err := records.leases(marks.ClusterRecords).Get(t.Context(), record.Lease.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, marks.ClusterRecords, marks.Read(marks.RecordKind, lease).Suspension.Namespace)

	found, err := records.Resume(t.Context(), Scope{})
	require.NoError(t, err)
	assert.False(t, found)
}
