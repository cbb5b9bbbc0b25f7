package render

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
)

func treeText(t *testing.T, text Text, inv *inventory.Inventory) string {
	t.Helper()
	var out strings.Builder
	text.Out = &out
	require.NoError(t, text.Tree(tree.Over(inv, inv.Objects())))
	return out.String()
}

func TestNoNameSteersATerminal(t *testing.T) {
	inv := hostile([]string{"\x1b]0;title\a", "\u009b2J\r", "two\nlines", "\u202egnp", "\xff\x7f"})
	all := slices.Collect(inv.Objects())
	preview, err := plan.Make(t.Context(), inv, all[:1], plan.Foreground)
	require.NoError(t, err)

	var out strings.Builder
	text, forest := Text{Out: &out}, tree.Over(inv, inv.Objects())
	require.NoError(t, text.Tree(forest))
	require.NoError(t, text.Plan(preview))
	require.NoError(t, text.Comparison([]*plan.Plan{preview}))
	require.NoError(t, text.Why(why.Explain(t.Context(), inv, all, why.Options{})))
	require.NoError(t, DOT(&out, forest, preview))
	require.NoError(t, Mermaid(&out, forest, preview))
	require.NoError(t, JSON(&out, preview))
	assert.False(t, strings.ContainsAny(out.String(), "\x1b\a\u009b\r\u202e\x7f"), "%q", out.String())
	assert.NotContains(t, out.String(), "two\nlines")
	assert.Contains(t, out.String(), `\x1b]0;title\a`)
}

func TestNoNameEndsALabel(t *testing.T) {
	inv := hostile([]string{`a"];x[label="\`, "<b>`%%{init}"})
	forest := tree.Down(inv, []graph.Node{inventorytest.Named(inv, `a"];x[label="\`)})
	var dot, mermaid strings.Builder
	require.NoError(t, DOT(&dot, forest, nil))
	require.NoError(t, Mermaid(&mermaid, forest, nil))
	assert.Contains(t, dot.String(), `n0 [label="a\"];x[label=\"\\\n`)
	assert.Contains(t, mermaid.String(), `n0["a#34;#93;#59;x#91;label#61;#34;#92;<br>`)
	assert.Contains(t, mermaid.String(), `n1["#60;b#62;#96;#37;#37;#123;init#125;<br>`)
}

func TestFoldingKeepsWhatStandsOut(t *testing.T) {
	text := "top\n"
	for _, name := range strings.Split("abcdefghijkl", "") {
		text += " Job/" + name + " nonblocking\n  Pod/" + name + "-pod nonblocking\n"
	}
	inv := inventorytest.Of(gctest.MustParse(text + " Job/z nonblocking\n  Pod/z-pod nonblocking protected").Objects("shop"))
	assert.Equal(t, `ConfigMap/top
├─ Job/a
│  └─ Pod/a-pod
├─ Job/b
│  └─ Pod/b-pod
├─ Job/c
│  └─ Pod/c-pod
├─ … and 9 more like Job/d
└─ Job/z
   └─ Pod/z-pod             protected
`, treeText(t, Text{}, inv))
	assert.Equal(t, 27, strings.Count(treeText(t, Text{Expand: true}, inv), "\n"))
}

func TestColourDoesNotMoveTheColumns(t *testing.T) {
	inv := inventorytest.Of(gctest.MustParse("a protected\n longer-name").Objects("shop"))
	coloured := treeText(t, Text{Colour: true}, inv)
	assert.Contains(t, coloured, "\x1b[32mprotected\x1b[0m")
	assert.Equal(t, treeText(t, Text{}, inv), strings.NewReplacer("\x1b[0m", "", "\x1b[2m", "", "\x1b[32m", "").Replace(coloured))
}

func TestADeepChainIsNotIndentedWithoutEnd(t *testing.T) {
	lines := strings.Split(treeText(t, Text{}, inventorytest.Of(gctest.Chain(2000).Objects("shop"))), "\n")
	assert.Equal(t, strings.Repeat("   ", deepest-1)+"└─ [1999] ConfigMap/n1999  blocking", lines[1999])
}
