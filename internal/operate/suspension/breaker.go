package suspension

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
)

// Area is where the breaker's hold is to end. The zero value is the cluster-scoped objects.
type Area struct {
	Everywhere bool
	Namespace  string
}

// Release is the end of one breaker record's hold in an area.
type Release struct {
	Area Area

	record Record
	left   []string // where it goes on holding
}

func (r Release) String() string {
	if r.Area.Everywhere {
		return "the breaker's hold"
	}
	return "the breaker's hold " + holds.Describe(r.Area.Namespace)
}

func breakerIn(namespace string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: annotations.BreakerRecord}
}

func (r Records) findReleases(ctx context.Context, e *Ending, area Area) error {
	if area.Everywhere {
		return r.findWhole(ctx, e, area, breakerIn(annotations.ClusterRecords))
	}
	tenant := area.Namespace != "" && area.Namespace != annotations.ClusterRecords
	if tenant { // it may have a collector of its own
		if err := r.findWhole(ctx, e, area, breakerIn(area.Namespace)); err != nil {
			return err
		}
	}
	record, err := r.get(ctx, breakerIn(annotations.ClusterRecords))
	if tenant && apierrors.IsForbidden(err) {
		e.Hidden = true
		return nil
	}
	if err != nil || !record.holds() || !record.Breaker || !record.covers(area.Namespace) {
		return err
	}
	held, err := r.namespacesHeld(ctx, record)
	if err != nil {
		return err
	}
	left := slices.DeleteFunc(held, func(name string) bool { return name == area.Namespace })
	e.Releases = append(e.Releases, Release{area, *record, left})
	return nil
}

// findWhole finds a record that holds nowhere outside the area.
func (r Records) findWhole(ctx context.Context, e *Ending, area Area, lease types.NamespacedName) error {
	record, err := r.get(ctx, lease)
	if apierrors.IsForbidden(err) {
		var found bool
		found, err = r.tryRemove(ctx, lease)
		if found {
			record = &Record{Lease: lease}
		}
	}
	if record != nil {
		e.Releases = append(e.Releases, Release{Area: area, record: *record})
	}
	return err
}

func (r *Record) covers(namespace string) bool {
	return (&graph.Suspension{Namespace: r.Namespace, Namespaces: r.Namespaces}).Covers(namespace)
}

// namespacesHeld spells out a record that holds everywhere.
func (r Records) namespacesHeld(ctx context.Context, record *Record) ([]string, error) {
	switch {
	case record.Namespace != "":
		return []string{record.Namespace}, nil
	case record.Namespaces != nil:
		return slices.Clone(record.Namespaces), nil
	}
	list, err := r.Client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("it holds everywhere, and the other namespaces cannot be listed: %w", err)
	}
	held := []string{""}
	for _, namespace := range list.Items {
		held = append(held, namespace.GetName())
	}
	return held, nil
}

// Release accepts what the breaker holds in the area as garbage.
// It fails with a conflict if the record has changed since it was found.
func (r Records) Release(ctx context.Context, release Release) (err error) {
	if record := release.record; len(release.left) == 0 {
		err = r.remove(ctx, record.Lease, record.resourceVersion)
	} else {
		record.Namespaces, record.Released = release.left, []string{release.Area.Namespace}
		_, err = r.store(ctx, record)
	}
	if err != nil {
		return fmt.Errorf("cannot end %s: %w", release, err)
	}
	return nil
}

// Narrow makes that version of a breaker's record hold only in the given namespaces. It accepts
// nothing as garbage: what dangles in the others is counted again.
func (r Records) Narrow(ctx context.Context, lease types.NamespacedName, resourceVersion string, left []string) error {
	record, err := r.get(ctx, lease)
	if record == nil {
		return err
	}
	if record.resourceVersion != resourceVersion {
		return apierrors.NewConflict(leases.GroupResource(), lease.Name, errors.New("it has changed since it was read"))
	}
	// Deleting a record accepts what it holds, so it must first hold nothing. Nil would be everywhere.
	record.Namespaces, record.Released = append([]string{}, left...), nil
	resourceVersion, err = r.store(ctx, *record)
	if err != nil || len(left) > 0 {
		return err
	}
	return r.remove(ctx, lease, resourceVersion)
}
