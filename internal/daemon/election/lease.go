package election

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// lease is client-go's lock with a standby's head start. It also reports the
// errors that client-go only retries. One goroutine uses it at a time.
type lease struct {
	resourcelock.Interface
	log     *slog.Logger
	abandon context.CancelFunc

	worked, wrote bool
	warned        time.Time
	refusal       error
	login         kube.Login

	renewed atomic.Pointer[time.Time] // for any goroutine; nil unless this process held the Lease when it last looked
}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.renewed.Store(nil)
		record.LeaseDurationSeconds -= int(headStart / time.Second)
	}
	if !apierrors.IsNotFound(err) {
		_ = l.note(ctx, err)
	}
	return record, raw, err
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Create)
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Update)
}

type leaseWrite func(context.Context, resourcelock.LeaderElectionRecord) error

// renew dates a renewal from before its request, since no standby can have seen it earlier.
func (l *lease) renew(ctx context.Context, record resourcelock.LeaderElectionRecord, write leaseWrite) error {
	l.wrote = true
	began := time.Now()
	err := write(ctx, record)
	if err == nil {
		l.renewed.Store(&began)
	}
	return l.note(ctx, err)
}

func (l *lease) note(ctx context.Context, err error) error {
	switch {
	case err == nil:
		l.worked = true
	case ctx.Err() != nil, apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
	case !l.worked && (l.login.Refused(err, l.log) || apierrors.IsNotFound(err)):
		l.refusal = err
		l.abandon()
	case time.Since(l.warned) > time.Minute:
		l.warned = time.Now()
		l.log.Warn("cannot use the Lease, and will keep trying", "error", err)
	}
	return err
}

// release frees the Lease if this process holds it.
func (l *lease) release(ctx context.Context) error {
	for l.wrote {
		record, _, err := l.Interface.Get(ctx)
		if err != nil || record.HolderIdentity != l.Identity() {
			return err
		}
		record.HolderIdentity, record.RenewTime = "", metav1.Now()
		// A conflict is most likely a renewal that was cancelled and landed all the same.
		if err := l.Interface.Update(ctx, *record); !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}
