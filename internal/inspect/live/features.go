package live

import (
	"context"

	"github.com/cascadegc/cascadegc/graph"
)

// Features is what the collector honours in a namespace, or with "" in the whole cluster.
func (c *Cluster) Features(ctx context.Context, namespace string) graph.Features {
	return c.Assumed.Over(graph.Features{})
}
