package past

import (
	"context"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/retry"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

const pageSize = 1000

// resource is the part of one kind that a query covers.
type resource struct {
	kind     *inventory.Kind
	whole    dynamic.ResourceInterface
	metadata metadata.ResourceInterface
	name     string // if the query has one
	selector string
}

func (s Server) resource(kind *inventory.Kind, query deleted.Query) resource {
	served := kind.GroupResource().WithVersion(kind.Versions[0])
	if !kind.Namespaced {
		query.Namespace = ""
	}
	r := resource{
		kind:     kind,
		whole:    s.Dynamic.Resource(served).Namespace(query.Namespace),
		metadata: s.Metadata.Resource(served).Namespace(query.Namespace),
		name:     query.Name,
	}
	if query.Name != "" {
		r.selector = fields.OneTermEqualSelector("metadata.name", query.Name).String()
	}
	return r
}

// insist repeats a request while the server is busy, as it is while a kind's watch cache starts.
func insist[T any](request func() (T, error)) (result T, err error) {
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 8}
	err = retry.OnError(backoff, apierrors.IsTooManyRequests, func() error {
		result, err = request()
		return err
	})
	return result, err
}

func format(v deleted.Version) string { return strconv.FormatUint(uint64(v), 10) }

// at asks for the first page of a list at a version. Zero is now.
func (r resource) at(version deleted.Version) metav1.ListOptions {
	options := metav1.ListOptions{FieldSelector: r.selector, Limit: pageSize}
	if version != 0 {
		options.ResourceVersion = format(version)
		options.ResourceVersionMatch = metav1.ResourceVersionMatchExact
	}
	return options
}

// pages calls take with each page of a list, and returns the list's version.
func pages[List metav1.ListInterface](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), options metav1.ListOptions, take func(List),
) (deleted.Version, error) {
	for {
		page, err := insist(func() (List, error) { return list(ctx, options) })
		if err != nil {
			return 0, err
		}
		take(page)
		if page.GetContinue() == "" {
			return deleted.ParseVersion(page.GetResourceVersion()), nil
		}
		options = metav1.ListOptions{FieldSelector: options.FieldSelector, Limit: options.Limit, Continue: page.GetContinue()}
	}
}

// moment is the objects of a kind at one version.
type moment map[types.UID]metav1.PartialObjectMetadata

func (r resource) metadataAt(ctx context.Context, version deleted.Version) (moment, deleted.Version, error) {
	objects := moment{}
	version, err := pages(ctx, r.metadata.List, r.at(version), func(page *metav1.PartialObjectMetadataList) {
		for _, o := range page.Items {
			o.ManagedFields = nil
			objects[o.UID] = o
		}
	})
	return objects, version, err
}

// wholeAt returns the wanted objects as they were at a version.
func (r resource) wholeAt(ctx context.Context, version deleted.Version, wanted uids) ([]*unstructured.Unstructured, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	var objects []*unstructured.Unstructured
	_, err := pages(ctx, r.whole.List, r.at(version), func(page *unstructured.UnstructuredList) {
		for _, o := range page.Items {
			if wanted.Has(o.GetUID()) {
				objects = append(objects, &o)
			}
		}
	})
	return objects, err
}

// listable reports whether the server can still list the kind at a version.
func (r resource) listable(ctx context.Context, version deleted.Version) (bool, error) {
	options := r.at(version)
	options.Limit = 1
	_, err := insist(func() (*metav1.PartialObjectMetadataList, error) { return r.metadata.List(ctx, options) })
	if kube.Expired(err) {
		return false, nil
	}
	return err == nil, err
}
