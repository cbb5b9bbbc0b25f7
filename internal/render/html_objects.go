package render

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/printable"
)

const none = -1 // in place of an index

type pageObject struct {
	Kind      int       `json:"kind"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid,omitempty"`
	Notes     string    `json:"notes,omitempty"`
	Parent    int       `json:"parent"` // in the layout
	// Beside means that it is not part of the forest, and is drawn when a use or a plan involves it.
	Beside bool       `json:"beside,omitempty"`
	Owners []pageEdge `json:"owners,omitempty"`
	Plans  []pagePlan `json:"plans,omitempty"` // by policy

	node    graph.Node
	inGraph bool
}

type pageEdge struct {
	Owner    int  `json:"owner"`
	Blocking bool `json:"blocking,omitempty"`
}

type pageKind struct {
	Name string `json:"name"`
	// Spellings is the types that a command takes for it, in lower case.
	Spellings []string `json:"spellings"`
}

// addForest adds the objects depth first, so that a parent comes before its children.
func (b *pageBuilder) addForest(forest *tree.Tree) {
	path := []int{none}
	for _, row := range forest.Rows {
		if !row.Repeat {
			o := &pageObject{Notes: plainText(notesOn(row.Object)), Parent: path[row.Depth], node: row.Node, inGraph: true}
			path = append(path[:row.Depth+1], b.add(row.ID, o))
		}
	}
}

func (b *pageBuilder) add(id inventory.ID, o *pageObject) int {
	o.Kind, o.UID = b.kind(id), id.UID
	o.Namespace, o.Name, o.Notes = printable.Text(id.Namespace), printable.Text(id.Name), printable.Text(o.Notes)
	b.objects[id], b.Objects = len(b.Objects), append(b.Objects, o)
	return b.objects[id]
}

// object finds an object, and puts it beside the forest if the page lacks it.
func (b *pageBuilder) object(id inventory.ID, notes string) int {
	if i, drawn := b.objects[id]; drawn {
		return i
	}
	o := &pageObject{Notes: notes, Parent: none, Beside: true}
	o.node, o.inGraph = b.inv.Graph.Node(id.UID)
	return b.add(id, o)
}

func (b *pageBuilder) addUses(forest *tree.Tree) {
	for _, use := range forest.Uses {
		b.Uses = append(b.Uses, [3]int{b.object(use.User, ""), b.object(use.Used, absence(use.Presence)), b.text(manner(use))})
	}
	b.Uses = slices.Compact(b.Uses)
}

// addOwners adds the references among all the page's objects.
func (b *pageBuilder) addOwners() {
	index := make(map[graph.Node]int, len(b.Objects))
	for i, o := range b.Objects {
		if o.inGraph {
			index[o.node] = i
		}
	}
	for n, i := range index {
		for e := range n.Owners() {
			owner, resolves := e.Owner()
			if j, drawn := index[owner]; drawn && resolves {
				b.Objects[i].Owners = append(b.Objects[i].Owners, pageEdge{j, e.Blocking()})
			}
		}
	}
}

func (b *pageBuilder) kind(id inventory.ID) int {
	kind := id.GroupKind()
	if _, known := b.kinds[kind]; !known {
		spellings := []string{strings.ToLower(id.ShortKind())}
		if known := b.inv.Catalog.ByKind(kind); known != nil {
			spellings = known.Spellings(b.versionOf(id))
		}
		b.kinds[kind], b.Kinds = len(b.Kinds), append(b.Kinds, pageKind{printable.Text(id.ShortKind()), spellings})
	}
	return b.kinds[kind]
}

func (b *pageBuilder) versionOf(id inventory.ID) string {
	if n, ok := b.inv.Graph.Node(id.UID); ok {
		return b.inv.Version(n)
	}
	return ""
}
