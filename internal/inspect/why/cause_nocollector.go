package why

import (
	"cmp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
)

const (
	notActing = "If this lasts, no collector is running or it is stalled: look at the log of cascadegc, " +
		"or of kube-controller-manager."
	danglingWaits = "If it did not see an owner's deletion, a collector with --max-dangling or --restore-hold " +
		"first waits one minute. With --restore-hold it then keeps the object for that long if another has the owner's name."
	hiddenSummary = "; a suspension or the breaker may hold it, which you cannot see"
	hiddenAdvice  = "Those holds are recorded in kube-system, and you lack the right to list leases.coordination.k8s.io there."
)

// unattended blames the lack of a collector's step. It never offers to start a collector:
// a second one, with other rights or flags, would delete what the first one is holding.
func (x *explainer) unattended(n graph.Node, summary, advice string) *Held {
	id, caveat := inventory.IDOf(n), x.trials.caveat(x.Server)
	rights := append(x.rightToHolds(), x.lackedRights(cmp.Or(id.Namespace, metav1.NamespaceDefault), eventKind)...)
	if apierrors.IsForbidden(x.trials.failure) {
		rights = append(rights, x.trials.right)
	}
	if x.inv.HoldsHidden {
		return x.blame(n, Cause{
			Type: NoCollector, Summary: summary + hiddenSummary, Rights: rights,
			Advice: hiddenAdvice + " Ask someone who has it to run the command. If no hold shows: " + advice + caveat,
		}, look("", x.Speller.GC(kubectl.On("why", id)...)))
	}
	events := []string{"get", "events", "--field-selector=involvedObject.uid=" + string(id.UID), "-A"}
	if id.Namespace != "" {
		events = append(events[:3], "-n", id.Namespace)
	}
	return x.blame(n, Cause{
		Type: NoCollector, Summary: summary, Rights: rights,
		Advice: advice + " The command shows what a collector has reported of the object." + caveat,
	}, look("", x.Speller.Kubectl(events...)))
}

// replacedOwner blames what looks like a restore, whose objects are wanted.
func (x *explainer) replacedOwner(n graph.Node) {
	cause := Cause{
		Type: NoCollector, Summary: "Another object has its owner's name, as after a restore, and no collector has deleted it yet",
		Advice: "If it was restored, run the command before one does. " + danglingWaits,
	}
	if x.inv.HoldsHidden {
		cause.Summary, cause.Advice = cause.Summary+hiddenSummary, cause.Advice+" "+hiddenAdvice
		cause.Rights = x.rightToHolds()
	}
	x.blame(n, cause, relink("", check.RepairCommand(x.Speller, n.Namespace())))
}

// repairable reports whether gc repair would relink the object to a restored owner.
func (x *explainer) repairable(n graph.Node) bool {
	if x.restored == nil {
		x.restored = map[types.UID]bool{}
		for _, f := range check.Run(x.inv).Findings {
			if f.Type == check.Restored && f.Repair != nil {
				x.restored[f.UID] = true
			}
		}
	}
	return x.restored[n.UID()]
}
