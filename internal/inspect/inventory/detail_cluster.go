package inventory

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// After this many narrow requests for a kind, one wider request is likely to be cheaper than those to come.
const mostNarrowRequests = 16

// DetailQuery is one request for details.
type DetailQuery struct {
	Detail *DetailSpec
	Scope
	Name   string // empty for a list
	Fields string // a field selector
}

// Fetch asks a cluster, and calls each with every object that it gets. It returns nil if there is no other.
type Fetch func(ctx context.Context, q DetailQuery, each func(meta *metav1.ObjectMeta, object []byte)) *Gap

type fetchedDetails struct {
	answers map[DetailQuery]*answer
	narrow  map[DetailQuery]int // how many requests were made that this one would have spared
}

type answer struct {
	records []record // in order
	gap     *Gap
}

// fetch may answer from a wider request.
func (inv *Inventory) fetch(ctx context.Context, q DetailQuery) *answer {
	f := &inv.details.fetched
	if f.answers == nil {
		f.answers, f.narrow = map[DetailQuery]*answer{}, map[DetailQuery]int{}
	}
	if a := f.answers[q]; a != nil {
		return a
	}
	wider := []DetailQuery{{Detail: q.Detail, Scope: q.Scope}, {Detail: q.Detail, Scope: Scope{Kind: q.Kind}}}
	for _, w := range wider {
		if a := f.answers[w]; a != nil && a.gap == nil {
			return a
		}
	}
	if i := slices.IndexFunc(wider, func(w DetailQuery) bool { return w != q }); i >= 0 {
		f.narrow[wider[i]]++
		if f.narrow[wider[i]] > mostNarrowRequests {
			if a := inv.fetch(ctx, wider[i]); a.gap == nil {
				return a
			}
		}
	}
	f.answers[q] = inv.request(ctx, q)
	return f.answers[q]
}

func (inv *Inventory) request(ctx context.Context, q DetailQuery) *answer {
	var a answer
	gap := inv.Fetch(ctx, q, func(meta *metav1.ObjectMeta, object []byte) {
		value, err := q.Detail.prune(object)
		if err != nil {
			a.gap = ptr.To(malformed(q.Kind))
			return
		}
		a.records = append(a.records, record{headerFrom(q.Kind, meta), string(value)})
	})
	if gap != nil {
		a.gap = gap
	}
	slices.SortFunc(a.records, func(a, b record) int { return a.ID.Compare(b.ID) })
	return &a
}

func malformed(kind schema.GroupKind) Gap {
	return Gap{Group: kind.Group, Kind: kind.Kind, Cause: ReadFailed, Reason: "some have a field of an unexpected type"}
}

func headerFrom(kind schema.GroupKind, meta *metav1.ObjectMeta) Header {
	h := Header{ID: NameID(kind, meta.Namespace, meta.Name), Terminating: meta.DeletionTimestamp != nil}
	h.ID.UID = meta.UID
	for _, ref := range meta.OwnerReferences {
		owner := NameID(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), meta.Namespace, ref.Name)
		owner.UID = ref.UID
		h.Owners = append(h.Owners, owner)
	}
	return h
}

// in narrows the answer to a namespace, unless that is empty.
func (a *answer) in(namespace string) []record {
	return inNamespace(a.records, namespace, func(r record) string { return r.ID.Namespace })
}

// inNamespace narrows a list that is in the order of namespaces.
func inNamespace[T any](sorted []T, namespace string, namespaceOf func(T) string) []T {
	if namespace == "" {
		return sorted
	}
	compare := func(item T, namespace string) int { return strings.Compare(namespaceOf(item), namespace) }
	first, _ := slices.BinarySearchFunc(sorted, namespace, compare)
	end, _ := slices.BinarySearchFunc(sorted, namespace+"\x00", compare)
	return sorted[first:end]
}

func (inv *Inventory) listFetched(ctx context.Context, q DetailQuery) ([]record, bool) {
	a := inv.fetch(ctx, q)
	if a.gap == nil {
		return a.in(q.Namespace), true
	}
	inv.addDetailGap(*a.gap)
	if a.gap.Cause == Forbidden && q.Namespace == "" && inv.Namespace != "" && inv.Catalog.ByKind(q.Kind).Namespaced {
		q.Namespace = inv.Namespace // a tenant may still read their own
		a = inv.fetch(ctx, q)
	}
	return a.in(q.Namespace), false
}

func (inv *Inventory) getFetched(ctx context.Context, d *DetailSpec, id ID) (record, Presence) {
	a := inv.fetch(ctx, DetailQuery{Detail: d, Scope: Scope{Kind: id.GroupKind(), Namespace: id.Namespace}, Name: id.Name})
	records := a.in(id.Namespace)
	i, found := slices.BinarySearchFunc(records, id.Name,
		func(r record, name string) int { return strings.Compare(r.ID.Name, name) })
	switch {
	case found:
		return records[i], Present
	case a.gap != nil:
		inv.addDetailGap(*a.gap)
	}
	return record{}, missingIf(a.gap == nil)
}
