package informers

import (
	"context"
	"errors"
	"math/rand/v2"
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

// longWatch varies, so that the watches do not all end together.
func longWatch() int { return 300 + rand.IntN(300) }

func (f *reflector) startWatch(ctx context.Context, seconds int) {
	options := kube.WatchOptions{Namespace: f.namespace, Seconds: seconds}
	var epoch int
	var lost bool
	f.in.locked(func() { options.Version, epoch, lost = f.position, f.in.epoch, f.lost })
	if lost { // the informers started over just now, and have woken the reflector
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &stream{cancel: cancel, done: make(chan struct{}), advanced: newSignal()}
	f.watch = s
	go func() {
		defer close(s.done)
		began := time.Now()
		s.err = f.in.client.Watch(ctx, f.kind.Resource, options, func(event kube.WatchEvent) {
			s.delivered = true
			f.in.lock.Lock()
			defer f.in.lock.Unlock()
			if epoch == f.in.epoch {
				s.bookmark = s.bookmark || event.Type == watch.Bookmark
				f.apply(event)
				s.advanced.raise()
			}
		})
		s.lasted = time.Since(began)
	}()
}

func (f *reflector) stopWatch() {
	if f.watch != nil {
		f.watch.cancel()
		<-f.watch.done
		f.watch = nil
	}
}

// endWatch takes in a watch that is over, and returns its failure. A server that
// is too busy for a watch is not sent a list instead, unless that goes on for long.
func (f *reflector) endWatch() error {
	listAfter := 30 * time.Second
	if f.size <= pageSize {
		listAfter = 5 * time.Second // its list is one request, as a watch is
	}
	err, delivered := f.watch.failure(), f.watch.delivered
	f.stopWatch()
	f.watchAfter = time.Now().Add(kube.RetryAfter(err))
	if delivered || f.refusedSince.IsZero() {
		f.refusedSince = time.Now()
	}
	busy := apierrors.IsTooManyRequests(err) || apierrors.IsServerTimeout(err)
	if !busy || time.Since(f.refusedSince) >= listAfter {
		f.refusedSince = time.Time{}
		f.in.locked(func() { f.lost = f.lost || err != nil })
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

func (f *reflector) apply(event kube.WatchEvent) {
	in, o := f.in, event.Object
	if !atMost(o.Version, f.position) {
		f.position = o.Version
	}
	f.saw(o.Version)
	if event.Type == watch.Bookmark || o.UID == "" {
		return
	}
	if f.kind.Resource == kube.CRDs || f.kind.Resource == kube.APIServices {
		in.catalog.wake.raise()
	}
	n, known := in.graph.Node(o.UID)
	switch {
	case known && !in.speaksFor(f.kind, n):
	case event.Type == watch.Deleted:
		in.deleted(f.kind, o)
	case !f.kind.retired:
		delete(in.unconfirmed, o.UID)
		if !known || n.Kind() != o.Kind || !atMost(o.Version, n.Version()) {
			in.graph.Put(o)
		}
	}
}

// catchUp swaps the watch for a short one, because the server sends a bookmark
// two seconds before a watch's end. It reports whether the graph reached the version.
func (f *reflector) catchUp(ctx context.Context, version string) bool {
	const seconds = 3
	reached, passed := false, false
	if f.in.locked(func() { reached = atMost(version, f.position) }); reached {
		return true
	}
	f.stopWatch()
	if f.startWatch(ctx, seconds); f.watch == nil {
		return false
	}
	for timeout := time.After(seconds * time.Second); !reached && !passed; {
		over := false
		select {
		case <-f.watch.advanced:
		case <-f.watch.done:
			over = true
		case <-timeout:
			over = true
		}
		f.in.locked(func() { reached, passed = atMost(version, f.position), over || f.watch.bookmark })
	}
	return reached
}
