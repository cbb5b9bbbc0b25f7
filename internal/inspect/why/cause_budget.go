package why

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// drainHeld blames the budgets that refuse the eviction of a Pod from a Node, or from the Node of a machine.
func (x *explainer) drainHeld(ctx context.Context, n graph.Node) {
	node := n.Identity().Name
	if n.Kind() != inventory.Node {
		s := x.statusOf(ctx, inventory.IDOf(n))
		node = s.NodeRef.Name
		if n.Kind().Kind == "NodeClaim" {
			node = s.NodeName
		}
	}
	if node == "" {
		return
	}
	onNode := fields.OneTermEqualSelector("spec.nodeName", node).String()
	pods, _ := uses.Pods.ListWhere(ctx, x.inv, inventory.Scope{Kind: inventory.Pod}, onNode)
	for _, pod := range pods {
		if pod.Value.Spec.NodeName == node && evictionAsksBudget(pod) {
			x.budgetsOf(ctx, n, node, pod)
		}
	}
	if rights := x.lackedRights("", inventory.Pod, uses.PodDisruptionBudget); len(rights) > 0 {
		x.hidden(n, "You may not see whether a disruption budget keeps the node "+node+" from being drained", rights)
	}
}

// evictionAsksBudget is false of the Pods that a drain leaves, and of those that the server evicts regardless.
func evictionAsksBudget(pod inventory.Item[uses.Pod]) bool {
	staysOnNode := slices.ContainsFunc(pod.Owners, func(owner inventory.ID) bool {
		return owner.GroupKind() == uses.DaemonSet || owner.GroupKind() == inventory.Node
	})
	return !staysOnNode && !pod.Terminating && !pod.Value.Finished() && pod.Value.Status.Phase != corev1.PodPending
}

func (x *explainer) budgetsOf(ctx context.Context, n graph.Node, node string, pod inventory.Item[uses.Pod]) {
	covering := x.uses.Users(ctx, pod.ID, uses.BudgetPod)
	for _, use := range covering {
		budget, _ := uses.Budgets.Get(ctx, x.inv, use.User)
		s := budget.Value.Status
		fact := fmt.Sprintf("the budget needs %d healthy, and has %d", s.DesiredHealthy, s.CurrentHealthy)
		switch {
		case len(covering) > 1:
			fact = "the server evicts no Pod that has more than one budget"
		case s.DisruptionsAllowed > 0, !pod.Value.Ready() && s.DesiredHealthy > 0 && s.CurrentHealthy >= s.DesiredHealthy:
			continue
		}
		evict := x.deletion("If its service can do without it, delete the Pod. A budget stops only evictions.",
			"The service falls below its budget until the Pod runs elsewhere, and a Pod with no controller is gone for good.", pod.ID)
		held := x.blame(n, Cause{
			Type: DisruptionBudget, Summary: fmt.Sprintf("The disruption budget %s/%s keeps the node %s from being drained",
				use.User.Namespace, use.User.Name, node),
		}, look("Give the budget room: add a healthy replica on another node, or ask its owner to lower it.",
			x.Speller.Kubectl(kubectl.On("describe", use.User)...)), evict)
		held.Holders = append(held.Holders, use.User, pod.ID)
		held.note(fmt.Sprintf("%s cannot be evicted: %s", pod.ID, fact))
	}
}
