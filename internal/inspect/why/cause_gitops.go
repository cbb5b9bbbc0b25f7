package why

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/gitops"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// pruningFixes turns the usual order round if Flux or Argo CD is down. Once it is back, it
// deletes all that its terminating objects deployed, while removing their finalizers deletes nothing.
func (x *explainer) pruningFixes(ctx context.Context, app *gitops.App, c uses.Controller, fixes []Fix, removal Fix) []Fix {
	removal.Risk = "What it deployed stays, and " + app.Tool + " no longer manages it."
	removal.skipsPruning = true
	pruners := x.prunersOf(ctx, app.Kind())
	if len(pruners) == 0 || c.State == uses.Running && !c.LacksRights {
		return append(fixes, removal)
	}
	for i := range fixes {
		if fix := &fixes[i]; fix.Stage == Cure {
			fix.Stage, fix.Action = LastResort, "Only if all that was deployed is to go: "+fix.Action
			fix.Risk = fmt.Sprintf("%s then deletes all that each terminating %s deployed, in every namespace and cluster.",
				app.Tool, app.Kind().Kind)
			fix.ends, fix.prunes = nil, app.Kind()
		}
	}
	removal.Stage = Cure
	removal.Action = fmt.Sprintf("To keep what it deployed, remove the finalizer from each terminating %s before %s runs again.",
		app.Kind().Kind, app.Tool)
	return append(fixes, removal)
}

// prunersOf lists the terminating objects of a kind with which their tool would delete others.
func (x *explainer) prunersOf(ctx context.Context, kind schema.GroupKind) []graph.Node {
	if found, known := x.pruners[kind]; known {
		return found
	}
	var found []graph.Node
	for n := range x.inv.Graph.Nodes() {
		if n.Kind() == kind && n.Phase() != graph.Live && x.gitops.App(ctx, n).Prunes {
			found = append(found, n)
		}
	}
	x.pruners[kind] = found
	return found
}

// prunedAndStuck lists what a tool has deleted with the object, and waits for.
func (x *explainer) prunedAndStuck(ctx context.Context, n graph.Node, finalizer string) (stuck []graph.Node) {
	app := x.gitops.App(ctx, n)
	if app == nil || !app.Waits || app.Finalizer != finalizer {
		return nil
	}
	for _, m := range app.Members {
		if m.Spared == "" && m.Phase() != graph.Live {
			stuck = append(stuck, m.Node)
		}
	}
	return stuck
}
