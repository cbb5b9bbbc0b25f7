package deletion

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// AcknowledgementTimeout is how long a collector has to take on a wind-down.
const AcknowledgementTimeout = 5 * time.Second

// Observer is told how a deletion is going.
type Observer interface {
	Progressed(Progress)
	// Unacknowledged is called once, with the requests that no collector has taken on.
	Unacknowledged([]Receipt)
	// Hurried is called for each object that was given its grace period in the collector's stead.
	Hurried(id graph.Identity, err error)
	// Withheld is called once if an object is left to a collector because the caller may not read the suspensions.
	Withheld()
}

// ErrTimeout is a tree that is still there when the time is up.
var ErrTimeout = errors.New("timed out")

// Await returns when the tree is gone. Meanwhile it carries out those of the
// wind-downs that no collector acknowledges. A timeout of zero is none.
func (w *Watch) Await(ctx context.Context, windDowns []Receipt, timeout time.Duration, observer Observer) error {
	if timeout == 0 {
		return w.follow(ctx, windDowns, observer, true)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := w.follow(limited, windDowns, observer, true); err == nil || limited.Err() == nil || ctx.Err() != nil {
		return err
	}
	// The time may have run out during the read that confirms the end.
	last, cancel := context.WithTimeout(ctx, 2*brokenPatience)
	defer cancel()
	if finished, _ := w.Finished(last); finished {
		return nil
	}
	return ErrTimeout
}

// HandOver returns when a collector has acknowledged each wind-down, or else
// when every descendant has its grace period, if need be from the caller.
func (w *Watch) HandOver(ctx context.Context, windDowns []Receipt, observer Observer) error {
	return w.follow(ctx, windDowns, observer, false)
}

func (w *Watch) follow(ctx context.Context, windDowns []Receipt, observer Observer, toTheEnd bool) error {
	overdue, looks := time.After(AcknowledgementTimeout), time.NewTicker(lookInterval)
	defer looks.Stop()
	substitute, standingIn := newFallback(w, observer), false
	for {
		if err := w.pollNamespaces(ctx, time.Now()); err != nil {
			return err
		}
		progress, looked := w.look(time.Now())
		if looked {
			observer.Progressed(progress)
		}
		windDowns = w.unacknowledged(windDowns)
		var handedOver bool
		var err error
		switch {
		case len(windDowns) == 0:
			handedOver = true
		case standingIn, !slices.ContainsFunc(windDowns, Receipt.recorded): // no collector can know of them
			handedOver, err = substitute.pass(ctx, windDowns)
		case !toTheEnd && !slices.ContainsFunc(windDowns, Receipt.acknowledgeable):
			handedOver, err = substitute.needless(ctx, windDowns)
		}
		if err != nil || handedOver && !toTheEnd {
			return err
		}
		if looked && len(progress.Pending) == 0 {
			if finished, err := w.Finished(ctx); finished || err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-looks.C:
		case <-overdue:
			standingIn = true
			if left := w.Outstanding(windDowns); len(left) > 0 {
				observer.Unacknowledged(left)
			}
		}
	}
}

// needless reports whether the grace period has reached the whole tree without
// the fallback. That takes the place of an acknowledgement that cannot be written.
func (s *fallback) needless(ctx context.Context, windDowns []Receipt) (bool, error) {
	if s.lacksGrace(windDowns) {
		return false, nil
	}
	if err := s.informers.Sync(ctx); err != nil {
		return false, err
	}
	return !s.lacksGrace(windDowns), nil
}

// lacksGrace also counts the objects that the fallback may not delete.
func (s *fallback) lacksGrace(windDowns []Receipt) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, rules := time.Now().Add(windDowns[0].clockOffset), inventory.Rules()
	g, reach := s.shadow(windDowns, now)
	return slices.ContainsFunc(reach, func(uid types.UID) bool {
		n, _ := g.Node(uid)
		return rules.AsDependent(n, now).Grace != nil
	})
}

// Outstanding lists the wind-downs that a collector could have acknowledged, and none has.
func (w *Watch) Outstanding(windDowns []Receipt) []Receipt {
	return slices.DeleteFunc(w.unacknowledged(windDowns), func(r Receipt) bool { return !r.acknowledgeable() })
}

func (w *Watch) unacknowledged(windDowns []Receipt) (left []Receipt) {
	w.locked(func() { left = slices.DeleteFunc(slices.Clone(windDowns), w.acknowledged) })
	return left
}

func (w *Watch) acknowledged(r Receipt) bool {
	last := w.members[r.Root.UID].Marks
	if n, there := w.graph.Node(r.Root.UID); there {
		last = ptr.To(n.Marks())
	}
	return last != nil && last.Deletion != nil && last.Deletion.ID == r.Record.ID && last.Deletion.Acknowledged
}
