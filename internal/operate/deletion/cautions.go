package deletion

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/propagation"
)

// manyObjects is the size from which a person at a terminal is asked.
const manyObjects = 20

// WorthAsking counts a suspension, since the plan does not show what goes when that ends.
func WorthAsking(inv *inventory.Inventory, preview *plan.Plan) bool {
	held := slices.ContainsFunc(preview.Kept, func(item plan.Item) bool {
		n, _ := inv.Graph.Node(item.UID)
		return suspended(n, inv)
	})
	return held || len(preview.Warnings)+len(preview.Breaks)+len(preview.Hangs) > 0 || len(preview.Deleted) >= manyObjects
}

func suspended(n graph.Node, inv *inventory.Inventory) bool {
	_, found := propagation.SuspensionOf(n, inv.Now)
	return found
}

// Stakes is the warnings of a plan, for a user who is not shown it.
func Stakes(preview *plan.Plan) (stakes []string) {
	const most = 5
	var destroyed, reasons []string
	for _, v := range preview.Volumes {
		if v.Data == plan.DataDestroyed {
			destroyed = append(destroyed, v.String())
		}
	}
	if len(destroyed) > 0 {
		stakes = append(stakes, "this destroys the data of "+phrase.Some(destroyed, 3)+".")
	}
	names := map[string][]string{}
	for _, w := range preview.Warnings {
		if names[w.Reason] == nil {
			reasons = append(reasons, w.Reason)
		}
		names[w.Reason] = append(names[w.Reason], w.String())
	}
	for _, reason := range reasons[:min(len(reasons), most)] {
		stakes = append(stakes, phrase.Some(names[reason], 3)+": "+reason+".")
	}
	if len(reasons) > most {
		stakes = append(stakes, fmt.Sprintf("the plan has %s.", phrase.Count(len(reasons)-most, "more warning")))
	}
	return stakes
}

// Cautions says where a request will not do what it seems to.
func (d *Deletion) Cautions(preview *plan.Plan) (cautions []string) {
	about := func(objects []graph.Node, applies func(graph.Node) bool, format string) {
		var names []string
		for _, n := range objects {
			if applies(n) {
				names = append(names, n.Identity().String())
			}
		}
		if len(names) > 0 {
			cautions = append(cautions, fmt.Sprintf(format, phrase.Some(names, 3)))
		}
	}
	inv, targets, forced := d.View.Inventory, d.View.Objects, d.ForceAfter != nil
	all := func(graph.Node) bool { return true }
	stopping := func(n graph.Node) bool { return n.Phase() == graph.Waiting && n.Marks().Deletion.WindsDown() }

	about(targets, func(n graph.Node) bool { return suspended(n, inv) },
		"collection is suspended for %s, so the cascade waits for "+d.Speller.Program+" resume.")
	about(targets, func(n graph.Node) bool { return n.Phase() == graph.Orphaning && preview.Policy != plan.Orphan },
		"this ends the orphaning that is under way for %s, so the dependents that it has yet to free may be deleted.")
	about(targets, func(n graph.Node) bool { return stopping(n) && preview.Policy != plan.Foreground },
		"this ends the stop that is under way for %s, with its grace period and its hard kill. --cascade=foreground would keep it.")
	if d.WindDown && (d.Grace != nil || forced) {
		about(targets, func(n graph.Node) bool { _, contains := inv.Holds(n); return contains },
			"the grace period and the hard kill do not reach the contents of %s.")
	}
	about(protectedBlockers(inv, preview), all, "the deletion cannot end while the annotation "+annotations.Protect+" keeps %s.")
	if forced && d.Grace != nil && *d.Grace > 1 && *d.ForceAfter < time.Duration(*d.Grace)*time.Second {
		const cutShort = "--force-after counts from now, so the hard kill cuts the grace period short after %s."
		cautions = append(cautions, fmt.Sprintf(cutShort, *d.ForceAfter))
	}

	pods := d.reachedPods(preview)
	about(pods, d.shortens,
		"a kubelet does not shorten a grace period that it has begun, so the containers of %s may take all of the earlier one.")
	if forced || d.Grace != nil && *d.Grace == 0 {
		about(pods, all,
			"a Pod that is deleted with no grace goes without waiting for its node, so the containers of %s may run on unseen.")
		about(pods, ofStatefulSet,
			"%s may then run twice, with the same identity and volumes, if a StatefulSet creates the Pod again.")
	}
	return cautions
}

// protectedBlockers lists the protected objects for which an owner will wait for good.
func protectedBlockers(inv *inventory.Inventory, preview *plan.Plan) (blockers []graph.Node) {
	if preview.Policy != plan.Foreground {
		return nil
	}
	blocked := map[types.UID]bool{}
	for _, item := range preview.Blocked {
		blocked[item.UID] = true
	}
	for _, item := range preview.Kept {
		n, _ := inv.Graph.Node(item.UID)
		holds := n.Marks().Protected
		blocks := false
		for e := range n.Owners() { // with an owner that stays, it only loses its reference
			holds, blocks = holds && blocked[e.Referent().UID], blocks || e.Blocking()
		}
		if holds && blocks {
			blockers = append(blockers, n)
		}
	}
	return blockers
}

// reachedPods lists the Pods that get the request's grace period.
func (d *Deletion) reachedPods(preview *plan.Plan) (pods []graph.Node) {
	reached := map[graph.Node]bool{}
	for _, root := range d.View.Objects {
		reached[root] = true
		if d.WindDown {
			for n := range root.Descendants() {
				reached[n] = true
			}
		}
	}
	for _, item := range preview.Deleted {
		n, _ := d.View.Inventory.Graph.Node(item.UID)
		if reached[n] && n.Kind() == inventory.Pod {
			pods = append(pods, n)
		}
	}
	return pods
}

// shortens reports whether the request takes time from a Pod that is terminating already.
func (d *Deletion) shortens(pod graph.Node) bool {
	deadline, grace := pod.Deadline()
	return d.Grace != nil && *d.Grace < grace && deadline.After(d.View.Inventory.Now.Add(time.Duration(*d.Grace)*time.Second))
}

func ofStatefulSet(pod graph.Node) bool {
	return slices.ContainsFunc(pod.Object().Owners, func(owner graph.Reference) bool {
		return owner.Kind == schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	})
}
