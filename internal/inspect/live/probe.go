package live

import (
	"context"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Probe lists one object of each kind that a collector follows, in a namespace unless that is empty,
// and returns what could not be read. It costs the same in a cluster of any size.
func (c *Cluster) Probe(ctx context.Context, namespace string) []inventory.Gap {
	var mutex sync.Mutex
	gaps := slices.DeleteFunc(slices.Clone(c.gaps), inventory.Gap.Harmless)
	inParallel(c.kinds, func(kind *inventory.Kind) {
		if namespace != "" && !kind.Namespaced {
			return
		}
		if err := c.probe(ctx, kind, namespace); err != nil {
			mutex.Lock()
			defer mutex.Unlock()
			gaps = append(gaps, gapFor(kind, err))
		}
	})
	slices.SortFunc(gaps, func(a, b inventory.Gap) int { return strings.Compare(a.Subject(), b.Subject()) })
	return gaps
}

// probe tries further versions only to get round a conversion webhook, as a collector does.
func (c *Cluster) probe(ctx context.Context, kind *inventory.Kind, namespace string) (err error) {
	for _, version := range kind.Versions {
		client := c.Metadata().Resource(kind.GroupResource().WithVersion(version)).Namespace(namespace)
		_, err = kube.Retry(ctx, kube.WhileBusy, func() (*metav1.PartialObjectMetadataList, error) {
			return client.List(ctx, metav1.ListOptions{Limit: 1})
		})
		if err == nil || !kube.ConversionFailed(err) {
			break
		}
	}
	return err
}
