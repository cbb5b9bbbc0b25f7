package live

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Matching asks which objects of a kind a field selector matches. An empty namespace is any.
func (c *Cluster) Matching(
	ctx context.Context, kind *inventory.Kind, namespace string, selector fields.Selector,
) (map[types.UID]bool, error) {
	if !kind.Namespaced {
		namespace = ""
	}
	client := c.Metadata().Resource(preferred(kind)).Namespace(namespace)
	options := metav1.ListOptions{Limit: pageSize, FieldSelector: selector.String()}
	nextPage := func() (*metav1.PartialObjectMetadataList, error) { return client.List(ctx, options) }
	uids := map[types.UID]bool{}
	for {
		page, err := kube.Retry(ctx, kube.WhileBusy, nextPage)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			uids[page.Items[i].UID] = true
		}
		if page.Continue == "" {
			return uids, nil
		}
		options.Continue = page.Continue
	}
}
