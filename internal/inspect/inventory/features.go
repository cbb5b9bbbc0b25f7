package inventory

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// Assumed is what a user says of the collector's [graph.Features]. Where it is nil, the cluster or the snapshot decides.
type Assumed struct{ CrossNamespaceOwners, ConfigDependsOn *bool }

// Over returns the features to work with.
func (a Assumed) Over(published graph.Features) graph.Features {
	return graph.Features{
		CrossNamespaceOwners: ptr.Deref(a.CrossNamespaceOwners, published.CrossNamespaceOwners),
		ConfigDependsOn:      ptr.Deref(a.ConfigDependsOn, published.ConfigDependsOn),
	}
}

// markCopies does what a collector would on first seeing each object with annotated owners.
func (inv *Inventory) markCopies() {
	if !inv.Graph.Features().CrossNamespaceOwners {
		return
	}
	for n := range inv.Graph.Nodes() {
		if sighting, due := propagation.NextSighting(n); due && sighting.For != n.UID() {
			o, marks := n.Object(), n.Marks()
			marks.Owners = &graph.AnnotatedOwners{Text: marks.Owners.Text, Copied: true}
			o.Marks = &marks
			inv.Graph.Put(o)
		}
	}
}

// MarkNeedCycles frees the objects that only hold one another, as a collector does from time to time.
func MarkNeedCycles(g *graph.Graph, now time.Time) {
	if g.NeedsAdded() == 0 {
		return
	}
	var needed []graph.Node
	for n := range g.Nodes() {
		if Rules().AsDependent(n, now).Hold == propagation.Needed {
			needed = append(needed, n)
		}
	}
	for _, cycle := range Rules().NeedCycles(needed, now) {
		g.MarkTogether(cycle)
	}
}
