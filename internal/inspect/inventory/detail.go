package inventory

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// DetailSpec says which objects have a [Detail].
type DetailSpec struct {
	// Name is unique. Snapshots store it, and so it never changes.
	Name string
	// Kinds is empty for a detail that any kind may have.
	Kinds []schema.GroupKind
	// Saved puts the detail into snapshots.
	Saved bool
	// Shared gives equal details one value, which is decoded once and must not be changed.
	Shared bool
	// Only, if set, spares a dump's reader the other objects, whose detail is then the zero value.
	// It is given the name, the namespace, the owners, the finalizers and the deletion timestamp.
	Only func(*metav1.ObjectMeta) bool

	metadataOnly bool
	prune        func(object []byte) ([]byte, error)
}

// Covers reports whether objects of the kind have the detail.
func (d *DetailSpec) Covers(kind schema.GroupKind) bool {
	return len(d.Kinds) == 0 || slices.Contains(d.Kinds, kind)
}

// MetadataSuffices reports whether to read only the metadata of the kind for the detail. So no Secret's data is ever read.
func (d *DetailSpec) MetadataSuffices(kind schema.GroupKind) bool {
	return d.metadataOnly || kind == Secret || kind == ConfigMap
}

// Detail is some fields of an object that the graph does not keep. T has the shape of the whole object,
// with a json tag on each field, and only the fields that are used.
type Detail[T any] struct{ spec *DetailSpec }

var declaredDetails []*DetailSpec

// NewDetail declares a detail. Call it for a package's variable, since a dump is read once, for all details.
func NewDetail[T any](spec DetailSpec) Detail[T] {
	if slices.ContainsFunc(declaredDetails, func(d *DetailSpec) bool { return d.Name == spec.Name }) {
		panic("two details are named " + spec.Name)
	}
	spec.metadataOnly = !slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[T]()), func(f reflect.StructField) bool {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		return name != "metadata"
	})
	spec.prune = func(object []byte) ([]byte, error) {
		var value T
		if err := json.Unmarshal(object, &value, detailOptions); err != nil {
			return nil, err
		}
		return json.Marshal(&value, detailOptions)
	}
	declaredDetails = append(declaredDetails, &spec)
	return Detail[T]{&spec}
}

var detailOptions = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.OmitZeroStructFields(true), json.Deterministic(true))

// Header is what is known of every object that has a detail. The graph may lack the object, if it lies outside the reading.
type Header struct {
	ID          ID
	Terminating bool
	Owners      []ID // with the object's own namespace
}

// Item is an object with one detail.
type Item[T any] struct {
	Header
	Value T
}

// Presence says whether an object exists.
type Presence string

// An object is missing only if that is proven.
const (
	Present Presence = "present"
	Missing Presence = "missing"
	Unknown Presence = "unknown"
)

// List gives the objects of a kind in a namespace, or in all if that is empty, in order.
// If there may be others, complete is false, and [Inventory.DetailGaps] says why.
func (d Detail[T]) List(ctx context.Context, inv *Inventory, scope Scope) (items []Item[T], complete bool) {
	return d.ListWhere(ctx, inv, scope, "")
}

// ListWhere is List with a field selector that spares a server work. Objects that do not match may come too.
func (d Detail[T]) ListWhere(ctx context.Context, inv *Inventory, scope Scope, fields string) (items []Item[T], complete bool) {
	records, complete := inv.listDetail(ctx, DetailQuery{Detail: d.spec, Scope: scope, Fields: fields})
	for _, r := range records {
		items = append(items, d.itemOf(inv, r))
	}
	return items, complete
}

// Forbidden reports whether a cluster refuses the List. Unlike that, it leaves no gap.
func (d Detail[T]) Forbidden(ctx context.Context, inv *Inventory, scope Scope) bool {
	if inv.Fetch == nil || inv.Catalog.ByKind(scope.Kind) == nil {
		return false
	}
	gap := inv.fetch(ctx, DetailQuery{Detail: d.spec, Scope: scope}).gap
	return gap != nil && gap.Cause == Forbidden
}

// Get gives one object. If id has a UID, another object of its name does not count.
// The presence is unknown, too, for an object whose detail cannot be had.
func (d Detail[T]) Get(ctx context.Context, inv *Inventory, id ID) (Item[T], Presence) {
	r, presence := inv.getDetail(ctx, d.spec, id)
	if presence == Present && id.UID != "" && r.ID.UID != id.UID {
		return Item[T]{}, Missing
	}
	return d.itemOf(inv, r), presence
}

// record is an Item whose value is still JSON, which takes less memory.
type record struct {
	Header
	value string
}

// mostShared bounds the values that are kept decoded.
const mostShared = 1 << 13

func (d Detail[T]) itemOf(inv *Inventory, r record) Item[T] {
	if r.value == "" {
		return Item[T]{Header: r.Header}
	}
	decoded, _ := inv.details.decoded[d.spec].(map[string]*T)
	value := decoded[r.value]
	if value == nil {
		value = new(T)
		_ = json.Unmarshal([]byte(r.value), value, detailOptions) // prune wrote it
	}
	if d.spec.Shared {
		if decoded == nil || len(decoded) > mostShared {
			decoded = map[string]*T{}
			inv.details.decoded[d.spec] = decoded
		}
		decoded[r.value] = value
	}
	return Item[T]{r.Header, *value}
}

// existence is the detail that every object has.
var existence = Detail[struct{}]{&DetailSpec{metadataOnly: true, prune: func([]byte) ([]byte, error) { return nil, nil }}}

// Lookup finds an object by its name, also outside what was read. If id has a UID, another object of its name does not count.
func (inv *Inventory) Lookup(ctx context.Context, id ID) (Header, Presence) {
	if n, ok := inv.NodeOf(id); ok {
		return headerOf(n), Present
	}
	item, presence := existence.Get(ctx, inv, id)
	return item.Header, presence
}

// Headers is [Detail.List] for no detail.
func (inv *Inventory) Headers(ctx context.Context, scope Scope) (headers []Header, complete bool) {
	var records []record
	if inv.Listed(scope) {
		records, complete = inv.listKept(existence.spec, scope)
	} else {
		records, complete = inv.listDetail(ctx, DetailQuery{Detail: existence.spec, Scope: scope})
	}
	for _, r := range records {
		headers = append(headers, r.Header)
	}
	return headers, complete
}

// DetailGaps lists what the calls for details have missed so far. An answer that rests on details shows them.
func (inv *Inventory) DetailGaps() []Gap {
	return inv.weigh(sortedGaps(slices.Clone(inv.details.gaps)))
}

// details is what an inventory holds of them: those that a dump gave, or those fetched so far from a cluster.
type details struct {
	kept    keptDetails
	fetched fetchedDetails
	decoded map[*DetailSpec]any // for a shared Detail[T], a map[string]*T
	gaps    []Gap
}

func (inv *Inventory) addDetailGap(gap Gap) {
	if !slices.ContainsFunc(inv.details.gaps, func(g Gap) bool { return g.Hides(gap.groupKind()) }) {
		inv.details.gaps = append(inv.details.gaps, gap)
	}
}

func (inv *Inventory) listDetail(ctx context.Context, q DetailQuery) ([]record, bool) {
	kind := inv.Catalog.ByKind(q.Kind)
	if kind == nil {
		return nil, inv.notServed(q.Kind)
	}
	if !kind.Namespaced {
		q.Namespace = ""
	}
	if inv.Fetch == nil {
		return inv.listKept(q.Detail, q.Scope)
	}
	return inv.listFetched(ctx, q)
}

func (inv *Inventory) getDetail(ctx context.Context, d *DetailSpec, id ID) (record, Presence) {
	switch kind := inv.Catalog.ByKind(id.GroupKind()); {
	case kind == nil:
		return record{}, missingIf(inv.notServed(id.GroupKind()))
	case id.Name == "" || kind.Namespaced && id.Namespace == "":
		return record{}, Unknown
	case !kind.Namespaced:
		id.Namespace = ""
	}
	if inv.Fetch == nil {
		return inv.getKept(d, id)
	}
	return inv.getFetched(ctx, d, id)
}

// notServed reports whether a kind that the catalog lacks is proven to have no objects.
func (inv *Inventory) notServed(kind schema.GroupKind) bool {
	if i := slices.IndexFunc(inv.Gaps, func(g Gap) bool { return g.Hides(kind) }); i >= 0 {
		inv.addDetailGap(inv.Gaps[i])
		return false
	}
	return inv.Catalog.Discovered
}

func missingIf(proven bool) Presence {
	if proven {
		return Missing
	}
	return Unknown
}
