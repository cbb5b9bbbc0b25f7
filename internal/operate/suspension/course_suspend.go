package suspension

import (
	"context"
	"fmt"
	"time"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/operate"
)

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
	s.Note("This holds cascadegc alone, and not the stock collector in kube-controller-manager.")
	return receipts, nil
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
