package ordered

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/printable"
	"github.com/cascadegc/cascadegc/propagation"
)

// checkGuards also covers what the plan keeps for a guard's sake, since stock would delete that.
func checkGuards(speller kubectl.Speller, inv *inventory.Inventory, preview *plan.Plan) error {
	goes := map[types.UID]bool{}
	for _, item := range preview.Deleted {
		goes[item.UID] = true
	}
	for _, item := range slices.Concat(preview.Deleted, preview.Kept) {
		n, _ := inv.NodeOf(item.ID)
		if !goes[item.UID] && !losesAllSupport(inv, n, goes) {
			continue
		}
		if record, suspended := propagation.SuspensionOf(n, inv.Now); suspended {
			return printable.WithLines(fmt.Errorf("collection is suspended for %s. To go on, end that first", item.ID),
				"  "+holds.ResumeCommand(speller, inv, record))
		}
		if n.Marks().Protected && n.Phase() == graph.Live {
			const protected = "%s is protected by the annotation %s. To delete it, remove that first"
			return printable.WithLines(fmt.Errorf(protected, item.ID, annotations.Protect),
				"  "+speller.Kubectl(kubectl.On("annotate", item.ID, annotations.Protect+"-")...))
		}
	}
	return nil
}

// losesAllSupport reports whether an object's namespace or CRD goes, or every one of its owners.
func losesAllSupport(inv *inventory.Inventory, n graph.Node, goes map[types.UID]bool) bool {
	if slices.ContainsFunc(inv.Containers(n), func(c graph.Node) bool { return goes[c.UID()] }) {
		return true
	}
	owned := false
	for e := range n.Owners() {
		if owner, exists := e.Owner(); exists && !goes[owner.UID()] {
			return false
		}
		owned = true
	}
	return owned
}
