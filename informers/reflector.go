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

	// Only the reflector's own goroutine uses these.
	watch        *stream
	large        map[string]bool // by namespace
	retries      backoff
	logged       bool
	listFailed   bool
	size         int  // of the kind, when a list last showed that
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

func (r *reflector) key() reflectorKey { return reflectorKey{r.kind.GroupKind(), r.namespace} }

func newReflector(in *Informers, k *kind, namespace string) *reflector {
	return &reflector{
		grant: grant{used: in.everListed[reflectorKey{k.GroupKind(), namespace}]},
		in:    in, kind: k, wake: newSignal(), large: map[string]bool{}, lost: true, listing: true,
		source: source{name: k.String(), namespaced: k.Namespaced, namespace: namespace},
	}
}

func (r *reflector) run(ctx context.Context) {
	defer r.stopWatch()
	for ctx.Err() == nil {
		if r.retired() {
			r.drain(ctx)
			return
		}
		var retry <-chan time.Time
		if err := r.read(ctx); err != nil {
			retry = r.failed(ctx, err)
		} else if wait := time.Until(r.watchAfter); r.watch == nil && wait > 0 {
			retry = time.After(wait)
		} else if r.watch == nil {
			r.startWatch(ctx, kube.LongWatch())
		}
		r.rest(ctx, retry)
	}
}

func (r *reflector) retired() (retired bool) {
	r.in.locked(func() { retired = r.kind.retired })
	return retired
}

// rest returns when there is something to read, or a watch to resume.
func (r *reflector) rest(ctx context.Context, retry <-chan time.Time) {
	var accepted <-chan time.Time // nothing but the lack of a refusal shows it
	if r.watch != nil && !r.refusedSince.IsZero() && !r.listFailed {
		accepted = time.After(silence)
	}
	for {
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-retry:
		case <-accepted:
			r.in.locked(func() { r.err, r.brokenSince = nil, time.Time{} })
			continue
		case <-r.watch.ended():
			if err := r.endWatch(); err != nil {
				accepted, retry = nil, r.failed(ctx, err)
				continue
			}
		}
		return
	}
}

// failed marks the reflector broken, and says when to try again.
func (r *reflector) failed(ctx context.Context, err error) <-chan time.Time {
	if ctx.Err() != nil {
		return nil
	}
	in, delay, leftOut := r.in, max(r.retries.next(), kube.RetryAfter(err)), r.mayLeaveOut(ctx, err)
	in.lock.Lock()
	defer in.lock.Unlock()
	r.fail(err, time.Now())
	if !errors.Is(err, context.DeadlineExceeded) { // one kind may hang on a sound server
		in.doubtIfDown(err)
		r.sawOutage = r.sawOutage || errors.Is(err, kube.ErrUnreachable) || gatewayFailed(err)
	}
	r.listing = false
	defer in.publish(r.kind)
	defer in.barrier.wake.raise()

	if leftOut {
		if !r.forbidden {
			in.log.Debug("leaving out a forbidden kind", "resource", r.name, "namespace", r.namespace)
			r.forbidden, r.lost = true, true
			r.forgetAllBut(func(n graph.Node) bool { return n.Marks().Suspension != nil })
		}
		return time.After(time.Minute)
	}
	down := errors.Is(err, kube.ErrUnreachable) || apierrors.IsUnauthorized(err)
	if (down || gatewayFailed(err) || apierrors.IsNotFound(err)) && r.retries.failures <= 3 {
		in.catalog.wake.raise()
	}
	// The catalog speaks for a server that is down, and a kind that is being removed fails for a moment.
	maybeServer := in.catalog.err != nil || down && !in.catalog.silentSince.IsZero()
	if !r.logged && !maybeServer && (r.retries.failures > 3 || apierrors.IsForbidden(err)) {
		r.logged = true
		in.log.Warn("cannot read a kind", "resource", r.name, "error", err)
	}
	return time.After(delay)
}

// mayLeaveOut reports whether the failure puts the reflector out of scope.
func (r *reflector) mayLeaveOut(ctx context.Context, err error) bool {
	if !r.in.options.IgnoreForbidden || r.grant.used && r.kind.GroupKind() == annotations.RecordKind {
		return false
	}
	if apierrors.IsForbidden(err) {
		r.in.locked(func() { r.silentSince = time.Time{} }) // it has answered, and the review may wait for a token
	}
	return r.in.lacks(ctx, &r.grant, r.kind.Resource, r.namespace, err)
}

// drain reads a removed kind's watch to its end, for its proofs of absence,
// since nobody can be asked afterwards.
func (r *reflector) drain(ctx context.Context) {
	if r.watch != nil {
		select {
		case <-r.watch.ended():
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
	}
	r.stopWatch()
	r.in.locked(func() {
		if successor := r.in.kinds[r.kind.GroupKind()]; successor == nil || len(successor.reflectors) == 0 {
			r.forgetAllBut(func(graph.Node) bool { return false })
		}
	})
}

func (r *reflector) holds(n graph.Node) bool {
	return n.Kind() == r.kind.GroupKind() && (r.namespace == "" || r.namespace == n.Namespace())
}

func (r *reflector) forgetAllBut(keep func(graph.Node) bool) {
	for n := range r.in.graph.NodesOf(r.kind.GroupKind()) {
		if r.holds(n) && !keep(n) {
			r.in.forget(n.UID())
		}
	}
}
