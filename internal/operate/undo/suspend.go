package undo

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/operate/suspension"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

const (
	// SuspensionLasts is how long a running deletion is held, so that an undo that is given up leaves no hold behind.
	SuspensionLasts  = time.Hour
	suspensionReason = "gc undo is waiting to restore it"
)

func (u *Undo) holdScope() holds.Scope {
	if u.root.Kind == namespaceKind {
		return holds.Scope{Namespace: u.root.Name}
	}
	return holds.Scope{Namespace: u.root.Namespace, Kind: u.root.Kind, Name: u.root.Name}
}

// hold returns the suspension of the root's tree, or nil.
func (u *Undo) hold(ctx context.Context) (*suspension.Hold, error) {
	scope := u.holdScope()
	active, err := u.records().Active(ctx, scope.Namespace)
	for _, hold := range active {
		if hold.Target == scope.String() {
			return &hold, nil
		}
	}
	return nil, err
}

func (u *Undo) records() suspension.Records { return suspension.Records{Client: u.Server.Dynamic} }

// suspend keeps cascadegc from what the deletion has yet to take. Somebody else's suspension keeps its terms.
func (u *Undo) suspend(ctx context.Context, plan *Plan) error {
	if len(u.doomed) == 0 {
		return nil
	}
	scope := u.holdScope()
	terms := annotations.Suspension{Reason: suspensionReason, Until: time.Now().Add(SuspensionLasts).UTC()}
	if scope.Name != "" {
		terms.Roots = u.frontier()
	}
	hold, err := u.hold(ctx)
	if err == nil && (hold == nil || hold.Reason == suspensionReason) {
		_, err = u.records().Suspend(ctx, scope, terms)
	}
	plan.Suspended = err == nil
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("suspend the deletion: %w", err)
	}
	return nil
}

// frontier is the root, and the deleted owners of what is doomed. All that was taken would not fit in a Lease.
func (u *Undo) frontier() []types.UID {
	owners, roots := sets.New[types.UID](), sets.New(u.root.UID)
	for _, o := range u.doomed {
		for _, ref := range deleted.References(o) {
			owners.Insert(ref.UID)
		}
	}
	for _, o := range u.doomed {
		owners.Delete(o.UID)
	}
	for _, o := range u.file.Objects {
		if owners.Has(o.State.GetUID()) {
			roots.Insert(o.State.GetUID())
		}
	}
	return sets.List(roots)
}

// resume ends the suspension that an earlier run made.
func (u *Undo) resume(ctx context.Context, plan *Plan) error {
	hold, _ := u.hold(ctx) // whoever cannot list the records made none
	if hold == nil || hold.Reason != suspensionReason {
		return nil
	}
	err := u.records().Resume(ctx, suspension.Suspended{Scope: u.holdScope(), Leases: hold.Leases})
	plan.Suspended = err != nil
	return err
}
