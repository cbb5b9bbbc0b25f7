package check

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

func TestFindings(t *testing.T) {
	assert.Empty(t, Run(inventorytest.ConfigMaps("a", "b a")).Findings)
	for _, c := range []struct {
		objects    []string
		want       Type
		repairable bool
	}{
		{[]string{"b gone"}, Dangling, false},
		{[]string{"a", "b a@old"}, Restored, true},
		{[]string{"a", "b a a@old"}, Restored, false},
		{[]string{"a", "b other@a"}, WrongName, false},
		{[]string{"a b", "b a"}, Cycle, false},
	} {
		findings := Run(inventorytest.ConfigMaps(c.objects...)).Findings
		require.Len(t, findings, 1, c.objects)
		assert.Equal(t, c.want, findings[0].Type, c.objects)
		assert.Equal(t, c.repairable, findings[0].Repair != nil, c.objects)
	}
}
