package repair

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/operate/suspension"
	"github.com/cascadegc/cascadegc/propagation"
)

// mostReadings bounds the tries at a record that a collector keeps changing.
const mostReadings = 3

// judgeBreakers says where each tripped breaker may end its hold and where not, if only these findings are left.
func judgeBreakers(inv *inventory.Inventory, findings []check.Finding) (ending, staying []Attempt) {
	unread := slices.ContainsFunc(inv.Partial(), func(g inventory.Gap) bool { return !g.Harmless() })
	for record, terms := range inv.Graph.Suspensions() {
		if !terms.Breaker {
			continue
		}
		id, all := inventory.IDOf(record), namespacesOf(terms)
		stay := func(namespaces []string, reason string) {
			staying = append(staying, Attempt{ID: id, Namespaces: namespaces, Reason: reason})
		}
		read := all
		if inv.Namespace != "" {
			read = []string{inv.Namespace}
		}
		switch {
		case inv.Namespace != "" && all == nil:
			stay(read, "it covers the whole cluster, which only -A looks at")
			continue
		case all != nil && len(all) == 0: // a record that holds nowhere is only left to delete
			read = nil
		case inv.Namespace != "" && !slices.Contains(all, inv.Namespace):
			continue
		}
		held, reason := heldBy(inv, record, findings)
		if len(held) > 0 {
			stay(held, reason)
		}
		clean := without(read, held)
		switch {
		case len(clean) == 0 && len(held) > 0:
		case unread:
			stay(clean, "it may hold objects that could not be read")
		default:
			ending = append(ending, Attempt{
				ID: id, Namespaces: clean, Reason: "the breaker has nothing left to hold",
				resourceVersion: record.Version(), left: without(all, clean),
			})
		}
	}
	return ending, staying
}

// namespacesOf lists where a breaker holds. It is nil for everywhere.
func namespacesOf(terms *graph.Suspension) []string {
	switch {
	case terms.Namespace == "":
		return terms.Namespaces
	case terms.Covers(terms.Namespace):
		return []string{terms.Namespace}
	}
	return []string{}
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(some, name) })
}

// heldBy lists the namespaces in which the record holds the object of some finding.
func heldBy(inv *inventory.Inventory, record graph.Node, findings []check.Finding) (namespaces []string, reason string) {
	held, reason := map[string]bool{}, "it holds objects that no repair saves"
	for _, f := range findings {
		n, _ := inv.Graph.Node(f.UID)
		if hold := inventory.Rules().AsDependent(n, inv.Now).Hold; hold != propagation.Breaker && hold != propagation.Suspended {
			continue
		}
		for covering := range n.Suspensions() {
			if covering != record {
				continue
			}
			held[n.Namespace()] = true
			if f.Repair != nil {
				reason = "more objects arrived during the repair, so run it again"
			}
		}
	}
	return slices.Sorted(maps.Keys(held)), reason
}

// Reader reads the same part of the cluster again.
type Reader func(context.Context) (*inventory.Inventory, error)

// EndHolds ends the breakers' holds where a new reading finds nothing to hold, since a restore may
// have gone on during the repairs. It ends none unless every repair was made.
func (r *Repairs) EndHolds(ctx context.Context, read Reader, records suspension.Records) {
	if r.Failed() > 0 {
		r.keepTripped("not every change was made")
		return
	}
	var ended []Attempt
	for reading := 1; len(r.Breakers) > 0; reading++ {
		inv, err := read(ctx)
		if err != nil {
			for i := range r.Breakers {
				r.Breakers[i].record(err)
			}
			break
		}
		ending, staying := judgeBreakers(inv, check.Run(inv).Findings)
		r.Breakers, r.Tripped = nil, staying
		for _, a := range ending {
			err := records.Narrow(ctx, types.NamespacedName{Namespace: a.Namespace, Name: a.Name}, a.resourceVersion, a.left)
			switch {
			case apierrors.IsConflict(err) && reading < mostReadings:
				r.Breakers = append(r.Breakers, a)
			case apierrors.IsForbidden(err) && inv.Namespace != "" && inv.Namespace != a.Namespace: // a tenant has done its part
				a.Reason = "it has nothing left to hold, but you may not change its record"
				r.Tripped = append(r.Tripped, a)
			default:
				a.record(err)
				ended = append(ended, a)
			}
		}
	}
	r.Breakers = append(ended, r.Breakers...)
}

func (r *Repairs) keepTripped(reason string) {
	for _, a := range r.Breakers {
		r.Tripped = append(r.Tripped, Attempt{ID: a.ID, Namespaces: a.Namespaces, Reason: reason})
	}
	r.Breakers = nil
}
