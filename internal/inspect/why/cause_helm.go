package why

import (
	"context"
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/helm"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
)

type release struct {
	*target.Release
	stoppedAtHook bool
}

// ExplainView says why the objects still exist. For those of a release, the cure is Helm's.
func ExplainView(ctx context.Context, v *target.View, objects []graph.Node, speller kubectl.Speller) *Report {
	x := newExplainer(v.Inventory, OptionsFor(v, speller))
	for _, r := range v.Releases {
		objects = slices.Concat(objects, target.Doomed(v.Inventory, r.LooseEnds))
		hook, stopped := x.pendingHook(r)
		if stopped {
			x.stoppedAtHook(ctx, r, hook)
		}
		for _, n := range r.Deleted {
			x.releaseOf[n] = release{r, stopped}
		}
	}
	x.explain(ctx, objects)
	return x.finish(ctx)
}

// pendingHook finds the hook that an uninstall began and did not see succeed. Helm records a hook when it starts it.
func (x *explainer) pendingHook(r *target.Release) (helm.Hook, bool) {
	for _, hook := range slices.Backward(r.UninstallHooks(x.inv.Catalog)) {
		if r.Uninstalling && (hook.Phase == "Running" || hook.Phase == "Failed") {
			return hook, true
		}
	}
	return helm.Hook{}, false
}

// hookStatuses is only for a cluster, since a dump has no releases.
var hookStatuses = inventory.NewDetail[statusDetail](inventory.DetailSpec{Name: "hook-status", Only: never})

func (x *explainer) stoppedAtHook(ctx context.Context, r *target.Release, hook helm.Hook) {
	id := inventory.IDFrom(hook.Identity)
	o, presence := hookStatuses.Get(ctx, x.inv, id)
	s := o.Value.parse()
	cause := Cause{Type: FailedUninstall, Rights: x.lackedRights(id.Namespace, id.GroupKind())}
	state := "has not succeeded"
	var fixes []Fix
	switch presence {
	case inventory.Missing:
		state = "did not succeed, and is gone"
	case inventory.Present:
		id = o.ID
		fixes = append(fixes, look("See what the hook did.", x.describe(id)))
		if hook.Awaited {
			fixes[0].Commands = append(fixes[0].Commands, x.logs(id))
		}
		if s.failed() {
			state = "has failed"
		} else {
			cause.Advice = "If helm uninstall is still running, wait for it."
		}
		fixes = append(fixes, cure("When you have mended what stops the hook, delete it, so that Helm can make it anew.",
			"Its logs go with it.", x.Speller.Kubectl(kubectl.On("delete", id)...)))
	default:
	}
	cause.Summary = fmt.Sprintf("The uninstall of the release %s/%s is stuck on its %s hook %s, which %s",
		r.Namespace, r.Name, hook.Event, id.Short(), state)
	fixes = append(fixes,
		cure("Uninstall again.", "The hooks run again. "+releaseGoes, x.Speller.Uninstall(r.Name, r.Namespace)).ending(r.Deleted...),
		lastResort("Uninstall without the hooks.", "What they back up or clean up is skipped. "+releaseGoes,
			x.Speller.Uninstall(r.Name, r.Namespace, "--no-hooks")).ending(r.Deleted...))
	x.record(Held{ID: id, Evidence: append(s.complaints(), x.warnings(ctx, id)...)}, cause, fixes)
}

const releaseGoes = "All that the release's objects own is deleted too."

// installed blames Helm for an object of a release that nobody has deleted.
func (x *explainer) installed(n graph.Node, r release) {
	if r.stoppedAtHook {
		return
	}
	cause := Cause{
		Type: NotDeleted, Summary: fmt.Sprintf("Nobody has uninstalled the release %s/%s", r.Namespace, r.Name),
		Advice: "See what would go with it: " + x.Speller.GC("plan", "helm/"+r.Name, "-n", r.Namespace), expected: true,
	}
	if r.Uninstalling {
		cause = Cause{
			Type: FailedUninstall, Summary: fmt.Sprintf("An uninstall of the release %s/%s has not finished", r.Namespace, r.Name),
			Advice: "If helm uninstall is no longer running, run it again.",
		}
	}
	x.blame(n, cause, cure("", releaseGoes, x.Speller.Uninstall(r.Name, r.Namespace)).ending(n))
}
