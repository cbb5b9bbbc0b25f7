package cli

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

// reachedPods lists the Pods that get the request's grace period.
func (e *ending) reachedPods(v *view, preview *plan.Plan) (pods []graph.Node) {
	reached := map[graph.Node]bool{}
	for _, target := range v.targets {
		reached[target] = true
		if e.windDown {
			for n := range target.Descendants() {
				reached[n] = true
			}
		}
	}
	for _, item := range preview.Deleted {
		n, _ := v.inv.Graph.Node(item.UID)
		if reached[n] && n.Kind() == inventory.Pod {
			pods = append(pods, n)
		}
	}
	return pods
}

// shortens reports whether the request takes time from a Pod that is terminating already.
func (e *ending) shortens(pod graph.Node, now time.Time) bool {
	deadline, grace := pod.Deadline()
	asked := e.grace.seconds
	return asked != nil && *asked < grace && deadline.After(now.Add(time.Duration(*asked)*time.Second))
}

func ofStatefulSet(pod graph.Node) bool {
	return slices.ContainsFunc(pod.Object().Owners, func(owner graph.Reference) bool {
		return owner.Kind == schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	})
}
