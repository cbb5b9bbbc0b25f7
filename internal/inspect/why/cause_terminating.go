package why

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
)

func (x *explainer) examineTerminating(ctx context.Context, n graph.Node) (string, []graph.Node) {
	o := n.Object()
	var reasons []string
	var next []graph.Node
	if n.Phase().Cascading() {
		reason, dependents := x.examineCascade(ctx, n)
		reasons, next = append(reasons, reason), dependents
	}
	if inventory.IsContainer(o.Kind) {
		reason, contents := x.examineContainer(n)
		reasons, next = append(reasons, reason), append(next, contents...)
	}
	for _, finalizer := range inventory.ForeignFinalizers(o) {
		x.finalizer(ctx, n, finalizer)
		reasons = append(reasons, "held by the finalizer "+finalizer)
	}
	if o.Grace > 0 || len(reasons) == 0 {
		reasons = append(reasons, x.grace(ctx, n))
	}
	return "terminating: " + strings.Join(reasons, "; "), next
}

func (x *explainer) examineCascade(ctx context.Context, n graph.Node) (string, []graph.Node) {
	step, known := x.cycles[n]
	if !known {
		step = x.rules.AsOwner(n, x.inv.Now)
		for _, member := range step.Cycle { // or each would search the whole cycle again
			x.cycles[member] = step
		}
	}
	switch {
	case step.Hold != propagation.NotHeld:
		x.guarded(n, step.Hold, step.Record)
		return step.Reason(), nil
	case step.Action != propagation.None:
		x.overdue(ctx, n, step)
		return step.Reason(), nil
	}
	var awaited []graph.Node
	for e := range n.Dependents() {
		if n.Phase() == graph.Orphaning || e.Blocking() || !e.Tried() {
			awaited = append(awaited, e.Dependent())
		}
	}
	slices.SortFunc(awaited, inventory.Compare)
	awaited = slices.Compact(awaited)
	switch {
	case len(awaited) == 0: // a wind-down, or a reference that is not settled
		for e := range n.Dependents() {
			awaited = append(awaited, e.Dependent())
		}
		for e := range n.Mismatches() {
			awaited = append(awaited, e.Dependent())
		}
		return step.Reason(), awaited
	case n.Phase() == graph.Orphaning:
		return "it has yet to free " + phrase.Count(len(awaited), "dependent"), x.unfreed(ctx, awaited)
	}
	return "it waits in the foreground for " + phrase.Count(len(awaited), "dependent"), awaited
}

// unfreed blames what keeps terminating dependents from being orphaned, since
// their own deletion is beside the point, and returns the others.
func (x *explainer) unfreed(ctx context.Context, dependents []graph.Node) []graph.Node {
	return slices.DeleteFunc(dependents, func(n graph.Node) bool {
		if n.Phase() == graph.Live {
			return false
		}
		if step := x.rules.AsDependent(n, x.inv.Now); step.Hold != propagation.NotHeld {
			x.guarded(n, step.Hold, step.Record)
		} else {
			x.overdue(ctx, n, step)
		}
		return true
	})
}

func (x *explainer) finalizer(ctx context.Context, n graph.Node, finalizer string) {
	const lastResort = " The command is the last resort."
	patch := kube.RemoveFinalizer(n.Object(), finalizer)
	x.refused(ctx, n, patch) // which would stop its controller too
	cause := Cause{
		Type: Finalizer, Summary: "The finalizer " + finalizer + " has not been removed",
		Advice: "Its controller removes it after cleaning up. See whether that is running, and what it logs." + lastResort,
		Risk:   "The clean-up is skipped, so what the object stands for outside the cluster may be left behind.",
	}
	if manager := x.inv.Manager(n, finalizer); manager != "" {
		cause.Summary += " (its field manager is " + manager + ")"
	}
	switch finalizer {
	case "kubernetes.io/pvc-protection":
		cause.Advice = "It stays while a Pod uses the PVC; kubectl describe lists those under \"Used By\". Delete them." + lastResort
		cause.Risk = "The volume may be deleted under a Pod that still writes to it."
	case "kubernetes.io/pv-protection":
		cause.Advice = "It stays while a PVC is bound to the volume. Delete the PVC." + lastResort
		cause.Risk = "The PVC loses its volume."
	}
	x.blame(n, cause, x.Speller.Patch(inventory.IDOf(n), patch))
}

// grace explains an object that waits for a kubelet.
func (x *explainer) grace(ctx context.Context, n graph.Node) string {
	const risk = "Its containers may still be running, so a StatefulSet can end up with two Pods on one volume."
	force := x.Speller.Kubectl(kubectl.On("delete", inventory.IDOf(n), "--grace-period=0", "--force")...)
	deadline, _ := n.Deadline()
	due, node := deadline.UTC().Format(time.RFC3339), x.inv.Facts(n).NodeName
	if state := x.deadNode(node); state != "" {
		x.blame(n, Cause{
			Type: DeadNode, Summary: fmt.Sprintf("The node %s %s, so no kubelet confirms that its Pods have stopped", node, state),
			Advice: "Bring the node back, or make sure that the machine is off before you force the deletion.", Risk: risk,
		}, force)
		return fmt.Sprintf("its node %s %s", node, state)
	}
	cause := Cause{
		Type: GracePeriod, Summary: "The grace period is still running", Risk: risk,
		Advice: "Wait: it goes as soon as its containers have stopped.",
	}
	reason := "its grace period ends at " + due
	switch {
	case x.inv.Taken.IsZero():
		cause.Summary = "The grace period had begun when the dump was made"
	case deadline.Before(x.inv.Taken):
		x.refused(ctx, n, nil) // the kubelet's last DELETE passes admission too
		cause.Summary = "The grace period is over, and the kubelet has not confirmed that the containers stopped"
		cause.Advice = "Look at the Pod's events and the kubelet's log for a process or a volume that hangs."
		reason = "its grace period ended at " + due
	}
	x.blame(n, cause, force)
	return reason
}

// deadNode is empty unless the node is known to be down.
func (x *explainer) deadNode(name string) string {
	if name != "" && x.inv.NoNode(name) {
		return "does not exist"
	}
	if node, ok := x.inv.Named(inventory.Node, name); ok {
		if ready, ok := x.inv.Facts(node).Condition("Ready"); ok && ready.Status != "True" {
			return "is not ready"
		}
	}
	return ""
}
