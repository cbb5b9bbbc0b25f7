package ordered

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

func TestProtectionRefusesWhatStockWouldDelete(t *testing.T) {
	for tree, refused := range map[string]bool{
		"a protected":                           true,
		"a\n b\n  c protected":                  true,
		"a\n b protected\nz\n b":                false,
		"a\n b\nz protected":                    false,
		"a\n b finalizer=orphan\n  c protected": false,
	} {
		inv := inventorytest.Of(gctest.MustParse(tree).Objects("test"))
		preview, err := plan.NewPlanner(inv).InStages(t.Context(), []graph.Node{inventorytest.Named(inv, "a")})
		require.NoError(t, err)
		assert.Equal(t, refused, checkGuards(kubectl.Speller{}, inv, preview) != nil, tree)
	}
}
