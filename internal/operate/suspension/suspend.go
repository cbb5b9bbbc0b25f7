package suspension

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
)

// MostRoots keeps a record within the 256 KiB that an object's annotations may take.
const MostRoots = 6000

const pollInterval = 100 * time.Millisecond

// Receipt is a suspension that has been recorded at least once.
type Receipt struct {
	Scope holds.Scope
	Hold
	// NotInNamespace and NotCopied say why one of a namespaced scope's two records was not written.
	NotInNamespace, NotCopied error
}

// Suspend writes the scope's records under a fresh ID. If there are any, they
// take the new terms and still hold for the objects that they held for.
func (r Records) Suspend(ctx context.Context, scope holds.Scope, terms annotations.Suspension) (Receipt, error) {
	terms.ID, terms.Namespace, terms.Target = string(uuid.NewUUID()), scope.Namespace, scope.String()
	receipt, leases := Receipt{Scope: scope}, scope.Leases()
	if len(leases) > 1 {
		local, _ := r.get(ctx, leases[0]) // the write of it reports the error
		if local.holds() {
			terms.Roots, terms.Copied = union(terms.Roots, local.Roots), local.Copied
		}
		// The copy comes first, so that the other record can say whether there is one.
		inCluster := Record{Suspension: terms, Lease: leases[1]}
		inCluster.Copied = false
		receipt.NotCopied = r.write(ctx, &inCluster)
		if receipt.NotCopied == nil {
			terms.Roots, terms.Copied, receipt.Leases = inCluster.Roots, true, leases[1:]
		}
	}
	record := Record{Suspension: terms, Lease: leases[0]}
	err := r.write(ctx, &record)
	receipt.Suspension = record.Suspension
	switch {
	case err == nil:
		receipt.Leases = append([]types.NamespacedName{record.Lease}, receipt.Leases...)
	case len(receipt.Leases) > 0:
		receipt.NotInNamespace = err
	case NoNamespace(err) && receipt.NotCopied != nil:
		return receipt, receipt.NotCopied
	default:
		return receipt, err
	}
	return receipt, nil
}

// NoNamespace reports whether a write failed because its namespace is absent or terminating.
func NoNamespace(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// write adds the roots of the record that it replaces.
func (r Records) write(ctx context.Context, record *Record) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		earlier, err := r.get(ctx, record.Lease)
		if err != nil {
			return err
		}
		record.resourceVersion = ""
		if earlier != nil {
			record.resourceVersion = earlier.resourceVersion
		}
		if earlier.holds() {
			record.Roots = union(record.Roots, earlier.Roots)
		}
		record.Roots = record.Roots[:min(len(record.Roots), MostRoots)]
		_, err = r.store(ctx, *record)
		return err
	})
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

// AwaitConfirmation returns when a collector has acknowledged each suspension,
// which it does once it has no write in flight there. If the context ends first, it returns the others.
func (r Records) AwaitConfirmation(ctx context.Context, receipts []Receipt) (unconfirmed []Receipt) {
	unconfirmed = slices.Clone(receipts)
	_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		unconfirmed = slices.DeleteFunc(unconfirmed, func(receipt Receipt) bool { return r.confirmed(ctx, receipt) })
		return len(unconfirmed) == 0, nil
	})
	return unconfirmed
}

// confirmed is content with one record, since a collector acknowledges only those in its namespaces.
func (r Records) confirmed(ctx context.Context, receipt Receipt) bool {
	return slices.ContainsFunc(receipt.Leases, func(lease types.NamespacedName) bool {
		record, _ := r.get(ctx, lease) // the next poll asks again
		return record != nil && record.ID == receipt.ID && record.acknowledged
	})
}
