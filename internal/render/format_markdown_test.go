package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

func TestMarkdownKeepsTextAsText(t *testing.T) {
	const name = "a|b`c\n<img>[d](e)*f*"
	preview := plan.Empty()
	preview.Targets = []inventory.ID{{Kind: "ClusterRole", Name: name}}
	preview.Deleted = []plan.Item{{ID: preview.Targets[0], Step: 1, Reason: "ask @team about #1 and " + name}}
	var out strings.Builder
	require.NoError(t, Markdown{Out: &out}.Plans(preview))

	for _, markup := range []string{"a|b", "b`c", "<img", "[d]", "*f*", " @team", " #1"} {
		assert.NotContains(t, out.String(), markup)
	}
	assert.Contains(t, out.String(), "ask `@team` about")
}

func TestMarkdownCutsLongTablesUnlessExpanded(t *testing.T) {
	preview := plan.Empty()
	for i := range mostRows + 7 {
		preview.Deleted = append(preview.Deleted, plan.Item{ID: inventory.ID{Kind: "Node", Name: fmt.Sprint("n", i)}})
	}
	var cut, whole strings.Builder
	require.NoError(t, Markdown{Out: &cut}.Plans(preview))
	require.NoError(t, Markdown{Out: &whole, Expand: true}.Plans(preview))
	assert.Equal(t, mostRows, strings.Count(cut.String(), "`Node "))
	assert.Contains(t, cut.String(), "and 7 more")
	assert.Equal(t, mostRows+7, strings.Count(whole.String(), "`Node "))
}
