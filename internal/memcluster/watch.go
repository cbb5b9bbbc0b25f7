package memcluster

import (
	"context"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// A watch can start this many events back, at least.
const eventsKept = 1024

// history is a kind's recent events, and who is watching.
type history struct {
	events   []change
	oldest   uint64 // a watch cannot start before this revision
	watchers []*watcher
}

type change struct {
	revision uint64
	before   graph.Object
	kube.WatchEvent
}

// A watcher's queue has no limit, so a slow reader loses nothing.
type watcher struct {
	namespace string
	queue     []kube.WatchEvent
	wake      chan struct{}
	ended     bool
	err       error
}

func (w *watcher) send(event kube.WatchEvent) {
	if w.namespace == "" || w.namespace == event.Object.Namespace || event.Type == watch.Bookmark {
		w.queue = append(w.queue, event)
		w.raise()
	}
}

func (w *watcher) raise() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (h *history) add(revision uint64, before graph.Object, event kube.WatchEvent) {
	if len(h.events) == 2*eventsKept {
		h.oldest = h.events[eventsKept-1].revision
		h.events = slices.Delete(h.events, 0, eventsKept)
	}
	h.events = append(h.events, change{revision, before, event})
	for _, w := range h.watchers {
		w.send(event)
	}
}

func (h *history) endWatches(err error) {
	for _, w := range h.watchers {
		w.ended, w.err = true, err
		if err != nil {
			w.queue = nil
		}
		w.raise()
	}
	h.watchers = nil
}

// Expire ends the watches of a kind, loses the events that they have not delivered, and lets none resume.
func (c *Cluster) Expire(kind schema.GroupKind) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.tables[kind]; t != nil {
		t.history.events, t.history.oldest = nil, c.revision
		t.history.endWatches(errExpired())
		clear(t.pages)
	}
}

func errExpired() error { return apierrors.NewResourceExpired("the resource version is too old") }

func (c client) Watch(ctx context.Context, r kube.Resource, options kube.WatchOptions, deliver func(kube.WatchEvent)) error {
	t, w, err := c.subscribe(r, options)
	if err != nil {
		return err
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		t.history.watchers = slices.DeleteFunc(t.history.watchers, func(other *watcher) bool { return other == w })
	}()

	lasts := time.Duration(options.Seconds) * time.Second
	end, bookmark := time.After(lasts), time.After(lasts-2*time.Second)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-end:
			return nil
		case <-bookmark:
			c.mu.Lock()
			if !w.ended {
				w.send(kube.WatchEvent{Type: watch.Bookmark, Object: graph.Object{Version: c.version()}})
			}
			c.mu.Unlock()
		case <-w.wake:
			c.mu.Lock()
			events, ended, err := w.queue, w.ended, w.err
			w.queue = nil
			c.mu.Unlock()
			for _, event := range events {
				deliver(event)
			}
			if ended {
				return err
			}
		}
	}
}

func (c *Cluster) subscribe(r kube.Resource, options kube.WatchOptions) (*table, *watcher, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tables[r.GroupKind()]
	if t == nil {
		return nil, nil, notRouted()
	}
	from, err := strconv.ParseUint(options.Version, 10, 64)
	if err != nil {
		return nil, nil, apierrors.NewBadRequest(err.Error())
	}
	if from < t.history.oldest {
		return nil, nil, errExpired()
	}
	w := &watcher{namespace: options.Namespace, wake: make(chan struct{}, 1)}
	for _, past := range t.history.events {
		if past.revision > from {
			w.send(past.WatchEvent)
		}
	}
	t.history.watchers = append(t.history.watchers, w)
	return t, w, nil
}
