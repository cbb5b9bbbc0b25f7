package undo

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// Deletions is what went lately. It has names, and never content.
type Deletions struct {
	// Cascades has the latest first.
	Cascades []Cascade     `json:"cascades"`
	Gaps     []deleted.Gap `json:"gaps"`
}

// Cascade is one deletion and what it took.
type Cascade struct {
	Root    inventory.ID    `json:"root"`
	Version deleted.Version `json:"version"`
	// It began between these times.
	NotBefore time.Time      `json:"notBefore,omitzero"`
	NotAfter  time.Time      `json:"notAfter,omitzero"`
	Orphaned  bool           `json:"orphaned"`
	Running   bool           `json:"running"`
	Took      []inventory.ID `json:"took"`
}

// List groups a record by cascade. Unless the namespace is empty, it keeps those that reached it.
func List(record *deleted.Record, namespace string) *Deletions {
	inOrder := make([]*deleted.Object, len(record.Objects))
	for i := range record.Objects {
		inOrder[i] = &record.Objects[i]
	}
	slices.SortStableFunc(inOrder, func(a, b *deleted.Object) int {
		return cmp.Or(cmp.Compare(a.Began, b.Began), len(a.State.GetOwnerReferences())-len(b.State.GetOwnerReferences()))
	})
	list := &Deletions{Cascades: []Cascade{}, Gaps: append([]deleted.Gap{}, record.Gaps...)}
	x, claimed := newIndex(record), sets.New[types.UID]()
	for _, root := range inOrder {
		if claimed.Has(root.State.GetUID()) {
			continue
		}
		c := Cascade{
			Root: idOf(root), Version: root.Began, NotBefore: root.NotBefore, NotAfter: root.NotAfter,
			Orphaned: root.Orphaned, Took: []inventory.ID{},
		}
		reached := namespace == "" || c.Root.GroupKind() == namespaceKind && c.Root.Name == namespace
		for _, o := range x.took(root) {
			id := idOf(o)
			if claimed.Has(id.UID) {
				continue
			}
			claimed.Insert(id.UID)
			reached = reached || id.Namespace == namespace
			c.Running = c.Running || o.Ended == 0
			if o != root {
				c.Took = append(c.Took, id)
			}
		}
		if reached {
			list.Cascades = append(list.Cascades, c)
		}
	}
	slices.Reverse(list.Cascades)
	return list
}

func idOf(o *deleted.Object) inventory.ID { return inventory.IDFrom(o.Identity()) }
