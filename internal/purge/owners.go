package purge

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
)

// OwnedByProtected is the reason to keep what a protected object owns.
func OwnedByProtected(owner graph.Identity) string {
	return fmt.Sprintf("it belongs to %s, which is protected", owner)
}

// keptByOwners says, from one reading alone, which objects stay because an owner
// above them is protected or may be. A lagging watch cannot hide that.
func keptByOwners(contents informers.Contents) map[types.UID]string {
	all := slices.Concat(contents.Objects, contents.Ignored)
	reasons := map[types.UID]string{} // by owner
	listed := make(map[types.UID]bool, len(all))
	for _, o := range all {
		listed[o.UID] = true
		if o.Marks != nil && o.Marks.Protected && o.Phase() == graph.Live {
			reasons[o.UID] = OwnedByProtected(o.Identity)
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
	kept := map[types.UID]string{}
	for ; len(next) > 0; next = next[1:] {
		for _, uid := range dependents[next[0]] {
			kept[uid] = reasons[next[0]]
			if reasons[uid] == "" {
				reasons[uid], next = kept[uid], append(next, uid)
			}
		}
	}
	return kept
}
