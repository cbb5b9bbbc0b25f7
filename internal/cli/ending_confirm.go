package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/render"
	"github.com/cascadegc/cascadegc/propagation"
)

// manyObjects is the size from which a person at a terminal is asked.
const manyObjects = 20

// confirm shows a person the plan, and asks if much is at stake.
func (e *ending) confirm(ctx context.Context, inv *inventory.Inventory, preview *plan.Plan, cautions []string) error {
	in, screen := e.cmd.InOrStdin(), e.cmd.ErrOrStderr()
	if e.yes || !printers.IsTerminal(in) || !printers.IsTerminal(screen) {
		e.warn(cautions)
		return e.out.warnIfPartial(preview.Partial)
	}
	if err := (render.Text{Out: screen, Colour: printers.AllowsColorOutput(screen), Expand: e.out.expand}).Plan(preview); err != nil {
		return err
	}
	fmt.Fprintln(screen)
	if e.warn(cautions); len(cautions) == 0 && !worthAsking(inv, preview) {
		return nil
	}
	fmt.Fprintf(screen, "Delete %s? [y/N] ", phrase.Count(len(preview.Deleted), "object"))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // the end of the input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(screen)
	}
	e.note("Nothing was deleted.")
	return exitCode(exitFindings)
}

// worthAsking counts a suspension, since the plan does not show what goes when that ends.
func worthAsking(inv *inventory.Inventory, preview *plan.Plan) bool {
	return len(preview.Warnings) > 0 || len(preview.Deleted) >= manyObjects || slices.ContainsFunc(preview.Kept, func(item plan.Item) bool {
		n, _ := inv.Graph.Node(item.UID)
		return suspended(n, inv)
	})
}

func suspended(n graph.Node, inv *inventory.Inventory) bool {
	_, found := propagation.SuspensionOf(n, inv.Now)
	return found
}

func (e *ending) warn(cautions []string) {
	for _, caution := range cautions {
		e.note("Warning: %s", caution)
	}
}

// cautions says where a request will not do what it seems to.
func (e *ending) cautions(v *view, preview *plan.Plan) (cautions []string) {
	about := func(objects []graph.Node, format string, applies func(graph.Node) bool) {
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
	forced := e.cmd.Flags().Changed("force-after")
	about(v.targets, "collection is suspended for %s, so the cascade waits for "+e.cmd.Root().DisplayName()+" resume.", func(n graph.Node) bool {
		return suspended(n, v.inv)
	})
	about(v.targets, "this ends the orphaning that is under way for %s, so the dependents that it has yet to free may be deleted.", func(n graph.Node) bool {
		return n.Phase() == graph.Orphaning && *e.policy != plan.Orphan
	})
	about(v.targets, "this ends the stop that is under way for %s, with its grace period and its hard kill. --cascade=foreground would keep it.", func(n graph.Node) bool {
		return n.Phase() == graph.Waiting && n.Marks().Deletion.WindsDown() && *e.policy != plan.Foreground
	})
	about(v.targets, "the grace period and the hard kill do not reach the contents of %s.", func(n graph.Node) bool {
		_, contains := v.inv.Holds(n)
		return contains && e.windDown && (e.grace.seconds != nil || forced)
	})
	about(protectedBlockers(v.inv, preview), "the deletion cannot end while the annotation "+annotations.Protect+" keeps %s.", func(graph.Node) bool { return true })
	if grace := e.grace.seconds; forced && grace != nil && *grace > 1 && e.forceAfter < time.Duration(*grace)*time.Second {
		cautions = append(cautions, fmt.Sprintf("--force-after counts from now, so the hard kill cuts the grace period short after %s.", e.forceAfter))
	}

	pods := e.reachedPods(v, preview)
	noGrace := forced || e.grace.seconds != nil && *e.grace.seconds == 0
	about(pods, "a kubelet does not shorten a grace period that it has begun, so the containers of %s may take all of the earlier one.", func(n graph.Node) bool {
		return e.shortens(n, v.inv.Now)
	})
	about(pods, "a Pod that is deleted with no grace goes without waiting for its node, so the containers of %s may run on unseen.", func(graph.Node) bool {
		return noGrace
	})
	about(pods, "%s may then run twice, with the same identity and volumes, if a StatefulSet creates the Pod again.", func(n graph.Node) bool {
		return noGrace && ofStatefulSet(n)
	})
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
