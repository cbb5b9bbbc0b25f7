package informers

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	// A server whose etcd cannot report its progress waits three seconds for a quiet
	// kind's cache to reach a version, and then fails. No API says which kind of server it is.
	pinPatience = 300 * time.Millisecond
	pinsRest    = time.Hour
)

// A pin is the version of a consistent list of CRDs that was sent after a round began.
//
// The API server keeps CRDs and all custom kinds in one etcd, whatever --etcd-servers-overrides says.
// So a list of a custom kind that is not older than the pin serves the round, and spares the server
// a question to etcd about its current version.
type pin struct {
	round   uint64
	version string
}

func (in *Informers) setPin(p pin) {
	in.locked(func() { in.barrier.pin = p })
	in.barrier.wake.raise()
}

// pinned is the oldest version that the listing may have. It is empty if it must be a consistent read.
func (l *listing) pinned() string {
	b := &l.in.barrier
	custom := l.kind.trusted && l.in.catalog.custom[l.name]
	// A kind that is past the pin has just been written to, or has versions of its own after all.
	if !custom || l.exact || l.err != nil || b.pin.round < l.round || !atMost(l.highest, b.pin.version) ||
		time.Now().Before(b.noPinsUntil) {
		return ""
	}
	return b.pin.version
}

// pinnedPage reports false if the server cannot list at the pin, or is slow to.
func (l *listing) pinnedPage(ctx context.Context, options kube.ListOptions) (_ kube.Page, served bool, _ error) {
	if err := l.awaitToken(ctx); err != nil {
		return kube.Page{}, true, err
	}
	patient, cancel := context.WithTimeout(ctx, pinPatience)
	defer cancel()
	options.NotOlderThan = l.pin
	page, err := l.send(patient, options)
	slow := errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err)
	refused := apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)
	unserved := slow || refused || err == nil && !atMost(l.pin, page.Version)
	l.in.locked(func() {
		switch b := &l.in.barrier; {
		case err == nil && !unserved:
			b.servedPin = l.pin
		case unserved && !atMost(l.pin, b.servedPin): // else the fault is this kind's, or this moment's
			b.noPinsUntil = time.Now().Add(pinsRest)
		}
	})
	return page, !unserved, err
}
