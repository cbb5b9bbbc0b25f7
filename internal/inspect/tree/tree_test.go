package tree

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

func TestLayouts(t *testing.T) {
	inv := inventorytest.ConfigMaps("a", "b a", "c a b", "x y", "y x")
	named := func(name string) []graph.Node { return []graph.Node{inventorytest.Named(inv, name)} }
	// A row is its depth and its name, with a star if it is a repeat.
	for want, forest := range map[string]*Tree{
		"0a 1b 2c 1c*":           Down(inv, named("a")),
		"0c 1a 1b 2a*":           Up(inv, named("c")),
		"0a 1b 2c 1c* 0x 1y 2x*": Over(inv, inv.Objects()),
		"0b 1c":                  Over(inv, slices.Values(append(named("c"), named("b")...))),
	} {
		var rows []string
		for _, row := range forest.Rows {
			rows = append(rows, fmt.Sprintf("%d%s%s", row.Depth, row.Name, map[bool]string{true: "*"}[row.Repeat]))
			assert.Equal(t, row.Name == "c", row.Shared, row.Name)
			assert.Equal(t, row.Name == "x" || row.Name == "y", row.Cycle, row.Name)
		}
		assert.Equal(t, want, strings.Join(rows, " "))
	}
}
