package undo

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/past"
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
	NotBefore time.Time `json:"notBefore,omitzero"`
	NotAfter  time.Time `json:"notAfter,omitzero"`
	Orphaned  bool      `json:"orphaned"`
	Running   bool      `json:"running"`
	// Remade means that the root is something that a controller makes again, such as a ReplicaSet's Pod.
	Remade bool `json:"remade"`
	// Partial means that it may have taken more than is remembered.
	Partial bool           `json:"partial"`
	Took    []inventory.ID `json:"took"`
}

// Recent lists the cascades that reached a namespace, or all if it is empty. The earlier source may be nil.
func Recent(ctx context.Context, server past.Server, earlier deleted.Source, namespace string) (*Deletions, error) {
	query := deleted.Query{Namespace: namespace, ClusterScoped: true} // a cascade may have begun outside
	record, err := server.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	record.Gaps = slices.DeleteFunc(record.Gaps, func(gap deleted.Gap) bool {
		kind := server.Catalog.ByKind(gap.GroupKind())
		return namespace != "" && kind != nil && !kind.Namespaced
	})
	record.Gaps = append(record.Gaps, unserved(record, server.Catalog)...)
	if record, err = withEarlier(ctx, earlier, query, record); err != nil {
		return nil, err
	}
	return group(record, namespace), nil
}

func group(record *deleted.Record, namespace string) *Deletions {
	inOrder := make([]*deleted.Object, len(record.Objects))
	for i := range record.Objects {
		inOrder[i] = &record.Objects[i]
	}
	slices.SortStableFunc(inOrder, func(a, b *deleted.Object) int {
		return cmp.Or(cmp.Compare(a.Began, b.Began), len(deleted.References(a.State))-len(deleted.References(b.State)))
	})
	list := &Deletions{Cascades: []Cascade{}, Gaps: append([]deleted.Gap{}, record.Gaps...)}
	x, claimed := newIndex(record), sets.New[types.UID]()
	for _, root := range inOrder {
		if claimed.Has(root.State.GetUID()) {
			continue
		}
		c := Cascade{
			Root: idOf(root), Version: root.Began, NotBefore: root.NotBefore, NotAfter: root.NotAfter,
			Orphaned: root.Orphaned, Took: []inventory.ID{}, Partial: expired(record.Gaps, root.Began),
			Remade: reasonToLeave(root, Options{}) == madeAgain,
		}
		reached := namespace == "" || c.Root.GroupKind() == namespaceKind && c.Root.Name == namespace ||
			slices.ContainsFunc(record.Gaps, func(gap deleted.Gap) bool { // nobody can see where its objects were
				return gap.Cause == deleted.NotServed && gap.GroupKind() == definedKind(root.State)
			})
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

// expired reports whether a part of a deletion that began at that version may be forgotten.
func expired(gaps []deleted.Gap, began deleted.Version) bool {
	return slices.ContainsFunc(gaps, func(gap deleted.Gap) bool { return gap.Cause == deleted.Expired && gap.Hides(began) })
}

func idOf(o *deleted.Object) inventory.ID { return inventory.IDFrom(o.Identity()) }
