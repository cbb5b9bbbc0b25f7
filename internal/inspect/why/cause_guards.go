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

func relink(action, command string) Fix {
	return cure(action, "Each object is linked to whatever now has its owner's name. Without --yes the command only shows that.",
		command)
}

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
	cause := Cause{Type: Protected, Summary: "The annotation " + annotations.Protect + " keeps it out of every cascade"}
	if n.Marks().Protected {
		protector = n
	} else {
		cause.Summary = fmt.Sprintf("The annotation %s on %s keeps all that it owns", annotations.Protect, protector.Identity())
	}
	unprotect := cure("", "Somebody wanted it kept. Without the annotation it is deleted at once, with all that it owns.",
		x.Speller.Kubectl(kubectl.On("annotate", inventory.IDOf(protector), annotations.Protect+"-")...)).ending(protector)
	if _, emptying := x.terminatingContainer(n); emptying || !x.repairable(n) {
		x.blame(n, cause, unprotect)
		return
	}
	cause.Summary += ", and its owner has been installed again"
	unprotect.Stage, unprotect.Action = LastResort, "If the new owner is not to have it, remove the protection."
	x.blame(n, cause, relink("Link it to the new owner. It stays protected.", check.RepairCommand(x.Speller, n.Namespace())),
		unprotect)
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
	}, relink("", repair))
}

func (x *explainer) suspended(n, record graph.Node) {
	terms := record.Marks().Suspension
	cause := Cause{
		Type: Suspended, Summary: "Collection is suspended by " + record.Identity().String(),
		Advice: "After a restore, first relink the objects to their owners: " + check.RepairCommand(x.Speller, terms.Namespace),
	}
	if terms.Reason != "" {
		cause.Summary += " (" + terms.Reason + ")"
	}
	x.blame(n, cause, cure("", "All that it holds back is collected. With --dry-run, gc resume only shows what that is.",
		holds.ResumeCommand(x.Speller, x.inv, record)))
}
