package undo

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// name is what two objects cannot share at one time.
type name struct {
	kind            schema.GroupKind
	namespace, name string
}

func nameOf(id graph.Identity) name { return name{id.Kind, id.Namespace, id.Name} }

// index finds the deleted objects that a deletion can have taken.
type index struct {
	byOwner     map[types.UID][]*deleted.Object
	byNamespace map[string][]*deleted.Object
	byKind      map[schema.GroupKind][]*deleted.Object
	byName      map[name][]*deleted.Object
}

func newIndex(record *deleted.Record) index {
	x := index{
		byOwner: map[types.UID][]*deleted.Object{}, byNamespace: map[string][]*deleted.Object{},
		byKind: map[schema.GroupKind][]*deleted.Object{}, byName: map[name][]*deleted.Object{},
	}
	for i := range record.Objects {
		o := &record.Objects[i]
		id := o.Identity()
		x.byNamespace[id.Namespace] = append(x.byNamespace[id.Namespace], o)
		x.byKind[id.Kind] = append(x.byKind[id.Kind], o)
		x.byName[nameOf(id)] = append(x.byName[nameOf(id)], o)
		for _, ref := range deleted.References(o.State) {
			x.byOwner[ref.UID] = append(x.byOwner[ref.UID], o)
		}
	}
	return x
}

// took lists what the deletion of the root took, the root first. That is each object that began to go
// after the root did, and that at that moment was owned by, or was inside, one that it took.
func (x index) took(root *deleted.Object) []*deleted.Object {
	taken := []*deleted.Object{root}
	seen := sets.New(root.State.GetUID())
	for i := 0; i < len(taken); i++ {
		for _, o := range x.wentWith(taken[i]) {
			if o.Began >= root.Began && !seen.Has(o.State.GetUID()) {
				seen.Insert(o.State.GetUID())
				taken = append(taken, o)
			}
		}
	}
	// A controller may have replaced an object while the deletion ran. The first holder of the name is the one to keep.
	slices.SortStableFunc(taken[1:], func(a, b *deleted.Object) int { return cmp.Compare(a.Began, b.Began) })
	names := sets.New[name]()
	return slices.DeleteFunc(taken, func(o *deleted.Object) bool {
		held := names.Has(nameOf(o.Identity()))
		names.Insert(nameOf(o.Identity()))
		return held
	})
}

func (x index) wentWith(o *deleted.Object) (went []*deleted.Object) {
	id := o.Identity()
	var content []*deleted.Object
	switch id.Kind {
	case namespaceKind:
		content = x.byNamespace[id.Name]
	case crdKind:
		content = x.byKind[definedKind(o.State)]
	case serviceKind: // its controller deletes the Endpoints, which name no owner
		for _, endpoints := range x.byName[name{endpointsKind, id.Namespace, id.Name}] {
			if !endpoints.State.GetCreationTimestamp().After(o.NotAfter) {
				went = append(went, endpoints)
			}
		}
	}
	for _, inside := range content {
		if o.Ended == 0 || inside.Written() <= o.Ended { // or else it was in a later one of that name
			went = append(went, inside)
		}
	}
	if !o.Orphaned {
		went = append(went, x.byOwner[id.UID]...)
	}
	return went
}

// definedKind is the kind that a CRD defines.
func definedKind(crd *unstructured.Unstructured) schema.GroupKind {
	return schema.GroupKind{Group: text(crd, "spec", "group"), Kind: text(crd, "spec", "names", "kind")}
}

// IsCRD reports whether the object's deletion took others that cannot be read until it is back.
func IsCRD(id graph.Identity) bool { return id.Kind == crdKind }
