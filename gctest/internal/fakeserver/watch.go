package fakeserver

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

type change struct {
	revision      uint64
	key           key
	before, after *object // nil if there is none
}

// seenThrough gives a selection's event, or no object. An object that enters
// the selection is added, and one that leaves it is deleted as it last was.
func (c change) seenThrough(chosen selection) (watch.EventType, *object) {
	switch was, is := chosen.matches(c.key, c.before), chosen.matches(c.key, c.after); {
	case was && is:
		return watch.Modified, c.after
	case is:
		return watch.Added, c.after
	case was:
		last := c.before.DeepCopy()
		last.SetResourceVersion(strconv.FormatUint(c.revision, 10))
		return watch.Deleted, last
	}
	return "", nil
}

func (s *Server) publish(k key, before, after *object) {
	c := change{s.revision, k, before, after}
	s.history = append(s.history, c)
	s.watchers = slices.DeleteFunc(s.watchers, (*watcher).stopped)
	for _, w := range s.watchers {
		w.offer(c)
	}
}

// Close ends every watch.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watchers {
		w.Stop()
	}
}

// Watch starts after the options' resource version, with the present objects
// if they name none, and with the next change if there are no options.
func (t *Tracker) Watch(gvr schema.GroupVersionResource, ns string, opts ...metav1.ListOptions) (watch.Interface, error) {
	return t.watch(gvr, ns, first(opts), len(opts) == 0)
}

// WatchChanges starts with the next change, and takes only the selectors from the options.
func (t *Tracker) WatchChanges(gvr schema.GroupVersionResource, ns string, options metav1.ListOptions) (watch.Interface, error) {
	return t.watch(gvr, ns, options, true)
}

func (t *Tracker) watch(gvr schema.GroupVersionResource, ns string, options metav1.ListOptions,
	fromNow bool) (watch.Interface, error) {
	if streaming := options.SendInitialEvents; streaming != nil && *streaming {
		return nil, apierrors.NewBadRequest("the fake has no streaming lists") // so a reflector lists
	}
	chosen, err := newSelection(keyFor(gvr, ns, ""), options)
	if err != nil {
		return nil, err
	}
	defer t.lock()()
	s := t.Server
	w := &watcher{
		chosen: chosen, scheme: schemeFor(t.scheme, gvr.GroupVersion()),
		events: make(chan watch.Event, watch.DefaultChanSize), stop: make(chan struct{}),
	}
	switch version := options.ResourceVersion; {
	case fromNow:
	case version == "" || version == "0":
		for _, k := range s.selected(chosen) {
			w.offer(change{key: k, after: s.objects[k]})
		}
	default:
		after, err := strconv.ParseUint(version, 10, 64)
		if err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("the resource version %q is not a number", version))
		}
		for _, c := range s.history {
			if c.revision > after {
				w.offer(c)
			}
		}
	}
	s.watchers = append(s.watchers, w)
	return w, nil
}

// schemeFor copies what a watcher needs, since controller-runtime adds to its
// scheme under a lock that a write through another client does not hold.
func schemeFor(scheme *runtime.Scheme, version schema.GroupVersion) *runtime.Scheme {
	part := runtime.NewScheme()
	for kind := range scheme.KnownTypes(version) {
		if o, err := scheme.New(version.WithKind(kind)); err == nil {
			part.AddKnownTypeWithName(version.WithKind(kind), o)
		}
	}
	return part
}

// A watcher has an event in its channel by the time that the write returns.
// What does not fit waits in a backlog, where client-go's watcher would panic.
type watcher struct {
	chosen selection
	scheme *runtime.Scheme
	events chan watch.Event
	stop   chan struct{}

	mu      sync.Mutex
	backlog []watch.Event // while it has any, drain runs
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

func (w *watcher) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stopped() {
		close(w.stop)
		w.closeIfIdle()
	}
}

func (w *watcher) stopped() bool {
	select {
	case <-w.stop:
		return true
	default:
		return false
	}
}

func (w *watcher) closeIfIdle() {
	if w.stopped() && len(w.backlog) == 0 {
		close(w.events)
	}
}

func (w *watcher) offer(c change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	eventType, seen := c.seenThrough(w.chosen)
	if w.stopped() || seen == nil {
		return
	}
	o, err := decode(w.scheme, seen)
	event := watch.Event{Type: eventType, Object: o}
	if err != nil {
		event = watch.Event{Type: watch.Error, Object: &apierrors.NewInternalError(err).ErrStatus}
	}
	if len(w.backlog) == 0 {
		select {
		case w.events <- event:
			return
		default:
			go w.drain()
		}
	}
	w.backlog = append(w.backlog, event)
}

func (w *watcher) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.backlog) > 0 {
		next := w.backlog[0]
		w.mu.Unlock()
		select {
		case w.events <- next:
		case <-w.stop:
		}
		w.mu.Lock()
		w.backlog = w.backlog[1:]
		if w.stopped() {
			w.backlog = nil
		}
	}
	w.closeIfIdle()
}
