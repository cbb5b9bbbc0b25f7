package informers

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// A feed lists and watches one kind, in one namespace or in all. It stands in
// for client-go's reflector, which hides its position and its failures, and the
// barrier needs both.
type feed struct {
	in   *Informers
	kind *kind
	wake signal

	// Guarded by the lock.
	source
	position  string // the graph has every change up to this version
	highest   string // the latest version seen by any means
	lost      bool   // the watch cannot go on from position
	demand    demand
	synced    bool
	listing   bool
	forbidden bool

	// The feed's own goroutine's.
	watch      *stream
	large      map[string]bool // by namespace
	retries    backoff
	logged     bool
	listFailed bool
}

func newFeed(in *Informers, k *kind, namespace string) *feed {
	return &feed{
		in: in, kind: k, wake: newSignal(), large: map[string]bool{}, lost: true, listing: true,
		source: source{name: k.String(), namespaced: k.Namespaced, namespace: namespace},
	}
}

func (f *feed) run(ctx context.Context) {
	defer f.stopWatch()
	for ctx.Err() == nil {
		if f.retired() {
			f.drain(ctx)
			return
		}
		var retry <-chan time.Time
		if err := f.read(ctx); err != nil {
			retry = f.failed(ctx, err)
		} else if f.watch == nil {
			f.startWatch(ctx, longWatch())
		}
		f.rest(ctx, retry)
	}
}

func (f *feed) retired() (retired bool) {
	f.in.locked(func() { retired = f.kind.retired })
	return retired
}

// rest returns when there is something to read, or a watch to resume.
func (f *feed) rest(ctx context.Context, retry <-chan time.Time) {
	for {
		select {
		case <-ctx.Done():
		case <-f.wake:
		case <-retry:
		case <-f.watch.ended():
			err := f.watch.failure()
			if f.stopWatch(); err != nil {
				f.in.locked(func() { f.lost = true })
				retry = f.failed(ctx, err)
				continue
			}
		}
		return
	}
}

// failed marks the feed broken, and says when to try again.
func (f *feed) failed(ctx context.Context, err error) <-chan time.Time {
	if ctx.Err() != nil {
		return nil
	}
	in, delay := f.in, f.retries.next()
	in.lock.Lock()
	defer in.lock.Unlock()
	f.fail(err, time.Now())
	if !errors.Is(err, context.DeadlineExceeded) { // one kind may hang on a sound server
		in.doubtIfDown(err)
	}
	f.listing = false
	defer in.publish(f.kind)
	defer in.barrier.wake.raise()

	if apierrors.IsForbidden(err) && in.options.IgnoreForbidden {
		if !f.forbidden {
			in.log.Debug("leaving out a forbidden kind", "resource", f.name, "namespace", f.namespace)
			f.forbidden, f.lost = true, true
			f.forgetAll()
		}
		return time.After(time.Minute)
	}
	down := errors.Is(err, kube.ErrUnreachable) || apierrors.IsUnauthorized(err)
	if (down || gatewayFailed(err) || apierrors.IsNotFound(err)) && f.retries.failures <= 3 {
		in.catalog.wake.raise()
	}
	// The catalog speaks for a server that is down, and a kind that is being removed fails for a moment.
	maybeServer := in.catalog.err != nil || down && !in.catalog.silentSince.IsZero()
	if !f.logged && !maybeServer && (f.retries.failures > 3 || apierrors.IsForbidden(err)) {
		f.logged = true
		in.log.Warn("cannot read a kind", "resource", f.name, "error", err)
	}
	return time.After(delay)
}

// drain reads a removed kind's watch to its end, for its proofs of absence,
// since nobody can be asked afterwards.
func (f *feed) drain(ctx context.Context) {
	if f.watch != nil {
		select {
		case <-f.watch.ended():
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
	}
	f.stopWatch()
	f.in.locked(func() {
		if successor := f.in.kinds[f.kind.GroupKind()]; successor == nil || len(successor.feeds) == 0 {
			f.forgetAll()
		}
	})
}

func (f *feed) holds(n graph.Node) bool {
	return n.Kind() == f.kind.GroupKind() && (f.namespace == "" || f.namespace == n.Namespace())
}

func (f *feed) forgetAll() {
	for n := range f.in.graph.NodesOf(f.kind.GroupKind()) {
		if f.holds(n) {
			f.in.forget(n.UID())
		}
	}
}
