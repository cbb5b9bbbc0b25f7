package why

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

func TestCauses(t *testing.T) {
	for _, c := range []struct {
		objects []string
		want    CauseType
		fix     string
		stuck   bool
	}{
		{[]string{"it"}, NotDeleted, "kubectl delete configmap/it -n shop", false},
		{[]string{"top", "middle top", "it middle"}, LivingOwner, "kubectl delete configmap/top -n shop", false},
		{[]string{"it gone"}, NoCollector, "kubectl get events", true},
		{[]string{"top", "it top@old"}, NoCollector, "gc repair --yes -n shop", true},
		{[]string{"!it gone"}, Protected, "kubectl annotate configmap/it", true},
	} {
		inv := inventorytest.ConfigMaps(c.objects...)
		causes := Explain(t.Context(), inv, []graph.Node{inventorytest.Named(inv, "it")}, Options{}).Causes
		require.Len(t, causes, 1, c.objects)
		assert.Equal(t, c.want, causes[0].Type, c.objects)
		assert.Contains(t, causes[0].Objects[0].Fix, c.fix)
		assert.Equal(t, c.stuck, len(Stuck(t.Context(), inv, Options{}).Causes) > 0, c.objects)
	}
}
