package suspension

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/holds"
)

// Ending is what a resume would end. Finding it changes nothing.
type Ending struct {
	Suspensions []Suspended
	Releases    []Release
	// Unsuspended is the scopes that have no record.
	Unsuspended []holds.Scope
	// Hidden means that the caller may not read kube-system, where a further hold may be.
	Hidden bool
}

// Suspended is a scope and the records that it has.
type Suspended struct {
	Scope  holds.Scope
	Leases []types.NamespacedName
}

// Find looks up the suspensions of the scopes and, unless it is nil, the breaker's hold in an area.
// It fails if the caller could end a suspension only in part.
func (r Records) Find(ctx context.Context, scopes []holds.Scope, breaker *Area) (*Ending, error) {
	e := &Ending{}
	for _, scope := range scopes {
		if err := r.findSuspension(ctx, e, scope); err != nil {
			return nil, fmt.Errorf("cannot resume %s: %w", scope, err)
		}
	}
	if breaker != nil {
		if err := r.findReleases(ctx, e, *breaker); err != nil {
			return nil, fmt.Errorf("cannot end the breaker's hold: %w", err)
		}
	}
	return e, nil
}

func (r Records) findSuspension(ctx context.Context, e *Ending, scope holds.Scope) error {
	suspended, leases := Suspended{Scope: scope}, scope.Leases()
	for i, lease := range leases {
		found, err := r.tryRemove(ctx, lease)
		if i > 0 && apierrors.IsForbidden(err) { // a tenant has no say in the copy
			err = r.requireNoCopy(ctx, e, leases[0], lease)
		}
		if err != nil {
			return err
		}
		if found {
			suspended.Leases = append(suspended.Leases, lease)
		}
	}
	if len(suspended.Leases) == 0 {
		e.Unsuspended = append(e.Unsuspended, scope)
	} else {
		e.Suspensions = append(e.Suspensions, suspended)
	}
	return nil
}

// requireNoCopy goes by the mark on the local record if the copy cannot be read.
func (r Records) requireNoCopy(ctx context.Context, e *Ending, local, inCluster types.NamespacedName) error {
	record, err := r.get(ctx, inCluster)
	copied := record.holds()
	if apierrors.IsForbidden(err) {
		e.Hidden = true
		record, err = r.get(ctx, local)
		copied = record.holds() && record.Copied
	}
	if copied {
		return fmt.Errorf("it is also recorded in the Lease %s, and you may not delete Leases there. "+
			"Nothing was changed: ask someone who may", inCluster)
	}
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// Resume removes a suspension's records. The copy goes first, so that it never outlasts the mark that tells of it.
func (r Records) Resume(ctx context.Context, s Suspended) error {
	for _, lease := range slices.Backward(s.Leases) {
		if err := r.remove(ctx, lease, ""); err != nil {
			return fmt.Errorf("cannot resume %s: %w", s.Scope, err)
		}
	}
	return nil
}

// Empty reports whether there is nothing to end.
func (e *Ending) Empty() bool { return len(e.Suspensions)+len(e.Releases) == 0 }

// Left says, for each record that changes, in which namespaces it goes on holding.
func (e *Ending) Left() map[types.NamespacedName][]string {
	left := map[types.NamespacedName][]string{}
	for _, s := range e.Suspensions {
		for _, lease := range s.Leases {
			left[lease] = nil
		}
	}
	for _, release := range e.Releases {
		left[release.record.Lease] = release.left
	}
	return left
}

// Namespaces lists where the holds end. An empty name stands for the whole
// cluster, since a cluster-scoped object can own objects anywhere.
func (e *Ending) Namespaces() (namespaces []string) {
	for _, s := range e.Suspensions {
		namespaces = append(namespaces, s.Scope.Namespace)
	}
	for _, release := range e.Releases {
		namespaces = append(namespaces, release.Area.Namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}
