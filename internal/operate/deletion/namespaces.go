package deletion

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

const pollInterval = time.Second

// NamespaceLookup gives the UID of the namespace with a name, which is empty if there is none.
type NamespaceLookup func(ctx context.Context, name string) (types.UID, error)

// namespacePoll follows the roots that are namespaces for a caller who may not watch those.
// Nothing inside can stand in, since the caller's rights there go with the RoleBindings.
type namespacePoll struct {
	lookUp      NamespaceLookup
	roots       map[string]graph.Identity
	ended       map[string]bool
	due         time.Time
	deniedSince time.Time
}

// sees reports whether the graph shows the objects of a kind. The caller holds the lock.
func (w *Watch) sees(kind schema.GroupKind) bool {
	return w.informers.Synced(kind) && !w.graph.Kind(kind).Ignored
}

// unseen reports whether an object that the graph lacks may exist all the same, in a namespace
// that is a root and has not ended. The caller holds the lock.
func (w *Watch) unseen(id graph.Identity) bool {
	namespace, isRoot := w.poll.roots[namespaceOf(id)]
	if !isRoot || w.sees(id.Kind) {
		return false
	}
	if w.sees(inventory.Namespace) {
		_, there := w.graph.Node(namespace.UID)
		return there
	}
	return !w.poll.ended[namespace.Name]
}

// pollNamespaces asks about one namespace that is left, and about the next only if that has ended.
func (w *Watch) pollNamespaces(ctx context.Context, now time.Time) error {
	p, watched := &w.poll, false
	if len(p.ended) == len(p.roots) || now.Before(p.due) {
		return nil
	}
	w.locked(func() { watched = w.sees(inventory.Namespace) })
	if watched {
		return nil
	}
	p.due = now.Add(pollInterval)
	for name, root := range p.roots {
		if p.ended[name] {
			continue
		}
		uid, err := p.lookUp(ctx, name)
		switch {
		case !apierrors.IsForbidden(err):
			p.deniedSince = time.Time{}
		case p.deniedSince.IsZero(): // a server that has just started denies everything
			p.deniedSince = now
		case now.Sub(p.deniedSince) >= brokenPatience:
			return fmt.Errorf("%w: your rights in namespace %s are gone. To see its end, a ClusterRoleBinding must let you get namespaces",
				ErrUnwatched, name)
		}
		if err != nil || uid == root.UID {
			break // the wait outlasts an outage
		}
		p.ended[name] = true
	}
	return nil
}
