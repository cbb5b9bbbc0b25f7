package helm

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Remnants stands in for the record of a release that has been uninstalled. It
// has the objects that carry the release's annotations and are terminating. The
// annotations alone would not do: what Helm keeps has them, and so has whatever
// a controller copied them to.
func Remnants(
	ctx context.Context, client metadata.Interface, catalog *inventory.Catalog, namespace, name string,
) (*Release, error) {
	r := &Release{Name: name, Namespace: namespace, Uninstalled: true}
	var mutex sync.Mutex
	var lists errgroup.Group
	lists.SetLimit(16)
	for _, kind := range catalog.Kinds {
		if kind.Ignored {
			continue
		}
		lists.Go(func() error {
			resource := client.Resource(kind.GroupResource().WithVersion(kind.Versions[0]))
			options := metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=Helm"}
			list, err := resource.List(ctx, options)
			if apierrors.IsForbidden(err) && kind.Namespaced {
				list, err = resource.Namespace(namespace).List(ctx, options)
			}
			if err != nil {
				return ctx.Err() // the reading of the cluster that follows names the kinds that fail
			}
			mutex.Lock()
			defer mutex.Unlock()
			for _, o := range list.Items {
				if o.DeletionTimestamp != nil && o.Annotations["meta.helm.sh/release-name"] == name &&
					o.Annotations["meta.helm.sh/release-namespace"] == namespace {
					var m manifest
					m.SetGroupVersionKind(kind.GroupKind().WithVersion(kind.Versions[0]))
					m.Metadata.Name, m.Metadata.Namespace = o.Name, o.Namespace
					r.resources = append(r.resources, m)
				}
			}
			return nil
		})
	}
	if err := lists.Wait(); err != nil {
		return nil, fmt.Errorf("look for what is left of the release: %w", err)
	}
	return r, nil
}
