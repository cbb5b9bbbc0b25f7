package uses

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Budgets is what PodDisruptionBudgets select and allow.
var Budgets = saved[Budget]("budget", PodDisruptionBudget)

// Budget is the detail of a PodDisruptionBudget.
type Budget struct {
	Spec struct {
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"spec"`
	Status struct {
		DisruptionsAllowed int32 `json:"disruptionsAllowed"`
		CurrentHealthy     int32 `json:"currentHealthy"`
		DesiredHealthy     int32 `json:"desiredHealthy"`
	} `json:"status"`
}

func budgetPods(ctx context.Context, x *Index, budget inventory.Item[Budget]) (found []Use) {
	for _, pod := range x.podsIn(ctx, budget.ID.Namespace).matching(budget.Value.Spec.Selector) {
		found = append(found, Use{Used: pod.ID, Optional: true})
	}
	return found
}
