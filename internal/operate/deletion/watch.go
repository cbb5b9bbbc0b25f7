package deletion

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	// lookInterval spaces out the looks at the graph, which a large deletion changes without pause.
	lookInterval = 50 * time.Millisecond
	// brokenPatience is how long a kind that cannot be read delays the answer.
	brokenPatience = 5 * time.Second
)

// ErrUnwatched is a tree with objects that no watch shows.
var ErrUnwatched = errors.New("cannot follow the deletion")

// Watch follows one tree. Call its methods from one goroutine.
type Watch struct {
	tree        Tree
	informers   *informers.Informers
	client      kube.Client
	kinds       map[schema.GroupKind]bool // the tree's
	unwatchable map[schema.GroupKind]bool
	pace        pace
	poll        namespacePoll
	stop        context.CancelFunc
	stopped     chan struct{}
	err         error // of the informers, once stopped is closed

	mu      sync.Mutex // guards the rest, and the informers
	graph   *graph.Graph
	members members
}

// Progress is how far a deletion has come.
type Progress struct {
	Gone, Total int
	// Pending is the objects that it is waiting for, without what lies below them.
	Pending []graph.Identity
}

// Follow starts watching every kind that the caller may read and that could be
// part of the tree. Call it before the DELETE, and Close the result.
func Follow(ctx context.Context, config *rest.Config, tree Tree, lookUp NamespaceLookup) (*Watch, error) {
	config = rest.CopyConfig(config)
	config.Timeout = 0 // it would cut off the watches
	w := &Watch{
		tree: tree, kinds: tree.kinds(), graph: graph.New(), members: tree.members(), stopped: make(chan struct{}),
		poll: namespacePoll{lookUp: lookUp, roots: tree.namespaces(), ended: map[string]bool{}},
	}
	w.graph.Enable(tree.Features)
	var err error
	w.client, err = kube.New(config)
	if err != nil {
		return nil, err
	}
	w.unwatchable, err = unwatchable(ctx, w.client, tree.Roots)
	if err != nil {
		return nil, err
	}
	quiet := slog.New(slog.DiscardHandler)
	options := informers.Options{Logger: quiet, IgnoreForbidden: true, BarrierTimeout: brokenPatience, OnGone: w.onGone}
	if tree.Namespace != "" {
		options.Namespaces = []string{tree.Namespace}
	}
	w.informers, err = informers.New(config, w.graph, &w.mu, options)
	if err != nil {
		return nil, err
	}
	var running context.Context
	running, w.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(w.stopped)
		w.err = w.informers.Run(running)
	}()
	select {
	case <-w.informers.Ready():
		return w, nil
	case <-w.stopped:
	case <-ctx.Done():
	}
	w.Close()
	if w.err != nil {
		return nil, w.err
	}
	return nil, ctx.Err()
}

// unwatchable finds the roots' kinds whose API has no watch. Their objects are never in the graph, and would pass for gone.
func unwatchable(ctx context.Context, client kube.Client, roots []graph.Identity) (map[schema.GroupKind]bool, error) {
	found, err := client.Discover(ctx)
	watchable := map[schema.GroupKind]bool{}
	for _, served := range found.Resources {
		watchable[served.GroupKind()] = watchable[served.GroupKind()] || served.Collectable()
	}
	kinds := map[schema.GroupKind]bool{}
	for _, root := range roots {
		can, served := watchable[root.Kind]
		kinds[root.Kind] = served && !can
	}
	return kinds, err
}

// Close ends the watches.
func (w *Watch) Close() {
	w.stop()
	<-w.stopped
	w.client.Close()
}

func (w *Watch) onGone(n graph.Node) {
	if w.members.include(n) {
		w.members[n.UID()] = n.Object()
	}
}

func (w *Watch) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.graph.Advance(time.Now())
	f()
}

// Progress is as the watches show it now, which may be a little behind.
func (w *Watch) Progress() (p Progress) {
	w.locked(func() { p = w.survey() })
	return p
}

// look is Progress, if the pace allows it.
func (w *Watch) look(now time.Time) (p Progress, looked bool) {
	w.locked(func() {
		looked = w.pace.due(w.graph, now)
		if looked {
			p = w.survey()
			w.pace.surveyed(w.graph, w.members, p.Pending, now)
		}
	})
	return p, looked
}

func (w *Watch) survey() (p Progress) {
	p.Total = len(w.members) - len(w.tree.Departed)
	for o := range w.members.gone(w.graph) {
		if !w.unseen(o.Identity) {
			p.Gone++
		}
	}
	p.Gone = max(p.Gone-len(w.tree.Departed), 0)
	for _, namespace := range w.poll.roots {
		if w.unseen(namespace) {
			p.Pending = append(p.Pending, namespace)
		}
	}
	for _, n := range w.members.pending(w.graph, w.tree.Roots) {
		p.Pending = append(p.Pending, n.Identity())
		if _, counted := w.members[n.UID()]; !counted {
			p.Total++
		}
	}
	return p
}

// Finished reports whether the tree is gone. A watch may lag, so it confirms
// that with a consistent read of every kind. It fails if it has no way to tell.
func (w *Watch) Finished(ctx context.Context) (bool, error) {
	if err := w.pollNamespaces(ctx, time.Now()); err != nil {
		return false, err
	}
	if gone, err := w.seemsGone(); !gone {
		return false, err
	}
	if err := w.informers.Sync(ctx); err != nil {
		return false, err
	}
	return w.seemsGone()
}

// seemsGone is false while a kind of the tree has never been listed. Its feed retries that, with a backoff.
func (w *Watch) seemsGone() (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.survey().Pending) > 0 {
		return false, nil
	}
	if err := w.unwatched(); err != nil {
		return false, err
	}
	for kind := range w.kinds {
		if !w.informers.Synced(kind) {
			return false, nil
		}
	}
	return true, nil
}

// Unwatched returns an [ErrUnwatched] if it is known already that Finished will.
func (w *Watch) Unwatched() (err error) {
	w.locked(func() { err = w.unwatched() })
	return err
}

func (w *Watch) unwatched() error {
	for kind := range w.kinds {
		switch {
		case w.unwatchable[kind]:
			return fmt.Errorf("%w: the server offers no watch of %s", ErrUnwatched, kind)
		case w.graph.Kind(kind).Ignored:
			return fmt.Errorf("%w: you may not list and watch %s in %s", ErrUnwatched, kind, w.tree.scope())
		}
	}
	return nil
}

// Unreadable names the kinds that fail, and so may hide a part of the tree.
func (w *Watch) Unreadable() (resources []string) {
	w.locked(func() {
		for _, broken := range w.informers.Broken("") {
			resources = append(resources, broken.Resource)
		}
	})
	return resources
}
