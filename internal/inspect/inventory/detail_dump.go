package inventory

import (
	"context"
	"slices"
	"unique"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
)

// keptDetails is what a dump gave. An empty detail takes no room, and equal ones share theirs.
type keptDetails struct {
	values  map[*DetailSpec]map[graph.Node]unique.Handle[string]
	lacking map[kindDetail]Gap // some objects of the kind came without the detail
	offered bool
}

type kindDetail struct {
	kind   schema.GroupKind
	detail *DetailSpec
}

// Content is what a dump has of an object, for its details.
type Content struct {
	// Kind is empty if it is not known yet.
	Kind schema.GroupKind
	Meta *metav1.ObjectMeta
	// JSON is the object without its data.
	JSON []byte
	// Bare means that the object is only metadata.
	Bare bool
	// Saved is the details in a snapshot's item, by name. It is nil outside a snapshot.
	Saved map[string]jsontext.Value
}

// ExpectDetails says that KeepDetails will be called for every object.
func (inv *Inventory) ExpectDetails() {
	inv.details.kept = keptDetails{
		values: map[*DetailSpec]map[graph.Node]unique.Handle[string]{}, lacking: map[kindDetail]Gap{}, offered: true,
	}
}

// KeepDetails takes every declared detail from an object of a dump.
func (inv *Inventory) KeepDetails(n graph.Node, c Content) {
	kept := &inv.details.kept
	for _, d := range declaredDetails {
		if !c.Kind.Empty() && !d.Covers(c.Kind) || d.Only != nil && !d.Only(c.Meta) {
			continue
		}
		text, saved := c.Saved[d.Name]
		if !saved {
			text = c.JSON
		}
		if !saved && (c.Bare && !d.MetadataSuffices(c.Kind) || c.Saved != nil && d.Saved) {
			kept.lacking[kindDetail{c.Kind, d}] = Gap{Cause: NotInDump, Reason: "the dump has only their metadata"}
			if !d.metadataOnly {
				continue
			}
		}
		switch value, err := d.prune(text); {
		case err != nil && !c.Kind.Empty():
			kept.lacking[kindDetail{c.Kind, d}] = malformed(c.Kind)
		case err != nil || string(value) == "{}":
			delete(kept.values[d], n)
		case kept.values[d] == nil:
			kept.values[d] = map[graph.Node]unique.Handle[string]{n: unique.Make(string(value))}
		default:
			kept.values[d][n] = unique.Make(string(value))
		}
	}
}

// lacksDetail notes the gap if some objects of the kind came without the detail.
func (inv *Inventory) lacksDetail(d *DetailSpec, kind schema.GroupKind) bool {
	if d == existence.spec {
		return false
	}
	kept := &inv.details.kept
	gap, lacking := kept.lacking[kindDetail{kind, d}]
	if !lacking {
		gap, lacking = kept.lacking[kindDetail{detail: d}] // of objects that did not state their kind
	}
	if !kept.offered {
		gap, lacking = Gap{Cause: NotInDump, Reason: "only their metadata was read"}, true
	}
	if lacking {
		gap.Group, gap.Kind = kind.Group, kind.Kind
		inv.addDetailGap(gap)
	}
	return lacking
}

func (inv *Inventory) keptRecord(d *DetailSpec, n graph.Node) (record, bool) {
	if value, ok := inv.details.kept.values[d][n]; ok {
		return record{headerOf(n), value.Value()}, true
	}
	return record{Header: headerOf(n)}, !inv.lacksDetail(d, n.Kind())
}

func headerOf(n graph.Node) Header {
	h := Header{ID: IDOf(n), Terminating: n.Phase() != graph.Live}
	for e := range n.Owners() {
		owner := IDFrom(e.Referent())
		owner.Namespace = h.ID.Namespace
		h.Owners = append(h.Owners, owner)
	}
	return h
}

func (inv *Inventory) listKept(d *DetailSpec, scope Scope) ([]record, bool) {
	complete := inv.proves(scope)
	var records []record
	for _, n := range inv.nodesIn(scope) {
		if r, ok := inv.keptRecord(d, n); ok {
			records = append(records, r)
		} else {
			complete = false
		}
	}
	return records, complete
}

func (inv *Inventory) getKept(d *DetailSpec, id ID) (record, Presence) {
	n, ok := inv.NodeOf(id)
	if !ok {
		n, ok = inv.NodeOf(NameID(id.GroupKind(), id.Namespace, id.Name))
	}
	if !ok {
		return record{}, missingIf(inv.proves(Scope{Kind: id.GroupKind(), Namespace: id.Namespace}))
	}
	if r, ok := inv.keptRecord(d, n); ok {
		return r, Present
	}
	return record{}, Unknown
}

// proves reports whether the graph has every object of the scope, and notes the gap if not. A dump
// that does not say what was listed proves nothing about a namespace of which it has nothing.
func (inv *Inventory) proves(scope Scope) bool {
	proven := inv.Listed(scope)
	if proven && !inv.Catalog.Discovered && scope.Namespace != "" && len(inv.index()[Scope{Namespace: scope.Namespace}]) == 0 {
		_, exists := inv.Named(Namespace, scope.Namespace)
		_, hasSystem := inv.Named(Namespace, metav1.NamespaceSystem) // and so probably all namespaces
		proven = !exists && hasSystem
	}
	if !proven {
		inv.addDetailGap(Gap{Group: scope.Kind.Group, Kind: scope.Kind.Kind, Cause: NotInDump, Reason: "not in the dump"})
	}
	return proven
}

// SavedDetails gives the details that a snapshot keeps of an object, by name.
func (inv *Inventory) SavedDetails(ctx context.Context, n graph.Node) map[string]jsontext.Value {
	saved := map[string]jsontext.Value{}
	for _, d := range declaredDetails {
		if !d.Saved || !d.Covers(n.Kind()) {
			continue
		}
		if q := (DetailQuery{Detail: d, Scope: Scope{Kind: n.Kind()}}); inv.Fetch != nil && inv.Covers(n) {
			q.Namespace = inv.Namespace
			if a := inv.fetch(ctx, q); a.gap != nil && !slices.Contains([]GapCause{Forbidden, ReadFailed}, a.gap.Cause) {
				inv.addDetailGap(*a.gap) // and spare a broken API a request for each object
				continue
			}
		}
		if r, presence := inv.getDetail(ctx, d, IDOf(n)); presence == Present && r.ID.UID == n.UID() {
			saved[d.Name] = jsontext.Value("{}")
			if r.value != "" {
				saved[d.Name] = jsontext.Value(r.value)
			}
		}
	}
	return saved
}
