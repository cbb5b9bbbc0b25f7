// Package inventorytest makes inventories for tests and benchmarks.
package inventorytest

import (
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Of is a complete reading of a cluster that has only the given objects.
func Of(objects iter.Seq[graph.Object]) *inventory.Inventory {
	inv := inventory.New(&inventory.Catalog{Discovered: true}, false)
	for o := range objects {
		inv.Catalog.Add(inventory.Kind{Group: o.Kind.Group, Kind: o.Kind.Kind, Namespaced: o.Namespace != ""})
		inv.Add(inventory.Object{Kind: o.Kind.WithVersion("v1"), Meta: Metadata(o)})
	}
	inv.Link()
	inv.Finish(func(graph.Identity) bool { return true })
	return inv
}

// Metadata is that of an object, whose kinds are all at version v1.
func Metadata(o graph.Object) *metav1.ObjectMeta {
	meta := &metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, UID: o.UID, ResourceVersion: o.Version}
	meta.Finalizers = o.Finalizers
	if !o.Deadline.IsZero() {
		meta.DeletionTimestamp = &metav1.Time{Time: o.Deadline}
	}
	if o.Marks != nil && o.Marks.Protected {
		meta.Annotations = map[string]string{annotations.Protect: "true"}
	}
	for _, ref := range o.Owners {
		meta.OwnerReferences = append(meta.OwnerReferences, metav1.OwnerReference{
			APIVersion: ref.Kind.WithVersion("v1").GroupVersion().String(), Kind: ref.Kind.Kind, Name: ref.Name, UID: ref.UID,
			BlockOwnerDeletion: &ref.Blocking,
		})
	}
	return meta
}

// Named finds an object by its name alone. It panics if there is none.
func Named(inv *inventory.Inventory, name string) graph.Node {
	for n := range inv.Graph.Nodes() {
		if n.Identity().Name == name {
			return n
		}
	}
	panic("no object is named " + name)
}
