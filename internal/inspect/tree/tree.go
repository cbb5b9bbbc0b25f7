// Package tree lays out a part of the owner graph as a forest.
package tree

import (
	"iter"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
	"github.com/cascadegc/cascadegc/propagation"
)

// Tree is some objects and the references among them.
type Tree struct {
	Roots []types.UID `json:"roots"`
	// Objects has each object once, in the order of Rows.
	Objects []*Object       `json:"objects"`
	Partial []inventory.Gap `json:"partial,omitempty"`
	// Uses is what the objects use, and what else uses them, if AddUses was called.
	Uses []uses.Use `json:"uses,omitempty"`
	// UsesPartial is what could not be read, and may hide more of those.
	UsesPartial []inventory.Gap `json:"usesPartial,omitempty"`
	// Rows is the forest, depth first.
	Rows []Row `json:"-"`
}

// Object is an object with what marks it out.
type Object struct {
	inventory.ID
	Phase      string    `json:"phase"`
	Deadline   time.Time `json:"deletionTimestamp,omitzero"`
	Finalizers []string  `json:"finalizers,omitempty"`
	Owners     []Owner   `json:"owners,omitempty"`
	Shared     bool      `json:"shared,omitempty"` // it has several owners
	Cycle      bool      `json:"cycle,omitempty"`
	Protected  bool      `json:"protected,omitempty"`
	Suspended  bool      `json:"suspended,omitempty"`
	Breaker    bool      `json:"breaker,omitempty"` // only the tripped breaker keeps it
	// DependsOn is the entries of its depends-on annotation.
	DependsOn []inventory.ID `json:"dependsOn,omitempty"`
	// NeededBy is a user for which its deletion waits.
	NeededBy *inventory.ID `json:"neededBy,omitempty"`

	Node graph.Node `json:"-"`
}

// Owner is an owner reference.
type Owner struct {
	inventory.ID
	State      string `json:"state"`
	Blocking   bool   `json:"blocking,omitempty"`
	Controller bool   `json:"controller,omitempty"`
	Annotated  bool   `json:"annotated,omitempty"` // it is an entry of cascadegc.io/owners
	// Problem is empty if the reference resolves.
	Problem string `json:"problem,omitempty"`
}

// Row is one place of an object in the forest.
type Row struct {
	*Object
	Depth     int
	Blocking  bool // the reference that leads here
	Annotated bool // likewise
	Repeat    bool // an earlier row has the object, and what lies beyond it
}

// Nodes yields the objects.
func (t *Tree) Nodes() iter.Seq[graph.Node] {
	return func(yield func(graph.Node) bool) {
		for _, o := range t.Objects {
			if !yield(o.Node) {
				return
			}
		}
	}
}

// link is a reference, seen from one of its ends.
type link struct {
	to                  graph.Node
	blocking, annotated bool
}

// Down lays out all that the roots own.
func Down(inv *inventory.Inventory, roots []graph.Node) *Tree {
	return newBuilder(inv, dependents).from(roots)
}

// Up lays out all that owns the roots.
func Up(inv *inventory.Inventory, roots []graph.Node) *Tree {
	return newBuilder(inv, owners).from(roots)
}

// Flat has the objects for a diagram, and no layout, which would read the whole graph.
func Flat(nodes iter.Seq[graph.Node]) *Tree {
	t := &Tree{}
	for _, n := range inventory.Sorted(nodes) {
		t.Objects = append(t.Objects, describe(n))
	}
	return t
}

// OfPlan has the objects of a plan and their owners, which show why some are kept.
func OfPlan(inv *inventory.Inventory, preview *plan.Plan) *Tree {
	nodes := map[graph.Node]bool{}
	for item := range preview.Fates() {
		n, _ := inv.Graph.Node(item.UID)
		nodes[n] = true
		for e := range n.Owners() {
			if owner, ok := e.Owner(); ok {
				nodes[owner] = true
			}
		}
	}
	return Over(inv, maps.Keys(nodes))
}

// Over lays out exactly the given objects, each below its owners among them.
func Over(inv *inventory.Inventory, nodes iter.Seq[graph.Node]) *Tree {
	members, isMember := inventory.Sorted(nodes), map[graph.Node]bool{}
	for _, n := range members {
		isMember[n] = true
	}
	outside := func(l link) bool { return !isMember[l.to] }
	b := newBuilder(inv, func(n graph.Node) []link { return slices.DeleteFunc(dependents(n), outside) })
	for _, isRoot := range []func(graph.Node) bool{
		func(n graph.Node) bool { return len(slices.DeleteFunc(owners(n), outside)) == 0 },
		func(n graph.Node) bool { return b.inCycle[n] },
		func(graph.Node) bool { return true },
	} {
		for _, n := range members {
			if b.placed[n] == nil && isRoot(n) {
				b.walk(n)
			}
		}
	}
	return b.tree
}

func dependents(n graph.Node) (links []link) {
	for e := range n.Dependents() {
		links = append(links, link{e.Dependent(), e.Blocking(), e.Annotated()})
	}
	slices.SortStableFunc(links, func(a, b link) int { return inventory.Compare(a.to, b.to) })
	return links
}

func owners(n graph.Node) (links []link) {
	for e := range n.Owners() {
		if owner, ok := e.Owner(); ok {
			links = append(links, link{owner, e.Blocking(), e.Annotated()})
		}
	}
	return links
}

type builder struct {
	inv     *inventory.Inventory
	next    func(graph.Node) []link
	tree    *Tree
	placed  map[graph.Node]*Object
	inCycle map[graph.Node]bool
}

func newBuilder(inv *inventory.Inventory, next func(graph.Node) []link) *builder {
	b := &builder{
		inv: inv, next: next, placed: map[graph.Node]*Object{}, inCycle: map[graph.Node]bool{},
		tree: &Tree{Roots: []types.UID{}, Objects: []*Object{}, Partial: inv.Partial()},
	}
	for _, cycle := range inv.Graph.Cycles() {
		for _, n := range cycle {
			b.inCycle[n] = true
		}
	}
	return b
}

func (b *builder) from(roots []graph.Node) *Tree {
	for _, root := range roots {
		b.walk(root)
	}
	return b.tree
}

func (b *builder) walk(root graph.Node) {
	type visit struct {
		link
		depth int
	}
	b.tree.Roots = append(b.tree.Roots, root.UID())
	for stack := []visit{{link: link{to: root}}}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		o, repeat := b.placed[v.to]
		if !repeat {
			o = b.describe(v.to)
			b.placed[v.to], b.tree.Objects = o, append(b.tree.Objects, o)
			for _, l := range slices.Backward(b.next(v.to)) {
				stack = append(stack, visit{l, v.depth + 1})
			}
		}
		b.tree.Rows = append(b.tree.Rows, Row{o, v.depth, v.blocking, v.annotated, repeat})
	}
}

func (b *builder) describe(n graph.Node) *Object {
	o := describe(n)
	o.Phase, o.Deadline, o.Cycle = n.Phase().String(), n.Object().Deadline, b.inCycle[n]
	_, o.Suspended = propagation.SuspensionOf(n, b.inv.Now)
	step := inventory.Rules().AsDependent(n, b.inv.Now)
	o.Breaker = step.Hold == propagation.Breaker
	if step.Hold == propagation.Needed {
		o.NeededBy = ptr.To(inventory.IDOf(step.User))
	}
	for i := range inventory.References(n) {
		o.Owners[i].Controller = b.inv.Reference(n, i).Controller
	}
	return o
}

// describe needs no inventory.
func describe(n graph.Node) *Object {
	o := &Object{ID: inventory.IDOf(n), Node: n, Finalizers: n.Object().Finalizers, Protected: n.Marks().Protected}
	for e := range n.Owners() {
		owner := Owner{ID: inventory.IDFrom(e.Referent()), State: propagation.StateOf(e).String(), Blocking: e.Blocking()}
		owner.Annotated = e.Annotated()
		if _, resolves := e.Owner(); !resolves {
			owner.Problem = propagation.Describe(e)
		}
		o.Owners = append(o.Owners, owner)
		o.Shared = o.Shared || owner.UID != o.Owners[0].UID
	}
	for _, name := range n.Needs() {
		o.DependsOn = append(o.DependsOn, inventory.NameID(name.Kind, name.Namespace, name.Name))
	}
	return o
}
