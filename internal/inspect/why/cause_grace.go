package why

import (
	"context"
	"fmt"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
)

// grace explains an object that waits for a kubelet.
func (x *explainer) grace(ctx context.Context, n graph.Node) string {
	force := lastResort("Force the deletion, once you know that the containers have stopped.",
		"Its containers may still be running, so a StatefulSet can end up with two Pods on one volume.",
		x.Speller.Kubectl(kubectl.On("delete", inventory.IDOf(n), "--grace-period=0", "--force")...)).ending(n)
	deadline, _ := n.Deadline()
	due, node := deadline.UTC().Format(time.RFC3339), x.inv.Facts(n).NodeName
	if state := x.deadNode(node); state != "" {
		x.blame(n, Cause{
			Type: DeadNode, Summary: fmt.Sprintf("The node %s %s, so no kubelet confirms that its Pods have stopped", node, state),
			Advice: "Bring the node back, or make sure that the machine is off before you force the deletion.",
		}, force)
		return fmt.Sprintf("its node %s %s", node, state)
	}
	cause := Cause{
		Type: GracePeriod, Summary: "The grace period is still running",
		Advice:   "Wait: it goes as soon as its containers have stopped.",
		expected: true,
	}
	reason := "its grace period ends at " + due
	var evidence []string
	switch {
	case x.inv.Taken.IsZero():
		cause.Summary = "The grace period had begun when the dump was made"
	case deadline.Before(x.inv.Taken):
		x.refused(ctx, n, write{}) // the kubelet's last DELETE passes admission too
		cause.Summary = "The grace period is over, and the kubelet has not confirmed that the containers stopped"
		cause.Advice = "Look in the kubelet's log for a process or a volume that hangs."
		reason = "its grace period ended at " + due
		cause.expected, evidence = false, x.warnings(ctx, inventory.IDOf(n))
		if _, presence := x.inv.Lookup(ctx, inventory.NameID(inventory.Node, "", node)); presence == inventory.Unknown {
			cause.Rights = x.lackedRights("", inventory.Node)
		}
		if len(cause.Rights) > 0 {
			cause.Advice = "You may not see whether its node is up. If it is: " + cause.Advice
		}
	}
	x.blame(n, cause, force).note(evidence...)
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
