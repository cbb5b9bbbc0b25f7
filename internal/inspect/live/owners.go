package live

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
)

// askAboutOwners looks up each owner that the lists did not bring. It may be
// cluster-scoped, or have been made after its kind was listed.
func (r *reading) askAboutOwners(ctx context.Context) {
	asked := map[graph.Identity]bool{}
	for ctx.Err() == nil {
		r.inv.Link()
		var round []graph.Identity
		for e := range r.inv.Unresolved() {
			if owner := e.Referent(); !asked[owner] && propagation.StateOf(e) == propagation.Unknown && r.worthAsking(owner.Kind) {
				asked[owner], round = true, append(round, owner)
			}
		}
		if len(round) == 0 {
			break
		}
		inParallel(round, func(owner graph.Identity) { r.ask(ctx, owner) })
	}
	if r.Namespace != "" {
		r.readAllowances(ctx)
		r.searchOtherNamespaces(ctx)
		r.inv.Link()
	}
}

// readAllowances gets the Namespaces of the annotated owners. One that the caller may not read allows nothing.
func (r *reading) readAllowances(ctx context.Context) {
	names := map[string]bool{}
	for n := range r.inv.Graph.Nodes() {
		for e := range n.Owners() {
			if e.Detached() && e.Referent().Namespace != "" {
				names[e.Referent().Namespace] = true
			}
		}
	}
	inParallel(slices.Collect(maps.Keys(names)), func(name string) {
		_, _ = r.get(ctx, r.Catalog.ByKind(inventory.Namespace), "", name)
	})
}

// worthAsking spares a broken API one slow failure for each owner. Who may not list may still get.
func (r *reading) worthAsking(kind schema.GroupKind) bool {
	return r.Catalog.ByKind(kind) != nil && !slices.ContainsFunc(r.inv.Gaps, func(g inventory.Gap) bool {
		return g.Hides(kind) && g.Kind != "" && g.Cause != inventory.Forbidden
	})
}

func (r *reading) ask(ctx context.Context, owner graph.Identity) {
	kind := r.Catalog.ByKind(owner.Kind)
	found, err := r.get(ctx, kind, owner.Namespace, owner.Name)
	absent := err == nil && (found == nil || found.UID != owner.UID)
	r.locked(func() {
		// A list of the whole kind is the next best evidence.
		listed := r.inv.Listed(inventory.Scope{Kind: owner.Kind, Namespace: owner.Namespace})
		if err != nil && listed && (apierrors.IsForbidden(err) || kube.ConversionFailed(err)) {
			absent = true
		} else if err != nil {
			r.inv.AddGap(gapFor(kind, err))
		}
		r.absent[owner] = absent
	})
}

// searchOtherNamespaces tells an owner that is gone from one that lies in
// another namespace. Both are absent, so a refusal only costs the detail.
func (r *reading) searchOtherNamespaces(ctx context.Context) {
	missing, kinds := map[types.UID]bool{}, map[*inventory.Kind]bool{}
	for owner, absent := range r.absent {
		if absent && owner.Namespace != "" {
			missing[owner.UID], kinds[r.Catalog.ByKind(owner.Kind)] = true, true
		}
	}
	inParallel(slices.Collect(maps.Keys(kinds)), func(kind *inventory.Kind) {
		_ = r.list(ctx, listing{kind: kind, only: missing})
	})
}
