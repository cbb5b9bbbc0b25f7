// Package suspension writes and removes the records that make collectors leave a part of the cluster alone.
package suspension

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

const fieldManager = "cascadegc"

var leases = coordinationv1.SchemeGroupVersion.WithResource("leases")

// Record is a suspension and where it is kept.
type Record struct {
	annotations.Suspension
	Lease types.NamespacedName

	resourceVersion string // empty until it is stored
	acknowledged    bool
	since           string // empty if it began when its Lease was made
}

// Records is the suspensions of one cluster.
type Records struct{ Client dynamic.Interface }

func (r Records) leases(namespace string) dynamic.ResourceInterface {
	return r.Client.Resource(leases).Namespace(namespace)
}

// get returns nil if there is no such record.
func (r Records) get(ctx context.Context, lease types.NamespacedName) (*Record, error) {
	found, err := r.leases(lease.Namespace).Get(ctx, lease.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return ptr.To(read(found)), nil
}

// store creates the record, or replaces the version of it that was read. It returns the new version.
func (r Records) store(ctx context.Context, record Record) (resourceVersion string, err error) {
	meta, err := record.Record(record.Lease.Namespace, record.Lease.Name)
	if err != nil {
		return "", err
	}
	if record.since != "" {
		meta.Annotations[annotations.Since] = record.since
	}
	lease := &unstructured.Unstructured{}
	lease.SetGroupVersionKind(coordinationv1.SchemeGroupVersion.WithKind(annotations.RecordKind.Kind))
	lease.SetName(meta.Name)
	lease.SetLabels(meta.Labels)
	lease.SetAnnotations(meta.Annotations)
	lease.SetResourceVersion(record.resourceVersion)
	if client := r.leases(meta.Namespace); record.resourceVersion == "" {
		lease, err = client.Create(ctx, lease, metav1.CreateOptions{FieldManager: fieldManager})
	} else {
		lease, err = client.Update(ctx, lease, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	if err != nil {
		return "", err
	}
	return lease.GetResourceVersion(), nil
}

// remove deletes a record, at that version unless it is empty. One that is gone already is no error.
func (r Records) remove(ctx context.Context, lease types.NamespacedName, resourceVersion string) error {
	var options metav1.DeleteOptions
	if resourceVersion != "" {
		options.Preconditions = &metav1.Preconditions{ResourceVersion: &resourceVersion}
	}
	if err := r.leases(lease.Namespace).Delete(ctx, lease.Name, options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// tryRemove is a server dry run. It tells whether there is a record, also to whoever may only delete it.
func (r Records) tryRemove(ctx context.Context, lease types.NamespacedName) (found bool, err error) {
	err = r.leases(lease.Namespace).Delete(ctx, lease.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Hold is a suspension, or a tripped breaker, with the Leases that record it.
type Hold struct {
	annotations.Suspension
	Leases []types.NamespacedName
}

// Active lists the holds that have not expired: everywhere if the caller may see
// that, or else in the given namespace and, if the caller may see that, in kube-system.
func (r Records) Active(ctx context.Context, namespace string) ([]Hold, error) {
	options := metav1.ListOptions{LabelSelector: annotations.SuspensionKey}
	list, err := r.leases(metav1.NamespaceAll).List(ctx, options)
	if apierrors.IsForbidden(err) {
		list, err = r.leases(namespace).List(ctx, options)
		if err == nil && namespace != annotations.ClusterRecords {
			if more, err := r.leases(annotations.ClusterRecords).List(ctx, options); err == nil {
				list.Items = append(list.Items, more.Items...)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	var active []Hold
	for i := range list.Items {
		record := read(&list.Items[i])
		twin := slices.IndexFunc(active, func(h Hold) bool {
			return h.ID != "" && h.ID == record.ID && !h.Breaker && h.Leases[0].Name == record.Lease.Name
		})
		switch {
		case !record.holds():
		case twin >= 0:
			active[twin].Leases = append(active[twin].Leases, record.Lease)
		default:
			active = append(active, Hold{record.Suspension, []types.NamespacedName{record.Lease}})
		}
	}
	return active, nil
}

// read leaves the terms of a record that it cannot read empty, which never expire.
func read(lease metav1.Object) Record {
	record := Record{
		Lease:           types.NamespacedName{Namespace: lease.GetNamespace(), Name: lease.GetName()},
		resourceVersion: lease.GetResourceVersion(),
	}
	stored := lease.GetAnnotations()
	err := json.Unmarshal([]byte(stored[annotations.SuspensionKey]), &record.Suspension)
	if err != nil || record.Version != annotations.Version {
		record.Suspension = annotations.Suspension{}
	}
	record.since = stored[annotations.Since]
	record.acknowledged = record.ID != "" && stored[annotations.Acknowledged] == record.ID
	return record
}

// holds reports whether the record is in force anywhere. It accepts nil.
func (r *Record) holds() bool {
	return r != nil && (r.Namespaces == nil || len(r.Namespaces) > 0) &&
		(&graph.Suspension{Until: r.Until}).ActiveAt(time.Now())
}

// records names the hold's records, as in "Lease shop/hold".
func (hold Hold) records() string {
	names := make([]string, len(hold.Leases))
	for i, lease := range hold.Leases {
		names[i] = "Lease " + lease.String()
	}
	return strings.Join(names, " and ")
}
