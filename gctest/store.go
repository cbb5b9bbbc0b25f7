package gctest

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/objectmeta"
)

// A store is the requests that a tree needs of a cluster.
type store interface {
	create(ctx context.Context, k *kind, meta metav1.ObjectMeta) (types.UID, error)
	setOwners(ctx context.Context, k *kind, id graph.Identity, owners []metav1.OwnerReference) error
	list(ctx context.Context, k *kind, namespace string) ([]graph.Object, error)
	patch(ctx context.Context, k *kind, id graph.Identity, patch kube.Patch) error
	delete(ctx context.Context, k *kind, id graph.Identity, options metav1.DeleteOptions) error
}

type dynamicStore struct{ client dynamic.Interface }

func (s dynamicStore) api(k *kind, namespace string) dynamic.ResourceInterface {
	return s.client.Resource(k.GroupVersionResource).Namespace(namespace)
}

func (s dynamicStore) create(ctx context.Context, k *kind, meta metav1.ObjectMeta) (types.UID, error) {
	o := &unstructured.Unstructured{}
	if err := json.Unmarshal([]byte(k.body), &o.Object); err != nil {
		return "", err
	}
	o.SetGroupVersionKind(k.GroupVersion().WithKind(k.Kind))
	o.SetNamespace(meta.Namespace)
	o.SetName(meta.Name)
	o.SetAnnotations(meta.Annotations)
	o.SetFinalizers(meta.Finalizers)
	o.SetOwnerReferences(meta.OwnerReferences)
	created, err := s.api(k, meta.Namespace).Create(ctx, o, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return created.GetUID(), nil
}

func (s dynamicStore) setOwners(ctx context.Context, k *kind, id graph.Identity, owners []metav1.OwnerReference) error {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{OwnerReferences: owners}})
	if err == nil {
		_, err = s.api(k, id.Namespace).Patch(ctx, id.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

func (s dynamicStore) list(ctx context.Context, k *kind, namespace string) ([]graph.Object, error) {
	list, err := s.api(k, namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	objects := make([]graph.Object, len(list.Items))
	for i := range list.Items {
		objects[i] = objectmeta.Convert(k.GroupKind(), &list.Items[i])
	}
	return objects, nil
}

func (s dynamicStore) patch(ctx context.Context, k *kind, id graph.Identity, patch kube.Patch) error {
	text, err := json.Marshal(patch)
	if err == nil {
		_, err = s.api(k, id.Namespace).Patch(ctx, id.Name, types.JSONPatchType, text, metav1.PatchOptions{})
	}
	return err
}

func (s dynamicStore) delete(ctx context.Context, k *kind, id graph.Identity, options metav1.DeleteOptions) error {
	return s.api(k, id.Namespace).Delete(ctx, id.Name, options)
}
