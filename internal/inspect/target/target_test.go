package target

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

func find(args, namespace string, needs Needs) (*View, error) {
	choice, err := Parse(strings.Fields(args), nil)
	if err != nil {
		return nil, err
	}
	return choice.InDump(inventorytest.ConfigMaps("a", "b a", "left gone"), namespace, needs)
}

func TestEachObjectIsFoundOnce(t *testing.T) {
	for args, want := range map[string]string{"": "", "configmap": "a b left", "configmap b a b": "b a", "uid/a configmap/a": "a"} {
		v, err := find(args, "shop", Needs{})
		require.NoError(t, err)
		var names []string
		for _, n := range v.Objects {
			names = append(names, n.Identity().Name)
		}
		assert.ElementsMatch(t, strings.Fields(want), names, args)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	failure := func(_ *View, err error) error { return err }
	refusal := func(_ Choice, err error) error { return err }
	for want, err := range map[string]error{
		"configmap/gone was not found": failure(find("configmap/gone", "shop", Needs{})),
		`nothing of namespace "shoe"`:  failure(find("", "shoe", Needs{})),
		"either names or -l":           refusal(Parse([]string{"pod/a"}, ptr.To("app=web"))),
		"the selector is empty":        refusal(Parse([]string{"pods"}, ptr.To(""))),
		"name the objects":             Choice{Targets: []inventory.Target{{Type: "pods"}}}.RequireNames(),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyATargetThatIsGoneHasLooseEnds(t *testing.T) {
	for args, want := range map[string]int{"configmap/a": 0, "configmap/gone": 1, "uid/gone": 1, "uid/other": 0} {
		v, err := find(args, "shop", Needs{IgnoreNotFound: true})
		require.NoError(t, err)
		ends, _, err := v.LooseEnds()
		require.NoError(t, err)
		assert.Len(t, Doomed(v.Inventory, ends), want, args)
	}
}
