package namespaces

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
)

// keptObjects says why each object stays that does. It follows the references in
// the reading itself, so a lagging watch cannot hide what a kept object owns.
func keptObjects(contents informers.Contents, keep func(graph.Object) string) map[types.UID]string {
	all := slices.Concat(contents.Objects, contents.Ignored)
	kept := map[types.UID]string{}
	reasons := map[types.UID]string{} // for the dependents, by owner
	listed := make(map[types.UID]bool, len(all))
	for _, o := range all {
		listed[o.UID] = true
		if reason := keep(o); reason != "" {
			kept[o.UID], reasons[o.UID] = reason, fmt.Sprintf("it belongs to %s, which is kept", o.Identity)
		}
	}
	unreadGroups := map[string]bool{}
	for _, b := range slices.Concat(contents.Undiscovered, contents.Unlisted) {
		unreadGroups[schema.ParseGroupResource(b.Resource).Group] = true
	}
	if len(reasons)+len(unreadGroups) == 0 {
		return nil
	}

	dependents := map[types.UID][]types.UID{}
	var next []types.UID
	for _, o := range all {
		for _, ref := range o.Owners {
			if !listed[ref.UID] && unreadGroups[ref.Kind.Group] {
				reasons[ref.UID] = fmt.Sprintf("it belongs to %s %s, which cannot be read and may be protected", ref.Kind, ref.Name)
			}
			if reasons[ref.UID] != "" && dependents[ref.UID] == nil {
				next = append(next, ref.UID)
			}
			dependents[ref.UID] = append(dependents[ref.UID], o.UID)
		}
	}
	slices.Sort(next) // so that a reason changes only when the facts do
	for ; len(next) > 0; next = next[1:] {
		reason := reasons[next[0]]
		for _, uid := range dependents[next[0]] {
			if kept[uid] == "" {
				kept[uid], reasons[uid] = reason, reason
				next = append(next, uid)
			}
		}
	}
	return kept
}
