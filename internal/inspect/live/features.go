package live

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// features asks once, so that all the readings of one command agree.
func (c *Cluster) features(ctx context.Context, options Options) graph.Features {
	c.askFeatures.Do(func() {
		c.published = c.publishedIn(ctx, slices.Concat([]string{annotations.ClusterRecords, options.Namespace}, options.Fallback))
	})
	return c.Assumed.Over(c.published)
}

// publishedIn also believes a record that has run out, since its collector will come back with the same flags.
func (c *Cluster) publishedIn(ctx context.Context, namespaces []string) graph.Features {
	if notice, err := c.Notice(ctx); err == nil {
		return notice.Features
	}
	leases := c.Metadata().Resource(kube.Leases.GroupVersionResource)
	for _, namespace := range slices.DeleteFunc(namespaces, func(name string) bool { return name == "" }) {
		lease, err := leases.Namespace(namespace).Get(ctx, annotations.NoticeName, metav1.GetOptions{}) // a record's usual name too
		if err != nil {
			continue
		}
		if record, err := annotations.ReadCollector(lease); err == nil {
			return record.Features
		}
	}
	return graph.Features{}
}
