package why

import (
	"fmt"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/propagation"
)

const relinkRisk = "Each object is linked to whatever now has its owner's name. Without --yes the command only shows that."

// guarded blames a guard. For an object that only an owner protects, the record is that owner.
func (x *explainer) guarded(n graph.Node, hold propagation.Hold, record graph.Node) {
	switch hold {
	case propagation.Protected:
		x.protected(n, record)
	case propagation.Breaker:
		x.breaker(n, record)
	default:
		x.suspended(n, record)
	}
}

func (x *explainer) protected(n, protector graph.Node) {
	cause := Cause{
		Type: Protected, Summary: "The annotation " + annotations.Protect + " keeps it out of every cascade",
		Risk: "Somebody wanted it kept. Without the annotation it is deleted at once, with all that it owns.",
	}
	if n.Marks().Protected {
		protector = n
	} else {
		cause.Summary = fmt.Sprintf("The annotation %s on %s keeps all that it owns", annotations.Protect, protector.Identity())
	}
	x.blame(n, cause, x.Speller.Kubectl(kubectl.On("annotate", inventory.IDOf(protector), annotations.Protect+"-")...))
}

// breaker offers the fix that cannot delete what the breaker has saved.
func (x *explainer) breaker(n, record graph.Node) {
	id, namespace := inventory.IDOf(record), n.Namespace()
	repair := check.RepairCommand(x.Speller, namespace)
	if terms := record.Marks().Suspension; terms.Namespace == "" && terms.Namespaces == nil {
		repair = check.RepairCommand(x.Speller) // only a look at everything ends a hold that has no bounds
	}
	x.blame(n, Cause{
		Type:    Breaker,
		Summary: fmt.Sprintf("The breaker is tripped %s: too many owners went missing unseen (%s)", holds.Describe(namespace), id),
		Advice: "After a restore, the fix relinks the objects and ends the hold. If they are garbage, let them go with: " +
			holds.ReleaseCommand(x.Speller, id, namespace),
		Risk: relinkRisk,
	}, repair)
}

func (x *explainer) suspended(n, record graph.Node) {
	terms := record.Marks().Suspension
	cause := Cause{
		Type: Suspended, Summary: "Collection is suspended by " + record.Identity().String(),
		Advice: "After a restore, first relink the objects to their owners: " + check.RepairCommand(x.Speller, terms.Namespace),
		Risk:   "All that it holds back is collected. With --dry-run, gc resume only shows what that is.",
	}
	if terms.Reason != "" {
		cause.Summary += " (" + terms.Reason + ")"
	}
	x.blame(n, cause, holds.ResumeCommand(x.Speller, x.inv, record))
}
