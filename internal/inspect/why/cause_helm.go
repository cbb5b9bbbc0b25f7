package why

import (
	"context"
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
)

// ExplainView says why the objects still exist. For those of a release that nobody
// has deleted, the cure is Helm's.
func ExplainView(ctx context.Context, v *target.View, objects []graph.Node, speller kubectl.Speller) *Report {
	for _, r := range v.Releases {
		objects = slices.Concat(objects, target.Doomed(v.Inventory, r.LooseEnds))
	}
	report := Explain(ctx, v.Inventory, objects, OptionsFor(v, speller))
	for _, r := range v.Releases {
		ofRelease := map[inventory.ID]bool{}
		for _, n := range r.Deleted {
			ofRelease[inventory.IDOf(n)] = true
		}
		installed := &Cause{
			Type: NotDeleted, Summary: fmt.Sprintf("Nobody has uninstalled the release %s/%s", r.Namespace, r.Name),
			Advice: "See what would go with it: " + speller.GC("plan", "helm/"+r.Name, "-n", r.Namespace),
			Risk:   "All that its objects own is deleted too.",
		}
		report.Causes = slices.DeleteFunc(report.Causes, func(c *Cause) bool {
			replaced := c.Type == NotDeleted && ofRelease[c.Objects[0].ID]
			if replaced {
				installed.Objects = append(installed.Objects, Held{ID: c.Objects[0].ID, Fix: speller.Uninstall(r.Name, r.Namespace)})
			}
			return replaced
		})
		if len(installed.Objects) > 0 {
			report.Causes = append(report.Causes, installed)
		}
	}
	return report
}
