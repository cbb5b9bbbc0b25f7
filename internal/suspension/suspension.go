// Package suspension writes and removes the records that make collectors leave a part of the cluster alone.
package suspension

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/marks"
)

// MostRoots keeps a record within the 256 KiB that an object's annotations may take.
const MostRoots = 6000

// Scope is what is suspended: the whole cluster if it is zero, a namespace if
// that is all it has, or else an object with its subtree. It has no UID, so that
// it still finds its record when the object is gone.
type Scope struct {
	Namespace string
	Kind      schema.GroupKind
	Name      string
}

// ScopeOf gives an object's scope. A Namespace stands for all that is in it.
func ScopeOf(id graph.Identity) Scope {
	if id.Kind == (schema.GroupKind{Kind: "Namespace"}) {
		return Scope{Namespace: id.Name}
	}
	return Scope{id.Namespace, id.Kind, id.Name}
}

func (s Scope) String() string {
	switch {
	case s.Name != "":
		return graph.Identity{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}.String()
	case s.Namespace != "":
		return "the namespace " + s.Namespace
	}
	return "the whole cluster"
}

func (s Scope) recordName() string {
	switch {
	case s.Name != "":
		return fmt.Sprintf("cascadegc-suspend-object-%.10x", sha256.Sum256([]byte(s.String())))
	case s.Namespace != "":
		return "cascadegc-suspend-namespace-" + s.Namespace
	}
	return "cascadegc-suspend-all"
}

// homes lists where the record may be. The second is for a namespace that is absent or terminating.
func (s Scope) homes() []string {
	if s.Namespace == "" || s.Namespace == marks.ClusterRecords {
		return []string{marks.ClusterRecords}
	}
	return []string{s.Namespace, marks.ClusterRecords}
}

// Roots lists an object and every owner below it, nearest first. With those, a
// suspension still finds the leaves after the objects in between are deleted.
func Roots(n graph.Node) []types.UID {
	roots := []types.UID{n.UID()}
	for below := range n.Descendants() {
		if below.HasDependents() {
			roots = append(roots, below.UID())
		}
	}
	return roots
}

// Record is a suspension and where it is kept.
type Record struct {
	marks.Suspension
	Lease types.NamespacedName
}

// Records is the suspensions of one cluster.
type Records struct{ Client dynamic.Interface }

func (r Records) leases(namespace string) dynamic.ResourceInterface {
	return r.Client.Resource(coordinationv1.SchemeGroupVersion.WithResource("leases")).Namespace(namespace)
}

// Suspend writes the scope's record. If there is one, it takes the new terms
// and still holds for the objects that it held for.
func (r Records) Suspend(ctx context.Context, scope Scope, terms marks.Suspension) (Record, error) {
	terms.Namespace, terms.Target = scope.Namespace, scope.String()
	var record Record
	var err error
	for _, home := range scope.homes() {
		record = Record{terms, types.NamespacedName{Namespace: home, Name: scope.recordName()}}
		err = retry.OnError(retry.DefaultRetry, raced, func() error { return r.write(ctx, record) })
		if !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			break
		}
	}
	return record, err
}

func raced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

func (r Records) write(ctx context.Context, record Record) error {
	client := r.leases(record.Lease.Namespace)
	existing, err := client.Get(ctx, record.Lease.Name, metav1.GetOptions{})
	found := err == nil
	if !found && !apierrors.IsNotFound(err) {
		return err
	}
	if found {
		if earlier := read(existing); activeAt(earlier, time.Now()) {
			record.Roots = union(record.Roots, earlier.Roots)
		}
	}
	record.Roots = record.Roots[:min(len(record.Roots), MostRoots)]
	meta, err := record.Record(record.Lease.Namespace, record.Lease.Name)
	if err != nil {
		return err
	}
	lease := &unstructured.Unstructured{}
	lease.SetGroupVersionKind(coordinationv1.SchemeGroupVersion.WithKind(marks.RecordKind.Kind))
	lease.SetName(meta.Name)
	lease.SetLabels(meta.Labels)
	lease.SetAnnotations(meta.Annotations)
	if found {
		lease.SetResourceVersion(existing.GetResourceVersion())
		_, err = client.Update(ctx, lease, metav1.UpdateOptions{FieldManager: "cascadegc"})
	} else {
		_, err = client.Create(ctx, lease, metav1.CreateOptions{FieldManager: "cascadegc"})
	}
	return err
}

func union(first, second []types.UID) (all []types.UID) {
	seen := map[types.UID]bool{}
	for _, uid := range slices.Concat(first, second) {
		if !seen[uid] {
			seen[uid], all = true, append(all, uid)
		}
	}
	return all
}

// Resume removes the scope's records, and reports whether there was one.
func (r Records) Resume(ctx context.Context, scope Scope) (found bool, err error) {
	for i, home := range scope.homes() {
		removed, failure := r.remove(ctx, home, scope.recordName())
		if found = found || removed; i == 0 || !apierrors.IsForbidden(failure) { // a tenant has no say in the second
			err = errors.Join(err, failure)
		}
	}
	return found, err
}

// LiftBreaker ends the breaker's hold, and reports whether there was one. The
// namespace is that of a tenant's collector, or empty for the cluster's.
func (r Records) LiftBreaker(ctx context.Context, namespace string) (bool, error) {
	return r.remove(ctx, Scope{Namespace: namespace}.homes()[0], marks.BreakerRecord)
}

func (r Records) remove(ctx context.Context, namespace, name string) (bool, error) {
	err := r.leases(namespace).Delete(ctx, name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Active lists the records that have not expired: everywhere if the caller may
// see that, or else in the given namespace.
func (r Records) Active(ctx context.Context, namespace string) ([]Record, error) {
	options := metav1.ListOptions{LabelSelector: marks.SuspensionKey}
	list, err := r.leases(metav1.NamespaceAll).List(ctx, options)
	if apierrors.IsForbidden(err) {
		list, err = r.leases(namespace).List(ctx, options)
	}
	if err != nil {
		return nil, err
	}
	var active []Record
	for i := range list.Items {
		if record := read(&list.Items[i]); activeAt(record, time.Now()) {
			active = append(active, record)
		}
	}
	return active, nil
}

// read leaves the terms of a record that it cannot read empty, which never expire.
func read(lease metav1.Object) Record {
	record := Record{Lease: types.NamespacedName{Namespace: lease.GetNamespace(), Name: lease.GetName()}}
	if json.Unmarshal([]byte(lease.GetAnnotations()[marks.SuspensionKey]), &record.Suspension) != nil || record.Version != marks.Version {
		record.Suspension = marks.Suspension{}
	}
	return record
}

func activeAt(record Record, now time.Time) bool {
	return (&graph.Suspension{Until: record.Until}).ActiveAt(now)
}
