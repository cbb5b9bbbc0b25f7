package informers

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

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

// Contents refreshes discovery, and then lists each kind in a namespace. It
// leaves the graph alone. The caller does not hold the lock.
func (in *Informers) Contents(ctx context.Context, namespace string) (found Contents, _ error) {
	if err := in.refreshCatalog(ctx); err != nil {
		return found, err
	}
	var resources []kube.Resource
	in.locked(func() {
		for _, k := range in.kinds {
			if k.Namespaced && k.Deletable() {
				resources = append(resources, k.Resource)
			}
		}
		for _, g := range in.catalog.gaps {
			if b, broken := g.broken(time.Now()); broken && g.namespaced {
				found.Undiscovered = append(found.Undiscovered, b)
			}
		}
	})

	var mu sync.Mutex
	seen := map[types.UID]bool{} // Events are served twice
	var lists errgroup.Group
	lists.SetLimit(64)
	for _, r := range resources {
		lists.Go(func() error {
			objects, err := in.listAll(ctx, r, namespace)
			mu.Lock()
			defer mu.Unlock()
			into := &found.Objects
			if in.options.names(r) {
				into = &found.Ignored
			} else if err != nil {
				found.Unlisted = append(found.Unlisted, Broken{r.String(), time.Now(), err})
			}
			for _, o := range objects {
				if !seen[o.UID] {
					seen[o.UID], *into = true, append(*into, o)
				}
			}
			return nil
		})
	}
	_ = lists.Wait() // each list keeps its own error
	found.Undiscovered, found.Unlisted = tidy(found.Undiscovered), tidy(found.Unlisted)
	return found, ctx.Err()
}

func (in *Informers) listAll(ctx context.Context, r kube.Resource, namespace string) (all []graph.Object, _ error) {
	for options := (kube.ListOptions{Namespace: namespace, Limit: pageSize}); ; {
		page, err := kube.Retry(ctx, kube.WhileFailing, func() (kube.Page, error) {
			if err := in.awaitToken(ctx); err != nil {
				return kube.Page{}, err
			}
			return in.client.List(ctx, r, options)
		})
		all = append(all, page.Objects...)
		if err != nil || page.Continue == "" {
			return all, err
		}
		options.Continue = page.Continue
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
