// Package past reads what an API server still remembers of deleted objects, with the caller's rights.
//
// A server remembers in two ways. A watch from an old version replays each change that its watch cache
// still has. A list at an exact version shows any moment since etcd was last compacted. Either may
// reach further back, so a kind is replayed as far as it can be, and lists cover the time before.
package past

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// parallelism is high because a watch spends its time waiting.
const parallelism = 64

// Server is a [deleted.Source]. It is safe for concurrent use.
type Server struct {
	*kube.Connection
	Catalog *inventory.Catalog

	undiscovered []inventory.Gap
}

// Of reads the past of a cluster.
func Of(cluster *live.Cluster) Server {
	return Server{Connection: cluster.Connection(), Catalog: cluster.Catalog, undiscovered: cluster.Undiscovered()}
}

// Read implements [deleted.Source].
func (s Server) Read(ctx context.Context, query deleted.Query) (*deleted.Record, error) {
	var (
		mu     sync.Mutex
		record deleted.Record
		times  clock
		edge   compaction
	)
	gaps, err := s.eachKind(ctx, query, func(r resource) error {
		h := &history{resource: r, since: query.Since, compaction: &edge}
		err := h.read(ctx)
		mu.Lock()
		defer mu.Unlock()
		record.Objects = append(record.Objects, h.tracker.Record.Objects...)
		record.Unlinks = append(record.Unlinks, h.tracker.Record.Unlinks...)
		record.Gaps = append(record.Gaps, h.gaps...)
		times = append(times, h.clock...)
		return err
	})
	if err != nil {
		return nil, err
	}
	record.Gaps = append(record.Gaps, gaps...)
	for _, gap := range s.undiscovered {
		if query.Kind.Empty() && !gap.Harmless() {
			record.Gaps = append(record.Gaps, deleted.Gap{
				Group: gap.Group, Kind: deleted.AnyKind, Cause: deleted.Unreadable, Reason: gap.Reason,
			})
		}
	}
	slices.SortFunc(record.Gaps, func(a, b deleted.Gap) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
	slices.SortFunc(record.Objects, func(a, b deleted.Object) int {
		return cmp.Or(cmp.Compare(a.Began, b.Began), cmp.Compare(a.State.GetUID(), b.State.GetUID()))
	})
	times.date(record.Objects, time.Now())
	return &record, nil
}

// Present lists the metadata of what the query covers now. Each has its kind and API version.
func (s Server) Present(ctx context.Context, query deleted.Query) ([]metav1.PartialObjectMetadata, []deleted.Gap, error) {
	var (
		mu      sync.Mutex
		present []metav1.PartialObjectMetadata
	)
	gaps, err := s.eachKind(ctx, query, func(r resource) error {
		objects, _, err := r.metadataAt(ctx, 0)
		mu.Lock()
		defer mu.Unlock()
		for _, o := range objects {
			o.SetGroupVersionKind(r.kind.GroupKind().WithVersion(r.kind.Versions[0]))
			present = append(present, o)
		}
		return err
	})
	return present, gaps, err
}

// OwnsElsewhere reports whether an object outside a namespace had an annotated owner inside it at a version.
// A kind that cannot be listed at that version any more is judged by its present objects.
func (s Server) OwnsElsewhere(ctx context.Context, namespace string, at deleted.Version) (bool, error) {
	var found atomic.Bool
	_, err := s.eachKind(ctx, deleted.Query{}, func(r resource) error {
		if r.kind.Namespaced {
			r.selector = fields.OneTermNotEqualSelector("metadata.namespace", namespace).String()
		}
		look := func(page *metav1.PartialObjectMetadataList) {
			for i := range page.Items {
				if deleted.OwnedFrom(namespace, page.Items[i].Namespace, deleted.References(&page.Items[i])...) {
					found.Store(true)
				}
			}
		}
		_, err := pages(ctx, r.metadata.List, r.at(at), look)
		if kube.Expired(err) {
			_, err = pages(ctx, r.metadata.List, r.at(0), look)
		}
		return err
	})
	return found.Load(), err
}

// eachKind makes a gap of each kind that fails.
func (s Server) eachKind(ctx context.Context, query deleted.Query, read func(resource) error) ([]deleted.Gap, error) {
	var group errgroup.Group
	group.SetLimit(parallelism)
	failures := make([]error, len(s.Catalog.Kinds))
	for i, kind := range s.Catalog.Kinds {
		if !kind.Ignored && len(kind.Versions) > 0 && query.CoversKind(kind.GroupKind(), kind.Namespaced) {
			group.Go(func() error {
				failures[i] = read(s.resource(kind, query))
				return nil
			})
		}
	}
	_ = group.Wait() // each failure is kept
	var gaps []deleted.Gap
	for i, err := range failures {
		kind := s.Catalog.Kinds[i]
		gap := deleted.Gap{Group: kind.Group, Kind: kind.Kind}
		switch {
		case err == nil, neverStored(kind), apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err):
			continue
		case apierrors.IsForbidden(err):
			gap.Cause, gap.Reason = deleted.Forbidden, "you are not allowed to list it"
		default:
			gap.Cause, gap.Reason = deleted.Unreadable, err.Error()
		}
		gaps = append(gaps, gap)
	}
	return gaps, ctx.Err()
}

// neverStored is for kinds that are requests or readings. RBAC refuses a list of them before the server can say that.
func neverStored(kind *inventory.Kind) bool {
	return kind.Group == "authentication.k8s.io" || kind.Group == "authorization.k8s.io" || kind.Group == "metrics.k8s.io" ||
		kind.Group == "" && (kind.Kind == "Binding" || kind.Kind == "ComponentStatus")
}
