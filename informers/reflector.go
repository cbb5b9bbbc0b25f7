package informers

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// A reflector lists and watches one kind, in one namespace or in all. It stands in
// for client-go's reflector, which hides its position and its failures, and the
// barrier needs both.
type reflector struct {
	in   *Informers
	kind *kind
	wake signal

	// Guarded by the lock.
	source
	position    string // the graph has every change up to this version
	highest     string // the latest version seen by any means
	lost        bool   // the watch cannot go on from position
	readRequest readRequest
	synced      bool
	listing     bool
	forbidden   bool

	// The reflector's own goroutine's.
	watch        *stream
	large        map[string]bool // by namespace
	retries      backoff
	logged       bool
	listFailed   bool
	size         int  // of the last whole list
	sawOutage    bool // since the last good list
	grant        grant
	refusedSince time.Time // when the server began to put off its watches
	watchAfter   time.Time // as the server asked
}

// A reflectorKey outlasts a reflector, which ends when its kind changes versions.
type reflectorKey struct {
	kind      schema.GroupKind
	namespace string
}

func (f *reflector) key() reflectorKey { return reflectorKey{f.kind.GroupKind(), f.namespace} }

func newReflector(in *Informers, k *kind, namespace string) *reflector {
	return &reflector{
		grant: grant{used: in.everListed[reflectorKey{k.GroupKind(), namespace}]},
		in:    in, kind: k, wake: newSignal(), large: map[string]bool{}, lost: true, listing: true,
		source: source{name: k.String(), namespaced: k.Namespaced, namespace: namespace},
	}
}

func (f *reflector) run(ctx context.Context) {
	defer f.stopWatch()
	for ctx.Err() == nil {
		if f.retired() {
			f.drain(ctx)
			return
		}
		var retry <-chan time.Time
		if err := f.read(ctx); err != nil {
			retry = f.failed(ctx, err)
		} else if wait := time.Until(f.watchAfter); f.watch == nil && wait > 0 {
			retry = time.After(wait)
		} else if f.watch == nil {
			f.startWatch(ctx, longWatch())
		}
		f.rest(ctx, retry)
	}
}

func (f *reflector) retired() (retired bool) {
	f.in.locked(func() { retired = f.kind.retired })
	return retired
}

// rest returns when there is something to read, or a watch to resume.
func (f *reflector) rest(ctx context.Context, retry <-chan time.Time) {
	var accepted <-chan time.Time // nothing but the lack of a refusal shows it
	if f.watch != nil && !f.refusedSince.IsZero() && !f.listFailed {
		accepted = time.After(silence)
	}
	for {
		select {
		case <-ctx.Done():
		case <-f.wake:
		case <-retry:
		case <-accepted:
			f.in.locked(func() { f.err, f.brokenSince = nil, time.Time{} })
			continue
		case <-f.watch.ended():
			if err := f.endWatch(); err != nil {
				accepted, retry = nil, f.failed(ctx, err)
				continue
			}
		}
		return
	}
}

// failed marks the reflector broken, and says when to try again.
func (f *reflector) failed(ctx context.Context, err error) <-chan time.Time {
	if ctx.Err() != nil {
		return nil
	}
	in, delay, leftOut := f.in, max(f.retries.next(), kube.RetryAfter(err)), f.mayLeaveOut(ctx, err)
	in.lock.Lock()
	defer in.lock.Unlock()
	f.fail(err, time.Now())
	if !errors.Is(err, context.DeadlineExceeded) { // one kind may hang on a sound server
		in.doubtIfDown(err)
		f.sawOutage = f.sawOutage || errors.Is(err, kube.ErrUnreachable) || gatewayFailed(err)
	}
	f.listing = false
	defer in.publish(f.kind)
	defer in.barrier.wake.raise()

	if leftOut {
		if !f.forbidden {
			in.log.Debug("leaving out a forbidden kind", "resource", f.name, "namespace", f.namespace)
			f.forbidden, f.lost = true, true
			f.forgetAllBut(func(n graph.Node) bool { return n.Marks().Suspension != nil })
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

// mayLeaveOut reports whether the failure puts the reflector out of scope.
func (f *reflector) mayLeaveOut(ctx context.Context, err error) bool {
	if !f.in.options.IgnoreForbidden || f.grant.used && f.kind.GroupKind() == annotations.RecordKind {
		return false
	}
	if apierrors.IsForbidden(err) {
		f.in.locked(func() { f.silentSince = time.Time{} }) // it has answered, and the review may wait for a token
	}
	return f.in.lacks(ctx, &f.grant, f.kind.Resource, f.namespace, err)
}

// drain reads a removed kind's watch to its end, for its proofs of absence,
// since nobody can be asked afterwards.
func (f *reflector) drain(ctx context.Context) {
	if f.watch != nil {
		select {
		case <-f.watch.ended():
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
	}
	f.stopWatch()
	f.in.locked(func() {
		if successor := f.in.kinds[f.kind.GroupKind()]; successor == nil || len(successor.reflectors) == 0 {
			f.forgetAllBut(func(graph.Node) bool { return false })
		}
	})
}

func (f *reflector) holds(n graph.Node) bool {
	return n.Kind() == f.kind.GroupKind() && (f.namespace == "" || f.namespace == n.Namespace())
}

func (f *reflector) forgetAllBut(keep func(graph.Node) bool) {
	for n := range f.in.graph.NodesOf(f.kind.GroupKind()) {
		if f.holds(n) && !keep(n) {
			f.in.forget(n.UID())
		}
	}
}
