package gctest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
)

var generators = map[string]func(n int, seed uint64) *gctest.Tree{
	"chain":       func(n int, _ uint64) *gctest.Tree { return gctest.Chain(n) },
	"fan":         func(n int, _ uint64) *gctest.Tree { return gctest.Fan(n) },
	"balanced":    func(n int, _ uint64) *gctest.Tree { return gctest.Balanced(n, 3) },
	"deployments": gctest.Deployments,
	"shared":      gctest.Shared,
	"cycles":      gctest.Cycles,
	"random":      gctest.Random,
}

// content is a tree without the order of its objects and references.
func content(tree *gctest.Tree) (lines []string) {
	for o := range tree.Objects("test") {
		lines = append(lines, fmt.Sprint(o.Identity, o.Finalizers, o.Marks))
		for _, ref := range o.Owners {
			lines = append(lines, fmt.Sprint(o.Identity, ref))
		}
	}
	slices.Sort(lines)
	return lines
}

func graphOf(tree *gctest.Tree) (g *graph.Graph, first graph.Node) {
	g = graph.New()
	objects := slices.Collect(tree.Objects("test"))
	for _, o := range objects {
		g.Put(o)
	}
	first, _ = g.Node(objects[0].UID)
	return g, first
}

func TestGeneratorsGiveTheSizeAskedForAndPrintWhatParses(t *testing.T) {
	for name, generate := range generators {
		for _, n := range []int{0, 1, 2, 7, 300} {
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				tree := generate(n, 1)
				require.Equal(t, n, tree.Len())
				assert.Equal(t, tree, generate(n, 1))
				parsed, err := gctest.Parse(tree.String())
				require.NoError(t, err)
				assert.Equal(t, content(tree), content(parsed))
			})
		}
	}
}

func TestSeedsMatter(t *testing.T) {
	for _, name := range []string{"deployments", "shared", "cycles", "random"} {
		assert.NotEqual(t, generators[name](50, 1), generators[name](50, 2), name)
	}
}

func TestShapes(t *testing.T) {
	assert.Equal(t, "n0\n  n1\n    n2\n", gctest.Chain(3).String())
	assert.Equal(t, "n0\n  n1\n  n2\n", gctest.Fan(3).String())
	assert.Equal(t, "n0\n  n1\n    n3\n    n4\n  n2\n", gctest.Balanced(5, 2).String())

	for name, cyclic := range map[string]bool{"shared": false, "cycles": true} {
		g, first := graphOf(generators[name](200, 1))
		assert.Len(t, slices.Collect(first.Descendants()), 199, name)
		assert.Equal(t, cyclic, len(g.Cycles()) > 0, name)
	}
}

func TestTheTextOfAChainGrowsWithItsLength(t *testing.T) {
	assert.Less(t, len(gctest.Chain(20_000).String()), 20_000*50)
}

func TestGeneratorsRefuseImpossibleSizes(t *testing.T) {
	assert.PanicsWithValue(t, "gctest: a tree cannot have -1 objects", func() { gctest.Fan(-1) })
	assert.PanicsWithValue(t, "gctest: a tree cannot have a width of 0", func() { gctest.Balanced(5, 0) })
}

func TestParse(t *testing.T) {
	tree := gctest.MustParse(`
		Deployment/web  # a comment
			Pod/a finalizer=example.com/hold protected
			settings nonblocking

		ClusterRole/admin
		  settings
		    admin
	`)
	assert.Equal(t, []string{"web", "a", "settings", "admin"}, tree.Names())
	var got []string
	for o := range tree.Objects("shop") {
		line := o.String()
		for _, ref := range o.Owners {
			line += fmt.Sprintf(" <%s %t", ref.Name, ref.Blocking)
		}
		got = append(got, strings.Join(append([]string{line}, o.Finalizers...), " "))
		assert.Equal(t, o.Name == "a", o.Marks != nil && o.Marks.Protected)
	}
	assert.Equal(t, []string{
		"Deployment.apps shop/web",
		"Pod shop/a <web true example.com/hold",
		"ConfigMap shop/settings <web false <shop-admin true",
		"ClusterRole.rbac.authorization.k8s.io shop-admin <settings true",
	}, got)
}

func TestParseNamesTheLineAndTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"Widget/a":        "line 1 (Widget/a): the kind is none of ConfigMap, Secret, Pod",
		"a\n  B":          "line 2 (B): bad name",
		"Pod/":            "bad name",
		"a\n  Pod/a":      "the name belongs to a ConfigMap",
		"a\n  b\n  b":     "line 3 (b): it has this owner already",
		"a\n    b\n  c":   "line 3 (c): its indentation matches no line above it",
		"a\n\tb\n  c":     "its indentation matches no line above it",
		"a nonblocking":   "it has no owner here",
		"a blocking":      `"blocking" is none of nonblocking, protected and finalizer=NAME`,
		"a\nb finalizer=": `"finalizer=" is none of`,
	} {
		_, err := gctest.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
	assert.Panics(t, func() { gctest.MustParse("Widget/a") })
}
