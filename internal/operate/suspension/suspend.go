package suspension

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/operate"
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
		record.resourceVersion, record.since = "", ""
		if earlier != nil {
			record.resourceVersion, record.since = earlier.resourceVersion, time.Now().UTC().Format(time.RFC3339)
		}
		if earlier.holds() {
			record.Roots, record.since = union(record.Roots, earlier.Roots), earlier.since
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

// Operator suspends and resumes for a user, and tells them what came of it.
type Operator struct {
	operate.Session
	Records
	Cluster *live.Cluster
}

// SuspendAll suspends each choice for that long, or for zero until it is resumed.
func (s Operator) SuspendAll(ctx context.Context, chosen []holds.Choice, reason string, span time.Duration) ([]Receipt, error) {
	terms, until := annotations.Suspension{Reason: reason, Requester: s.Cluster.User(ctx)}, "it is resumed"
	if span > 0 {
		terms.Until = time.Now().Add(s.ClockOffset(ctx)).Add(span).UTC()
		until = terms.Until.Format(time.RFC3339)
	}
	var receipts []Receipt
	for _, c := range chosen {
		terms.Roots = c.Roots
		receipt, err := s.Suspend(ctx, c.Scope, terms)
		if err != nil {
			return nil, fmt.Errorf("cannot suspend %s: %w", c, err)
		}
		receipts = append(receipts, receipt)
		s.Say("Suspended %s until %s (%s)", c, until, receipt.records())
		s.warnOfMissingRecord(receipt)
		if len(c.Roots) > MostRoots {
			s.Note("Warning: the record has room for the top %d of the tree's %d owners. What lies below the others is held "+
				"only while they exist. Suspend the namespace to hold it all.", MostRoots, len(c.Roots))
		}
	}
	s.warnOfStock(ctx, chosen)
	return receipts, nil
}

func (s Operator) warnOfStock(ctx context.Context, chosen []holds.Choice) {
	namespace := ""
	if len(chosen) > 0 && !slices.ContainsFunc(chosen, func(c holds.Choice) bool { return c.Namespace != chosen[0].Namespace }) {
		namespace = chosen[0].Namespace
	}
	if warning := collectors.Read(ctx, s.Cluster, namespace).OnSuspension(namespace); warning != "" {
		s.Note("%s", warning)
	}
}

func (s Operator) warnOfMissingRecord(r Receipt) {
	const unread = "A collector started with --namespace obeys a record in kube-system only if it may list Leases there."
	switch {
	case r.NotCopied != nil && r.Copied:
		s.Say("Its earlier copy in kube-system could not be changed, and holds on its own terms: %s", r.NotCopied)
	case r.NotCopied != nil:
		s.Say("It ends if the namespace %s is deleted, since it could not be copied to kube-system: %s", r.Namespace, r.NotCopied)
	case NoNamespace(r.NotInNamespace):
		s.Note("The namespace %s is absent or terminating, so the only record is in kube-system. %s", r.Namespace, unread)
	case r.NotInNamespace != nil:
		s.Note("Warning: the record in the namespace %s could not be written: %s. %s", r.Namespace, r.NotInNamespace, unread)
	}
}

// Confirmed reports whether a collector confirms each suspension in time. A timeout of zero is none.
func (s Operator) Confirmed(ctx context.Context, receipts []Receipt, timeout time.Duration) bool {
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	unconfirmed := s.AwaitConfirmation(limited, receipts)
	for _, r := range unconfirmed {
		s.Say("No collector confirmed the suspension of %s. It is recorded, but if a collector is running, "+
			"it may not have stopped yet.", r.Scope)
	}
	if len(unconfirmed) == 0 {
		s.Say("A collector has confirmed that it has stopped there.")
	}
	return len(unconfirmed) == 0
}
