package why

import (
	"context"
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// cascadeStuck is the Event in which a collector says, on the root of a cascade, which of its writes fails.
const cascadeStuck = "CascadeStuck"

// refusals is what collectors have reported of the cascades that were looked at.
type refusals struct {
	searched map[inventory.ID]bool
	// An Event names only one of the objects that are left, so those of one kind and namespace are taken to fare alike.
	messages map[string]string
}

// collectorRefused blames a refusal that the asker's dry run does not meet, because it is aimed at the collector's account.
func (x *explainer) collectorRefused(ctx context.Context, n graph.Node) bool {
	x.searchRoots(ctx, n)
	message := x.refusals.messages[withoutName(n.Identity().String())]
	return x.recordedRefusal(ctx, n, "the collector's account", message)
}

// searchRoots reads the Events of the object, of its ancestors, and of their owners that are gone.
func (x *explainer) searchRoots(ctx context.Context, n graph.Node) {
	for roots := []inventory.ID{inventory.IDOf(n)}; len(roots) > 0; roots = roots[1:] {
		root := roots[0]
		if x.refusals.searched[root] {
			continue
		}
		x.refusals.searched[root] = true
		for _, e := range slices.Backward(x.eventsOf(ctx, root)) {
			if e.Reason == cascadeStuck && namesRefuser(e.Message) {
				x.refusals.messages[withoutName(leftOver(e.Message, root))] = e.Message
			}
		}
		if node, ok := x.inv.NodeOf(root); ok {
			for e := range node.Owners() {
				roots = append(roots, inventory.IDFrom(e.Referent()))
			}
		}
	}
}

// leftOver is the object that a message such as "not finished after 1m0s: Pod shop/web is left: …" is about.
func leftOver(message string, root inventory.ID) string {
	before, _, namesAnother := strings.Cut(message, " is left: ")
	if !namesAnother {
		return root.String()
	}
	_, object, _ := strings.Cut(before, ": ")
	return object
}

// withoutName leaves "Pod shop" of "Pod shop/web", and "Node" of "Node worker".
func withoutName(object string) string { return object[:max(strings.LastIndexAny(object, " /"), 0)] }

const forbidden = "is forbidden: "

func namesRefuser(message string) bool {
	return slices.ContainsFunc([]string{webhookDenied, webhookFailed, policyDenied, forbidden}, func(sign string) bool {
		return strings.Contains(message, sign)
	})
}

// emptierRefused blames a refusal that a terminating namespace or CRD records in its conditions.
func (x *explainer) emptierRefused(ctx context.Context, n, container graph.Node) bool {
	kind, victim := x.inv.Catalog.ByKind(n.Kind()), "the account that empties "+container.Identity().String()
	for _, c := range x.statusOf(ctx, inventory.IDOf(container)).Conditions {
		aboutKind := container.Kind() == inventory.CRD || kind != nil && strings.Contains(c.Message, kind.Plural) ||
			strings.Contains(c.Message, n.Kind().Kind) || strings.Contains(c.Message, webhookDenied)
		if c.Status == "True" && aboutKind && x.recordedRefusal(ctx, n, victim, c.Message) {
			return true
		}
	}
	return false
}

func (x *explainer) recordedRefusal(ctx context.Context, n graph.Node, victim, message string) bool {
	if strings.Contains(message, webhookFailed) && x.Server != nil && x.trials.failure == nil {
		return false // it answered the dry run, so that is over
	}
	if strings.Contains(message, policyDenied) {
		policy := inventory.NameID(validatingPolicy, "", quotedAfter(message, policyDenied))
		if _, presence := x.inv.Lookup(ctx, policy); presence == inventory.Missing {
			return false
		}
	}
	if x.denied(ctx, n, write{byCollector: true}, refusal{clip(message), victim}) {
		return true
	}
	if !strings.Contains(message, forbidden) {
		return false
	}
	x.blame(n, Cause{
		Type: CollectorRefused, Summary: "The server refuses the write of " + victim,
		Advice: "Give that account the right that it lacks. It tries again by itself.",
	}, look("", x.Speller.Kubectl("get", "clusterrolebindings", "-o", "wide"))).note(clip(message))
	return true
}
