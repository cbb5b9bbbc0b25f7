package undo

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// metadata is an object that exists.
type metadata = metav1.PartialObjectMetadata

// cluster is what a plan needs to know of the present.
type cluster struct {
	catalog *inventory.Catalog
	byName  map[name]*metadata
	byOwner map[types.UID][]*metadata
	unread  []deleted.Gap
	// volumes has nil for a PersistentVolume that is gone, and lacks one that cannot be read.
	volumes map[string]*corev1.PersistentVolume
}

// newCluster leaves out what the record, which was read afterwards, has seen go.
func newCluster(catalog *inventory.Catalog, present []metadata, unread []deleted.Gap, record *deleted.Record) *cluster {
	c := &cluster{
		catalog: catalog, unread: unread,
		byName: map[name]*metadata{}, byOwner: map[types.UID][]*metadata{}, volumes: map[string]*corev1.PersistentVolume{},
	}
	gone := map[types.UID]bool{}
	for _, o := range record.Objects {
		gone[o.State.GetUID()] = o.Ended != 0
	}
	for i := range present {
		if o := &present[i]; !gone[o.UID] {
			c.byName[nameOf(identityOf(o))] = o
			for _, ref := range deleted.References(o) {
				c.byOwner[ref.UID] = append(c.byOwner[ref.UID], o)
			}
		}
	}
	return c
}

func identityOf(o *metadata) graph.Identity {
	return graph.Identity{UID: o.UID, Kind: o.GroupVersionKind().GroupKind(), Namespace: o.Namespace, Name: o.Name}
}

// knows reports whether an object of the kind would be in the cluster if it existed.
func (c *cluster) knows(kind schema.GroupKind) bool {
	return c.catalog.ByKind(kind) != nil &&
		!slices.ContainsFunc(c.unread, func(gap deleted.Gap) bool { return gap.GroupKind() == kind })
}

// successor is the object itself if it exists, or else the one that an undo made of it. It may be nil.
func (c *cluster) successor(id graph.Identity) *metadata {
	if holder := c.byName[nameOf(id)]; holder != nil && succeeds(holder, id) {
		return holder
	}
	return nil
}

func succeeds(holder metav1.Object, id graph.Identity) bool {
	return holder.GetUID() == id.UID || annotations.RestoredOf(id.Kind, holder).From == id.UID
}

// owner names the object that a reference from that namespace means.
func (c *cluster) owner(ref deleted.Reference, namespace string) graph.Identity {
	if ref.Annotated {
		namespace = ref.Namespace
	}
	id := graph.Identity{
		UID: ref.UID, Kind: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), Namespace: namespace, Name: ref.Name,
	}
	if kind := c.catalog.ByKind(id.Kind); kind != nil && !kind.Namespaced {
		id.Namespace = ""
	}
	return id
}

// referencesTo lists the references that still name a deleted owner, as if they had been lost with it.
func (c *cluster) referencesTo(owner *deleted.Object) (unlinks []deleted.Unlink) {
	for _, o := range c.byOwner[owner.State.GetUID()] {
		for _, ref := range deleted.References(o) {
			if ref.UID == owner.State.GetUID() {
				unlinks = append(unlinks, deleted.Unlink{
					UID: o.UID, Group: identityOf(o).Kind.Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name,
					Reference: ref, At: owner.Began,
				})
			}
		}
	}
	return unlinks
}

// toBeOrphaned lists the references that a running orphan deletion has yet to remove.
func (c *cluster) toBeOrphaned(taken []*deleted.Object, record *deleted.Record) (unlinks []deleted.Unlink) {
	known := map[deleted.Edge]bool{}
	for _, u := range record.Unlinks {
		known[u.Edge()] = true
	}
	for _, owner := range taken {
		for _, u := range c.referencesTo(owner) {
			if owner.Orphaned && !known[u.Edge()] {
				unlinks = append(unlinks, u)
			}
		}
	}
	return unlinks
}

// doomed lists what still exists, but would go if the deletion ran on.
func (c *cluster) doomed(taken []*deleted.Object) (doomed []*metadata) {
	seen := map[types.UID]bool{}
	add := func(o *metadata) {
		if !seen[o.UID] && o.DeletionTimestamp == nil {
			seen[o.UID] = true
			doomed = append(doomed, o)
		}
	}
	for _, o := range taken {
		id := o.Identity()
		if self := c.byName[nameOf(id)]; self != nil && self.UID == id.UID && (id.Kind == namespaceKind || id.Kind == crdKind) {
			for held, inside := range c.byName {
				if id.Kind == namespaceKind && held.namespace == id.Name || id.Kind == crdKind && held.kind == definedKind(o.State) {
					add(inside)
				}
			}
		}
		if !o.Orphaned {
			for _, dependent := range c.byOwner[id.UID] {
				add(dependent)
			}
		}
	}
	for i := 0; i < len(doomed); i++ {
		for _, dependent := range c.byOwner[doomed[i].UID] {
			add(dependent)
		}
	}
	return doomed
}
