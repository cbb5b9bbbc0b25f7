package inventorytest

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// ConfigMaps is a cluster of ConfigMaps in the namespace shop. Each line is an object and then its owners,
// as in "b a". A name is also the UID, unless one follows it, as in "a@old". A leading "!" protects the object.
func ConfigMaps(lines ...string) *inventory.Inventory {
	kind := schema.GroupKind{Kind: "ConfigMap"}
	parse := func(word string) (string, types.UID) {
		name, uid, _ := strings.Cut(strings.TrimPrefix(word, "!"), "@")
		return name, types.UID(cmp.Or(uid, name))
	}
	var objects []graph.Object
	for _, line := range lines {
		words := strings.Fields(line)
		name, uid := parse(words[0])
		o := graph.Object{Identity: graph.Identity{Kind: kind, Namespace: "shop", Name: name, UID: uid}}
		o.Marks = &graph.Marks{Protected: line[0] == '!'}
		for _, word := range words[1:] {
			name, uid := parse(word)
			o.Owners = append(o.Owners, graph.Reference{Kind: kind, Name: name, UID: uid})
		}
		objects = append(objects, o)
	}
	return Of(slices.Values(objects))
}
