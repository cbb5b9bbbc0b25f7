package why

import (
	"context"
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

// examineContainer explains a terminating namespace or CRD.
func (x *explainer) examineContainer(ctx context.Context, n graph.Node) (string, []graph.Node) {
	contents, blamed := x.inv.Contents(n), false
	if scope, ok := x.inv.Holds(n); ok && n.Kind() == inventory.CRD {
		for _, gap := range x.inv.Gaps {
			blamed = gap.Hides(scope.Kind) && x.outage(n, gap) || blamed
		}
	} else if n.Kind() == inventory.Namespace {
		blamed = x.outages(n, true)
		blamed = x.specFinalizers(ctx, n) || blamed
		if record, suspended := propagation.SuspensionOf(n, x.inv.Now); suspended {
			x.guarded(n, propagation.Suspended, record)
			blamed = true
		}
	}
	if len(contents) > 0 {
		return "it still holds " + phrase.Count(len(contents), "object"), contents
	}
	o := n.Object()
	if !blamed && (len(o.Finalizers) == 0 || slices.Contains(o.Finalizers, inventory.CRDFinalizer)) && !x.hiddenDependents(ctx, n) {
		x.nobodyEmpties(n, n)
	}
	reason := "nothing that could be read is left in it"
	for _, c := range x.inv.Facts(n).Conditions {
		if c.Status == "True" {
			reason += "; its status says: " + c.Message
		}
	}
	return reason, nil
}

// specFinalizers blames the finalizers that a namespace has besides those in its metadata.
func (x *explainer) specFinalizers(ctx context.Context, n graph.Node) (blamed bool) {
	id := inventory.IDOf(n)
	for _, finalizer := range x.inv.Facts(n).Finalizers {
		if finalizer == inventory.NamespaceFinalizer {
			continue
		}
		blamed = true
		x.blame(n, Cause{
			Type: Finalizer, Summary: "The namespace's spec.finalizers still has " + finalizer,
			Advice: "The platform that put it there removes it after cleaning up. See whether that is still installed.",
		}, lastResort("Remove "+finalizer+" from the namespace's spec.", cleanUpSkipped,
			x.Speller.RemoveSpecFinalizer(id, finalizer))).note(x.warnings(ctx, id)...)
	}
	return blamed
}

// examineContent finds out why an object of a terminating container has not been deleted.
// The step is what its owners call for.
func (x *explainer) examineContent(ctx context.Context, n, container graph.Node, step propagation.Step) (string, []graph.Node) {
	reason := fmt.Sprintf("not deleted yet, although %s is", container.Identity())
	if container.Kind() == inventory.Namespace {
		pass := x.passOver(container)
		if kept := pass.Kept[n.UID()]; kept.Hold != propagation.NotHeld {
			cause, _ := x.inv.Graph.Node(kept.Cause.UID)
			x.guarded(n, kept.Hold, cause)
			return reason + ": it is " + kept.Hold.String(), nil
		}
		if need, needed := pass.Needed[n.UID()]; needed {
			user, _ := x.inv.Graph.Node(need.User.UID)
			return reason + ": " + need.Reason, []graph.Node{user}
		}
		if later := func(n graph.Node) bool { return !pass.Awaited[n.UID()] }; later(n) && step.Action != propagation.Delete {
			var pods []graph.Node
			if !x.seen[container] && !x.podsShown[container] {
				x.podsShown[container] = true
				pods = slices.DeleteFunc(slices.Clone(x.inv.Contents(container)), later)
			}
			return reason + ": the Pods there go first", pods
		}
	}
	if !x.refused(ctx, n, write{}) && !x.emptierRefused(ctx, n, container) {
		x.nobodyEmpties(n, container)
	}
	return reason, nil
}

func (x *explainer) passOver(namespace graph.Node) namespaces.Pass {
	if _, made := x.passes[namespace]; !made {
		contents := namespaces.ContentsOf(x.inv.Contents(namespace))
		x.passes[namespace] = namespaces.NextPass(x.inv.Graph, namespace.UID(), contents, x.inv.Now)
	}
	return x.passes[namespace]
}

func (x *explainer) nobodyEmpties(n, container graph.Node) {
	summary := "No controller has finished emptying " + container.Identity().String()
	if container.Kind() != inventory.CRD {
		x.unattended(n, summary, "That is the job of kube-controller-manager, or of cascadegc. If this lasts, neither is acting.")
		return
	}
	x.blame(n, Cause{
		Type: NoCollector, Summary: summary,
		Advice: "That is the API server's job. The CRD's conditions say how far it has come.",
	}, look("", x.Speller.Kubectl(kubectl.On("describe", inventory.IDOf(container))...)))
}

// terminatingContainer is the object's namespace or CRD, if one is being deleted.
func (x *explainer) terminatingContainer(n graph.Node) (graph.Node, bool) {
	for _, container := range x.inv.Containers(n) {
		if container.Phase() != graph.Live {
			return container, true
		}
	}
	return graph.Node{}, false
}
