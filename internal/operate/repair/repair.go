// Package repair makes the repairs that check finds, and then ends the holds that they leave empty.
package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Repairs is what can be repaired, and once Apply has run, what came of it.
type Repairs struct {
	Repairs []Attempt `json:"repairs"`
	// Remaining is the findings that a person has to decide on.
	Remaining []check.Finding `json:"remaining"`
	// Unlinked is the references in a backup that are not put back, each with the reason.
	Unlinked []Attempt `json:"unlinked,omitempty"`
	// Breakers is the records of the tripped breakers that, in some namespaces, hold nothing once the repairs are made.
	Breakers []Attempt `json:"breakers,omitempty"`
	// Tripped is the records of those that stay tripped, each with the reason.
	Tripped []Attempt       `json:"tripped,omitempty"`
	Applied bool            `json:"applied"`
	Partial []inventory.Gap `json:"partial,omitempty"`
	// HoldsHidden is that of the inventory.
	HoldsHidden bool `json:"holdsHidden,omitempty"`
}

// Attempt is one write.
type Attempt struct {
	inventory.ID
	Type   check.Type `json:"type,omitempty"`
	Reason string     `json:"reason"`
	*check.Repair
	// Reference, in place of a patch, is one to add.
	Reference *metav1.OwnerReference `json:"reference,omitempty"`
	Done      bool                   `json:"done"`
	Error     string                 `json:"error,omitempty"`
	// Namespaces, for a breaker, is where its hold ends or stays. It is empty for all of a hold that has no bounds.
	Namespaces []string `json:"namespaces,omitempty"`

	resourceVersion string   // of a breaker's record
	left            []string // where it goes on holding
}

// Propose sorts a report's findings by whether they can be repaired.
func Propose(inv *inventory.Inventory, report *check.Report) *Repairs {
	r := &Repairs{Repairs: []Attempt{}, Remaining: []check.Finding{}, Partial: report.Partial, HoldsHidden: inv.HoldsHidden}
	for _, f := range report.Findings {
		if f.Repair == nil {
			r.Remaining = append(r.Remaining, f)
		} else {
			r.Repairs = append(r.Repairs, Attempt{ID: f.ID, Type: f.Type, Reason: f.Reason, Repair: f.Repair})
		}
	}
	r.Breakers, r.Tripped = judgeBreakers(inv, r.Remaining)
	return r
}

// Cluster is what a repair needs of a live cluster.
type Cluster interface {
	Current(ctx context.Context, id inventory.ID) (graph.Object, error)
	ClientFor(id inventory.ID) (metadata.ResourceInterface, error)
}

// Apply makes each repair that it can. EndHolds follows it.
func (r *Repairs) Apply(ctx context.Context, cluster Cluster) {
	r.Applied = true
	for i := range r.Repairs {
		r.Repairs[i].record(r.Repairs[i].apply(ctx, cluster))
	}
}

// Failed counts the writes that were tried in vain.
func (r *Repairs) Failed() int {
	return len(slices.DeleteFunc(slices.Concat(r.Repairs, r.Breakers), func(a Attempt) bool { return a.Error == "" }))
}

func (a *Attempt) record(err error) {
	a.Done = err == nil
	if err != nil {
		a.Error = err.Error()
	}
}

func (a *Attempt) apply(ctx context.Context, cluster Cluster) error {
	// No precondition on the object can guard its owner, and a link to one that is going would doom it.
	owner, err := cluster.Current(ctx, a.Owner)
	if err != nil {
		return fmt.Errorf("read its owner again: %w", err)
	}
	if owner.Phase() != graph.Live && a.Type != check.VersionNotServed {
		return errors.New("its owner is being deleted")
	}
	client, err := cluster.ClientFor(a.ID)
	if err != nil {
		return err
	}
	if a.Reference != nil {
		return a.addReference(ctx, client)
	}
	err = a.Patch.Send(ctx, client, a.Name)
	if kube.Stale(err) {
		return fmt.Errorf("it has changed since it was read, or the server finds the result invalid: %w", err)
	}
	return err
}
