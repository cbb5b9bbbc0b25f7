package informers

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Contents is one reading of all that is in a namespace.
type Contents struct {
	Objects []graph.Object // Events included
	Ignored []graph.Object // of the kinds in Options.Ignore
	// Undiscovered and Unlisted are what could not be read, but for ignored kinds.
	Undiscovered, Unlisted []Broken
}

// contentReads gathers the namespaces that are to be read together. Most kinds
// have few objects or none, and one list of the whole kind then serves them all.
type contentReads struct {
	next    *contentRead  // that has not begun
	running chan struct{} // closed when the last that began has ended; nil before the first
}

type contentRead struct {
	done  chan struct{}
	err   error
	mu    sync.Mutex
	found map[string]*Contents // by namespace
	seen  map[types.UID]bool   // Events are served twice
}

// Contents refreshes discovery, and then lists each kind in a namespace. It
// leaves the graph alone. The caller does not hold the lock.
func (in *Informers) Contents(ctx context.Context, namespace string) (Contents, error) {
	var read *contentRead
	var leads bool
	in.locked(func() {
		leads = in.contents.next == nil
		if leads {
			in.contents.next = &contentRead{done: make(chan struct{}), found: map[string]*Contents{}, seen: map[types.UID]bool{}}
		}
		read = in.contents.next
		read.found[namespace] = &Contents{}
	})
	if leads {
		read.err = in.readContents(ctx, read)
		close(read.done)
	}
	select {
	case <-read.done:
		return *read.found[namespace], read.err
	case <-ctx.Done():
		return Contents{}, ctx.Err()
	}
}

func (in *Informers) readContents(ctx context.Context, read *contentRead) error {
	const longestGathering = 500 * time.Millisecond
	var running chan struct{}
	in.locked(func() { running = in.contents.running })
	if running != nil {
		select {
		case <-running:
		case <-time.After(longestGathering):
		case <-ctx.Done():
		}
	}
	in.locked(func() { in.contents.next, in.contents.running = nil, read.done })
	if err := in.refreshCatalog(ctx); err != nil {
		return err
	}
	var resources []kube.Resource
	var undiscovered []Broken
	in.locked(func() {
		for _, k := range in.kinds {
			if k.Namespaced && k.Deletable() {
				resources = append(resources, k.Resource)
			}
		}
		for _, g := range in.catalog.gaps {
			if b, broken := g.broken(time.Now()); broken && g.namespaced {
				undiscovered = append(undiscovered, b)
			}
		}
	})

	var lists wait.Group
	for _, r := range resources {
		lists.Start(func() { in.readContentsOf(ctx, r, read) })
	}
	lists.Wait()
	undiscovered = tidy(undiscovered)
	for _, found := range read.found {
		found.Undiscovered, found.Unlisted = undiscovered, tidy(found.Unlisted)
	}
	return ctx.Err()
}

func (in *Informers) readContentsOf(ctx context.Context, r kube.Resource, read *contentRead) {
	const mostShared = 2 * objectsPerRead
	ignored := in.options.names(r)
	if len(read.found) > 1 {
		page, err := in.listPage(ctx, r, kube.ListOptions{Limit: mostShared})
		if err == nil && page.Continue == "" { // a failure may be that of an object in some other namespace
			for namespace := range read.found {
				elsewhere := func(o graph.Object) bool { return o.Namespace != namespace }
				read.add(namespace, r, ignored, slices.DeleteFunc(slices.Clone(page.Objects), elsewhere), nil)
			}
			return
		}
	}
	var lists wait.Group
	for namespace := range read.found {
		lists.Start(func() {
			objects, err := in.listAll(ctx, r, namespace)
			read.add(namespace, r, ignored, objects, err)
		})
	}
	lists.Wait()
}

func (read *contentRead) add(namespace string, r kube.Resource, ignored bool, objects []graph.Object, err error) {
	read.mu.Lock()
	defer read.mu.Unlock()
	found := read.found[namespace]
	into := &found.Objects
	if ignored {
		into = &found.Ignored
	} else if err != nil {
		found.Unlisted = append(found.Unlisted, Broken{r.String(), time.Now(), err})
	}
	for _, o := range objects {
		if !read.seen[o.UID] {
			read.seen[o.UID], *into = true, append(*into, o)
		}
	}
}

func (in *Informers) listPage(ctx context.Context, r kube.Resource, options kube.ListOptions) (kube.Page, error) {
	return kube.Retry(ctx, kube.WhileFailing, func() (kube.Page, error) {
		endTurn, err := in.awaitTurn(ctx)
		if err != nil {
			return kube.Page{}, err
		}
		defer endTurn()
		if err := in.awaitToken(ctx); err != nil {
			return kube.Page{}, err
		}
		return in.client.List(ctx, r, options)
	})
}

func (in *Informers) listAll(ctx context.Context, r kube.Resource, namespace string) (all []graph.Object, _ error) {
	for options := (kube.ListOptions{Namespace: namespace, Limit: pageSize}); ; {
		page, err := in.listPage(ctx, r, options)
		all = append(all, page.Objects...)
		if err != nil || page.Continue == "" {
			return all, err
		}
		options.Continue, options.Limit = page.Continue, kube.NextLimit(options.Limit, page.Remaining)
	}
}

// refreshCatalog returns after a discovery that began after the call has succeeded.
func (in *Informers) refreshCatalog(ctx context.Context) error {
	discovered := make(chan struct{})
	in.locked(func() { in.catalog.waiters = append(in.catalog.waiters, discovered) })
	in.catalog.wake.raise()
	select {
	case <-discovered:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
