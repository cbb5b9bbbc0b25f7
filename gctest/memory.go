package gctest

import (
	"context"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

// InMemory runs the real collector, until the test ends, on a cluster that
// stores only the metadata of trees. It opens no socket, so it works under
// testing/synctest. Its Pods are on no node and need no kubelet.
func InMemory(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	var served []memcluster.Kind
	for _, k := range append(slices.Clip(treeKinds), namespaces) {
		served = append(served, memcluster.Kind{Resource: k.Resource, Namespaced: !k.clusterScoped})
	}
	memory, s := memcluster.New(served...), settingsFor(t, options)
	c := &Cluster{t: t, store: memoryStore{memory, memory.Client("test")}, timeout: s.timeout, writers: 1}
	c.must(c.runCollector(memory.Config(), s))
	return c
}

type memoryStore struct {
	cluster *memcluster.Cluster
	client  kube.Client
}

func (s memoryStore) create(ctx context.Context, k *kind, meta metav1.ObjectMeta) (types.UID, error) {
	o, err := s.client.Create(ctx, k.Resource, meta)
	return o.UID, err
}

func (s memoryStore) setOwners(_ context.Context, _ *kind, id graph.Identity, owners []metav1.OwnerReference) error {
	return s.cluster.Update(id, func(meta *metav1.ObjectMeta) { meta.OwnerReferences = owners })
}

func (s memoryStore) list(ctx context.Context, k *kind, namespace string) ([]graph.Object, error) {
	page, err := s.client.List(ctx, k.Resource, kube.ListOptions{Namespace: namespace})
	return page.Objects, err
}

func (s memoryStore) patch(ctx context.Context, k *kind, id graph.Identity, patch kube.Patch) error {
	_, err := s.client.Patch(ctx, k.Resource, id.Namespace, id.Name, patch)
	return err
}

func (s memoryStore) delete(_ context.Context, _ *kind, id graph.Identity, options metav1.DeleteOptions) error {
	return s.cluster.Delete(id, options)
}
