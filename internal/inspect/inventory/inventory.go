// Package inventory is one reading of a cluster or of a dump: the owner graph,
// the details that explanations need beyond it, and what the reading missed.
package inventory

import (
	"cmp"
	"iter"
	"slices"
	"time"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/model/resourceversion"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/objectmeta"
	"github.com/cascadegc/cascadegc/propagation"
)

// Inventory is filled with Add, closed with Finish, and then only read. Like
// its graph, it is not safe for concurrent use.
type Inventory struct {
	Graph   *graph.Graph
	Catalog *Catalog
	// Namespace, unless empty, is the only one that answers are about. The
	// graph may still hold owners from outside it.
	Namespace string
	// Taken is when the cluster was read. Most dumps do not say.
	Taken time.Time
	// Now is the time that the rules are given.
	Now  time.Time
	Gaps []Gap
	// HoldsHidden means that the reader may not list the Leases in kube-system,
	// so a suspension or the breaker may hold what seems to be due.
	HoldsHidden bool
	// SafeFromStock, if set, reports whether the stock namespace controller is known not to act on a namespace.
	SafeFromStock func(namespace string) bool
	// Accepted is the kinds that the user does without, if they may not be read.
	Accepted Acceptance
	// Fetch is set for a cluster, whose details are read when they are asked for.
	Fetch Fetch

	keepMetadata bool
	usualShapes  map[schema.GroupKind]shape          // that of each kind's first object
	shapes       map[graph.Node]unique.Handle[shape] // the unusual ones
	extras       map[graph.Node]*extra
	listed       map[Scope]bool
	aliases      []Alias
	noNodes      []string
	noNamespaces []string
	idleKinds    map[schema.GroupKind]bool
	contents     map[Scope][]graph.Node
	details      details
}

// shape is what nearly every object has and the graph does not keep. Most
// objects share theirs with their kind, which spares a large dump a table that no cache holds.
type shape struct {
	version        string
	firstReference Reference
}

// extra is what few objects have.
type extra struct {
	laterReferences []Reference
	managers        map[string]string // by finalizer
	suspendedTarget string
	facts           *Facts
	metadata        *metav1.ObjectMeta
}

// Reference is what the graph does not keep of an owner reference.
type Reference struct {
	APIVersion string
	Controller bool
}

// Object is an object as it was read.
type Object struct {
	Kind  schema.GroupVersionKind // empty if the input does not say
	Meta  *metav1.ObjectMeta
	Facts *Facts
}

// New returns an empty inventory. Label selectors and snapshots need
// keepMetadata, which takes several times the memory.
func New(catalog *Catalog, keepMetadata bool) *Inventory {
	now := time.Now()
	return &Inventory{
		Graph: NewGraph(now), Catalog: catalog, Now: now, keepMetadata: keepMetadata, listed: map[Scope]bool{},
		usualShapes: map[schema.GroupKind]shape{}, shapes: map[graph.Node]unique.Handle[shape]{}, extras: map[graph.Node]*extra{},
		details: details{decoded: map[*DetailSpec]any{}},
	}
}

// Rules are the collector's for a view that will learn nothing more: an owner
// that is unknown counts as present.
func Rules() propagation.Rules { return propagation.Rules{Patience: time.Nanosecond} }

// NewGraph returns an empty graph in which, at the given time, the patience of Rules has run out.
func NewGraph(now time.Time) *graph.Graph {
	g := graph.New()
	g.Advance(now.Add(-time.Second))
	return g
}

// Add takes in an object. A UID that comes twice is one object, at its latest version. If it comes under
// two kinds, Kubernetes' own speaks for it, or else the first. Nothing of o.Meta itself is kept, so the caller may reuse it.
func (inv *Inventory) Add(o Object) graph.Node {
	n, again := inv.Graph.Node(o.Meta.UID)
	if !again {
		return inv.put(o)
	}
	inv.SetKind(n, o.Kind)
	first := n.Identity()
	second := graph.Identity{Kind: o.Kind.GroupKind(), Namespace: o.Meta.Namespace, Name: o.Meta.Name, UID: o.Meta.UID}
	if !second.Kind.Empty() && second.Kind != first.Kind {
		if isBuiltIn(second.Kind.Group) && !isBuiltIn(first.Kind.Group) {
			inv.aliases = append(inv.aliases, Alias{first, inv.Version(n)})
			delete(inv.extras, n)
			return inv.put(o)
		}
		inv.aliases = append(inv.aliases, Alias{second, o.Kind.Version})
		if second.Kind.Kind != first.Kind.Kind || second.Name != first.Name { // a view of it, with metadata of its own
			return n
		}
	}
	if !newer(o.Meta.ResourceVersion, n.Version()) {
		if o.Facts != nil && inv.extra(n).facts == nil {
			inv.editExtra(n).facts = o.Facts
		}
		return n
	}
	o.Kind = n.Kind().WithVersion(inv.Version(n))
	delete(inv.extras, n)
	return inv.put(o)
}

func (inv *Inventory) put(o Object) graph.Node {
	inv.Graph.Put(objectmeta.Convert(o.Kind.GroupKind(), o.Meta))
	n, _ := inv.Graph.Node(o.Meta.UID)
	inv.keepDetails(n, o)
	return n
}

// Alias is a second kind and name under which an object was read.
type Alias struct {
	graph.Identity
	Version string
}

// Aliases may list one twice.
func (inv *Inventory) Aliases() []Alias { return inv.aliases }

// newer ranks a version that is missing or not a number below any that is.
func newer(a, b string) bool {
	order, ok := resourceversion.Compare(a, b)
	if !ok {
		_, ok = resourceversion.Compare(a, a)
		return ok
	}
	return order > 0
}

func (inv *Inventory) keepDetails(n graph.Node, o Object) {
	s := shape{version: o.Kind.Version}
	for i, owner := range o.Meta.OwnerReferences {
		ref := Reference{owner.APIVersion, owner.Controller != nil && *owner.Controller}
		if i == 0 {
			s.firstReference = ref
		} else {
			x := inv.editExtra(n)
			x.laterReferences = append(x.laterReferences, ref)
		}
	}
	inv.setShape(n, s)
	if len(o.Meta.Finalizers) > 0 && len(o.Meta.ManagedFields) > 0 {
		inv.editExtra(n).managers = finalizerManagers(o.Meta.ManagedFields)
	}
	if n.Marks().Suspension != nil {
		inv.editExtra(n).suspendedTarget = suspendedTarget(o.Meta)
	}
	if o.Facts != nil {
		inv.editExtra(n).facts = o.Facts
	}
	if inv.keepMetadata {
		inv.editExtra(n).metadata = withoutContent(o.Meta)
	}
}

// SetKind names the kind of an object that was added without one.
func (inv *Inventory) SetKind(n graph.Node, kind schema.GroupVersionKind) {
	if !n.Kind().Empty() {
		return
	}
	o, s := n.Object(), inv.shape(n)
	o.Kind, s.version = kind.GroupKind(), kind.Version
	inv.Graph.Put(o)
	inv.setShape(n, s)
}

func (inv *Inventory) shape(n graph.Node) shape {
	if s, unusual := inv.shapes[n]; unusual {
		return s.Value()
	}
	return inv.usualShapes[n.Kind()]
}

func (inv *Inventory) setShape(n graph.Node, s shape) {
	switch usual, known := inv.usualShapes[n.Kind()]; {
	case known && s != usual:
		inv.shapes[n] = unique.Make(s)
		return
	case !known:
		inv.usualShapes[n.Kind()] = s
	}
	delete(inv.shapes, n)
}

func (inv *Inventory) extra(n graph.Node) extra {
	if x := inv.extras[n]; x != nil {
		return *x
	}
	return extra{}
}

func (inv *Inventory) editExtra(n graph.Node) *extra {
	if inv.extras[n] == nil {
		inv.extras[n] = &extra{}
	}
	return inv.extras[n]
}

// Version is the API version at which the object was read, if that is known.
func (inv *Inventory) Version(n graph.Node) string { return inv.shape(n).version }

// Reference completes the object's owner reference with the given index.
func (inv *Inventory) Reference(n graph.Node, index int) Reference {
	if index == 0 {
		return inv.shape(n).firstReference
	}
	return inv.extra(n).laterReferences[index-1]
}

// References yields each owner reference of the object with its index, and none of its annotated owners.
func References(n graph.Node) iter.Seq2[int, graph.Edge] {
	return func(yield func(int, graph.Edge) bool) {
		i := 0
		for e := range n.Owners() {
			if e.Annotated() || !yield(i, e) {
				return
			}
			i++
		}
	}
}

// Manager is the field manager that put a finalizer on an object, if that is known.
func (inv *Inventory) Manager(n graph.Node, finalizer string) string {
	return inv.extra(n).managers[finalizer]
}

// SuspendedTarget is what a suspension's record says was suspended, in words.
func (inv *Inventory) SuspendedTarget(record graph.Node) string {
	return inv.extra(record).suspendedTarget
}

// Facts is the zero value unless the object's spec and status were read.
func (inv *Inventory) Facts(n graph.Node) Facts { return *cmp.Or(inv.extra(n).facts, &Facts{}) }

// Metadata is nil unless New was told to keep it. It holds no foreign annotation.
func (inv *Inventory) Metadata(n graph.Node) *metav1.ObjectMeta { return inv.extra(n).metadata }

// Objects yields the objects that answers are about.
func (inv *Inventory) Objects() iter.Seq[graph.Node] {
	return func(yield func(graph.Node) bool) {
		for n := range inv.Graph.Nodes() {
			if inv.Covers(n) && !yield(n) {
				return
			}
		}
	}
}

// Covers reports whether answers are about the object.
func (inv *Inventory) Covers(n graph.Node) bool {
	return inv.Namespace == "" || n.Namespace() == inv.Namespace
}

// Compare orders objects by namespace, kind and name.
func Compare(a, b graph.Node) int { return IDOf(a).Compare(IDOf(b)) }

// Sorted collects objects in the order of Compare.
func Sorted(nodes iter.Seq[graph.Node]) []graph.Node {
	sorted := slices.Collect(nodes)
	type named struct {
		id   ID // spelled once, and not for each comparison
		node graph.Node
	}
	all := make([]*named, len(sorted))
	for i, n := range sorted {
		all[i] = &named{IDOf(n), n}
	}
	slices.SortFunc(all, func(a, b *named) int { return a.id.Compare(b.id) })
	for i, o := range all {
		sorted[i] = o.node
	}
	return sorted
}
