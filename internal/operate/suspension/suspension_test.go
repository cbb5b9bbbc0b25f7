package suspension

import (
	"fmt"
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
	clienttesting "k8s.io/client-go/testing"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
)

var web = holds.Scope{Namespace: "shop", Kind: schema.GroupKind{Group: "apps", Kind: "Deployment"}, Name: "web"}

func newRecords() Records {
	client := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{leases: "LeaseList"})
	client.PrependReactor("create", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
		action.(clienttesting.CreateAction).GetObject().(metav1.Object).SetResourceVersion("1")
		return false, nil, nil
	})
	return Records{client}
}

func TestSuspendingAgainStillHoldsWhatWasHeld(t *testing.T) {
	records := newRecords()
	for _, terms := range []annotations.Suspension{{Roots: []types.UID{"old", "both"}, Reason: "first"}, {Roots: []types.UID{"new", "both"}, Reason: "second"}} {
		_, err := records.Suspend(t.Context(), web, terms)
		require.NoError(t, err)
	}
	active, err := records.Active(t.Context(), "shop")
	require.NoError(t, err)
	require.Len(t, active, 1)
	assert.Equal(t, []types.UID{"new", "both", "old"}, active[0].Roots)
	assert.Equal(t, "second", active[0].Reason)
	assert.ElementsMatch(t, web.Leases(), active[0].Leases)
}

func TestTheRecordOfAHugeTreeFitsAnAnnotation(t *testing.T) {
	records, terms := newRecords(), annotations.Suspension{}
	for range 2 * MostRoots {
		terms.Roots = append(terms.Roots, types.UID(uuid.NewString()))
	}
	record, err := records.Suspend(t.Context(), web, terms)
	require.NoError(t, err)
	lease, err := records.leases("shop").Get(t.Context(), record.Leases[0].Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.NoError(t, validation.ValidateAnnotationsSize(lease.GetAnnotations()))
	assert.Equal(t, terms.Roots[:MostRoots], read(lease).Roots)
}

func TestSuspendingKubeSystemIsNotSuspendingAll(t *testing.T) {
	records := newRecords()
	record, err := records.Suspend(t.Context(), holds.Scope{Namespace: annotations.ClusterRecords}, annotations.Suspension{})
	require.NoError(t, err)
	lease, err := records.leases(annotations.ClusterRecords).Get(t.Context(), record.Leases[0].Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, annotations.ClusterRecords, annotations.Read(annotations.RecordKind, lease).Suspension.Namespace)

	ending, err := records.Find(t.Context(), []holds.Scope{{}}, nil)
	require.NoError(t, err)
	assert.True(t, ending.Empty())
}

func TestAnEarlierConfirmationDoesNotCount(t *testing.T) {
	records := newRecords()
	acknowledge := func(receipt Receipt) {
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, annotations.Acknowledged, receipt.ID)
		_, err := records.leases("shop").Patch(t.Context(), receipt.Leases[0].Name, types.MergePatchType, patch, metav1.PatchOptions{})
		require.NoError(t, err)
	}
	first, err := records.Suspend(t.Context(), web, annotations.Suspension{})
	require.NoError(t, err)
	second, err := records.Suspend(t.Context(), web, annotations.Suspension{})
	require.NoError(t, err)

	acknowledge(first)
	assert.False(t, records.confirmed(t.Context(), second))
	acknowledge(second)
	assert.Empty(t, records.AwaitConfirmation(t.Context(), []Receipt{second}))
}
