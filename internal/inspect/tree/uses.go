package tree

import (
	"cmp"
	"context"
	"slices"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// AddUses fills Uses, in the order of what is used. It leaves out what every
// Pod uses, unless that is the only root. The inventory of a dump needs its details.
func (t *Tree) AddUses(ctx context.Context, inv *inventory.Inventory) {
	ids := make([]inventory.ID, len(t.Objects))
	for i, o := range t.Objects {
		ids[i] = o.ID
	}
	askedAbout := func(id inventory.ID) bool { return len(t.Roots) == 1 && t.Roots[0] == id.UID }
	t.Uses = slices.DeleteFunc(uses.New(inv).Around(ctx, ids), func(use uses.Use) bool {
		return use.Routine() && !askedAbout(use.Used)
	})
	slices.SortStableFunc(t.Uses, func(a, b uses.Use) int { return cmp.Or(a.Used.Compare(b.Used), a.User.Compare(b.User)) })
	t.UsesPartial = inv.DetailGaps()
}
