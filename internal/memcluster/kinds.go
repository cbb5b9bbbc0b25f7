package memcluster

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// Kind is a kind that a cluster can serve.
type Kind struct {
	kube.Resource
	Namespaced bool
}

// NamespacedKind makes a Kind with the usual plural.
func NamespacedKind(apiVersion, kind string) Kind {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, kind))
	return Kind{kube.Resource{GroupVersionResource: resource, Kind: kind}, true}
}

// ClusterKind makes a cluster-scoped Kind with the usual plural.
func ClusterKind(apiVersion, kind string) Kind {
	return Kind{Resource: NamespacedKind(apiVersion, kind).Resource}
}

// Every cluster serves these two.
var (
	Lease = NamespacedKind("coordination.k8s.io/v1", "Lease")
	crds  = Kind{Resource: kube.CRDs}
)

// Define starts serving a kind, as a CustomResourceDefinition does. It does nothing if the kind is served.
func (c *Cluster) Define(kind Kind) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tables[kind.GroupKind()] != nil {
		return nil
	}
	if _, err := c.create("", crds.GroupKind(), metav1.ObjectMeta{Name: kind.String()}, apiserver.Traits{}); err != nil {
		return err
	}
	t := newTable(kind)
	t.history.oldest = c.revision
	c.tables[kind.GroupKind()] = t
	return nil
}

// Undefine removes a kind that Define made, and its objects whatever holds them.
func (c *Cluster) Undefine(kind Kind) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	crdTable, crd, err := c.find(crds.GroupKind(), "", kind.String())
	if err != nil {
		return fmt.Errorf("remove the kind %s: %w", kind, err)
	}
	t := c.tables[kind.GroupKind()]
	for _, o := range t.list("") {
		c.commit("", t, t.objects[o.Namespace][o.Name], watch.Deleted)
	}
	t.history.endWatches(nil)
	delete(c.tables, kind.GroupKind())
	c.commit("", crdTable, crd, watch.Deleted)
	return nil
}
