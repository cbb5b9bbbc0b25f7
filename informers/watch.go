package informers

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// A stream is one watch request.
type stream struct {
	cancel   context.CancelFunc
	done     chan struct{}
	advanced signal
	bookmark bool // one has come; guarded by the lock

	// Good once done is closed.
	err       error
	lasted    time.Duration
	delivered bool
}

func (r *reflector) startWatch(ctx context.Context, seconds int) {
	options := kube.WatchOptions{Namespace: r.namespace, Seconds: seconds}
	var epoch int
	var lost bool
	r.in.locked(func() { options.Version, epoch, lost = r.position, r.in.epoch, r.lost })
	if lost { // the informers started over just now, and have woken the reflector
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &stream{cancel: cancel, done: make(chan struct{}), advanced: newSignal()}
	r.watch = s
	go func() {
		defer close(s.done)
		began := time.Now()
		s.err = r.in.client.Watch(ctx, r.kind.Resource, options, func(event kube.WatchEvent) {
			s.delivered = true
			r.in.lock.Lock()
			defer r.in.lock.Unlock()
			if epoch == r.in.epoch {
				s.bookmark = s.bookmark || event.Type == watch.Bookmark
				r.apply(event)
				s.advanced.raise()
			}
		})
		s.lasted = time.Since(began)
	}()
}

func (r *reflector) stopWatch() {
	if r.watch != nil {
		r.watch.cancel()
		<-r.watch.done
		r.watch = nil
	}
}

// endWatch takes in a watch that is over, and returns its failure. A server that
// is too busy for a watch is not sent a list instead, unless that goes on for long.
func (r *reflector) endWatch() error {
	listAfter := 30 * time.Second
	if r.size <= pageSize {
		listAfter = 5 * time.Second // its list is one request, as a watch is
	}
	err, delivered := r.watch.failure(), r.watch.delivered
	r.stopWatch()
	r.watchAfter = time.Now().Add(kube.RetryAfter(err))
	if delivered || r.refusedSince.IsZero() {
		r.refusedSince = time.Now()
	}
	busy := apierrors.IsTooManyRequests(err) || apierrors.IsServerTimeout(err)
	if !busy || time.Since(r.refusedSince) >= listAfter {
		r.refusedSince = time.Time{}
		r.in.locked(func() { r.lost = r.lost || err != nil })
	}
	return err
}

// ended accepts nil, which never ends.
func (s *stream) ended() <-chan struct{} {
	if s == nil {
		return nil
	}
	return s.done
}

// failure is nil if the watch can simply be resumed.
func (s *stream) failure() error {
	switch {
	case s.err != nil && !errors.Is(s.err, kube.ErrInterrupted):
		return s.err
	case !s.delivered && s.lasted < time.Second:
		return errors.Join(errors.New("its watch ends as soon as it starts"), s.err)
	}
	return nil
}

func (r *reflector) apply(event kube.WatchEvent) {
	in, o := r.in, event.Object
	if !atMost(o.Version, r.position) {
		r.position = o.Version
	}
	r.saw(o.Version)
	if event.Type == watch.Bookmark || o.UID == "" {
		return
	}
	if r.kind.Resource == kube.CRDs || r.kind.Resource == kube.APIServices {
		in.catalog.wake.raise()
	}
	n, known := in.graph.Node(o.UID)
	switch {
	case known && !in.speaksFor(r.kind, n):
	case event.Type == watch.Deleted:
		in.deleted(r.kind, o)
	case !r.kind.retired:
		delete(in.unconfirmed, o.UID)
		if !known || n.Kind() != o.Kind || !atMost(o.Version, n.Version()) {
			in.graph.Put(o)
		}
	}
}

// catchUp swaps the watch for a short one, because the server sends a bookmark
// two seconds before a watch's end. It reports whether the graph reached the version.
func (r *reflector) catchUp(ctx context.Context, version string) bool {
	const seconds = 3
	reached, passed := false, false
	r.in.locked(func() { reached = atMost(version, r.position) })
	if reached {
		return true
	}
	r.stopWatch()
	r.startWatch(ctx, seconds)
	if r.watch == nil {
		return false
	}
	for timeout := time.After(seconds * time.Second); !reached && !passed; {
		over := false
		select {
		case <-r.watch.advanced:
		case <-r.watch.done:
			over = true
		case <-timeout:
			over = true
		}
		r.in.locked(func() { reached, passed = atMost(version, r.position), over || r.watch.bookmark })
	}
	return reached
}
