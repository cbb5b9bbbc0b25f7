package plan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/propagation"
)

// Ended is the records of the holds that end, each with the namespaces in which it goes on holding.
type Ended map[types.NamespacedName][]string

// MayGo warns of an object that the breaker holds only if the collector did not see its owner go.
const MayGo WarningType = "may-go"

// Resume previews the end of holds. The plan has no targets and no policy.
func Resume(ctx context.Context, inv *inventory.Inventory, ended Ended) (*Plan, error) {
	freed := ended.freed(inv)
	s := NewPlanner(inv).newSimulation(ctx, freed, ended)
	for _, n := range freed {
		if n.Phase() != graph.Live {
			s.storyOf(n.UID()).deleted = alreadyDeleted
		}
	}
	if err := s.run(nil, ""); err != nil {
		return nil, err
	}
	p := s.plan()
	for _, item := range p.Kept {
		n, _ := s.g.Node(item.UID)
		_, suspended := propagation.SuspensionOf(n, inv.Now)
		if step := s.rules.AsDependent(n, inv.Now); step.Hold == propagation.Breaker && step.Dangling && !suspended {
			p.Warnings = append(p.Warnings, Warning{item.ID, MayGo,
				"it goes after all, with what it owns, if the collector saw its owner's deletion"})
		}
	}
	return p, nil
}

// Beyond lists what the plan deletes, or may delete, and an earlier one did not show so.
func (p *Plan) Beyond(earlier *Plan) []inventory.ID {
	shown := map[inventory.ID]bool{}
	for _, id := range earlier.AtRisk() {
		shown[id] = true
	}
	return slices.DeleteFunc(p.AtRisk(), func(id inventory.ID) bool { return shown[id] })
}

// AtRisk lists what the plan deletes, or may delete.
func (p *Plan) AtRisk() (ids []inventory.ID) {
	for _, item := range p.Deleted {
		ids = append(ids, item.ID)
	}
	for _, w := range p.Warnings {
		if w.Type == MayGo {
			ids = append(ids, w.ID)
		}
	}
	return ids
}

// left says where a record goes on holding, and whether it is among those that end.
func (e Ended) left(n graph.Node) (namespaces []string, ends bool) {
	if len(e) == 0 || n.Marks().Suspension == nil {
		return nil, false
	}
	namespaces, ends = e[types.NamespacedName{Namespace: n.Namespace(), Name: n.Identity().Name}]
	return namespaces, ends
}

func (e Ended) removes(n graph.Node) bool {
	left, ends := e.left(n)
	return ends && len(left) == 0
}

// after is the object as it is once the holds have ended.
func (e Ended) after(n graph.Node) graph.Object {
	o := n.Object()
	if left, ends := e.left(n); ends {
		marks, terms := *o.Marks, *o.Marks.Suspension
		terms.Namespaces, marks.Suspension, o.Marks = left, &terms, &marks
	}
	return o
}

// freed lists the objects at which collection goes on.
func (e Ended) freed(inv *inventory.Inventory) (freed []graph.Node) {
	rules, unread := inventory.Rules(), len(e)
	for record := range inv.Graph.Suspensions() {
		if _, ends := e.left(record); ends {
			unread--
		}
	}
	for n := range inv.Graph.Nodes() {
		step := rules.AsDependent(n, inv.Now)
		due := step.Hold != propagation.NotHeld || step.Action.Writes()
		cascades := n.Phase().Cascading() || n.Phase() != graph.Live && (n.HasDependents() || inventory.IsContainer(n.Kind()))
		namespace, emptied := terminatingNamespace(inv, n)
		if !due && !cascades && !emptied {
			continue
		}
		suspension, breaker := e.cover(n, inv)
		suspension = suspension || unread > 0 // a record that was not read may cover anything
		if suspension && (due || cascades) || breaker && due {
			freed = append(freed, n)
		}
		if suspension && emptied {
			freed = append(freed, namespace)
		}
	}
	return freed
}

func terminatingNamespace(inv *inventory.Inventory, n graph.Node) (graph.Node, bool) {
	namespace, ok := inv.Named(inventory.Namespace, n.Namespace())
	return namespace, ok && namespace.Phase() != graph.Live
}

// cover says which kinds of hold end for the object.
func (e Ended) cover(n graph.Node, inv *inventory.Inventory) (suspension, breaker bool) {
	for record, terms := range n.Suspensions() {
		if left, ends := e.left(record); ends && terms.ActiveAt(inv.Now) && !slices.Contains(left, n.Namespace()) {
			suspension, breaker = suspension || !terms.Breaker, breaker || terms.Breaker
		}
	}
	return suspension, breaker
}
