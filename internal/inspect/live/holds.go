package live

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// ReadWithHolds is Read for an answer that turns on suspensions and the breaker.
// It has the records in kube-system whatever else it could read, or says that they are hidden.
func (c *Cluster) ReadWithHolds(ctx context.Context, options Options) (*inventory.Inventory, error) {
	inv, err := c.Read(ctx, options)
	kind := c.Catalog.ByKind(annotations.RecordKind)
	if err != nil || kind == nil || inv.Listed(inventory.Scope{Kind: annotations.RecordKind, Namespace: annotations.ClusterRecords}) {
		return inv, err
	}
	r, all := &reading{Cluster: c, inv: inv}, func(*metav1.ObjectMeta) bool { return true }
	err = r.list(ctx, kind, kind.Versions[0], annotations.ClusterRecords, annotations.SuspensionKey, all)
	inv.HoldsHidden = apierrors.IsForbidden(err)
	if err != nil && !inv.HoldsHidden {
		r.addGap(gapFor(kind, err))
	}
	return inv, nil
}
