package why

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// consumersOfClaim lists what a ResourceClaim is reserved for, and still exists.
func (x *explainer) consumersOfClaim(ctx context.Context, n graph.Node) (found []holder) {
	for _, consumer := range x.statusOf(ctx, inventory.IDOf(n)).ReservedFor {
		kind := x.inv.Catalog.ByResource(schema.GroupResource{Group: consumer.APIGroup, Resource: consumer.Resource})
		if kind == nil {
			continue
		}
		id := inventory.NameID(kind.GroupKind(), n.Namespace(), consumer.Name)
		id.UID = consumer.UID
		h := holder{ID: id, does: "has it reserved"}
		if kind.GroupKind() == inventory.Pod {
			pod, presence := uses.Pods.Get(ctx, x.inv, id)
			if presence == inventory.Missing {
				continue
			}
			if presence == inventory.Present {
				h = x.podHolder(pod, h.does)
			}
		}
		found = append(found, h)
	}
	return found
}
