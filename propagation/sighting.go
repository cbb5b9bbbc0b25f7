package propagation

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// Sighting is what an object's cascadegc.io/owners-seen should say.
type Sighting struct {
	// For is the object's own UID, or that of the owner from which it got the annotation.
	For types.UID
	// Owners are the annotated owners that will wait for the object, and that it may be collected
	// for even if nobody sees their deletion.
	Owners []types.UID
}

// NextSighting reports whether an object's cascadegc.io/owners-seen has to be written, and with what.
func NextSighting(n graph.Node) (s Sighting, due bool) {
	annotated := n.Marks().Owners
	if annotated == nil || annotated.Copied || n.Phase() != graph.Live {
		return s, false
	}
	s.For, due = n.UID(), !annotated.Bound
	entries := annotated.Entries
	for e := range n.Owners() {
		owner, resolved := e.Owner()
		switch {
		case e.Annotated():
			seen := entries[0].Seen
			entries = entries[1:]
			if seen || resolved && owner.Phase() == graph.Live && !e.Detached() {
				s.Owners, due = append(s.Owners, e.Referent().UID), due || !seen
			}
		case annotated.Bound:
		case StateOf(e) == Unknown: // it may be where the annotation came from
			return Sighting{}, false
		case resolved && owner != n && owner.Marks().Owners != nil && owner.Marks().Owners.Text == annotated.Text:
			return Sighting{For: owner.UID()}, true
		}
	}
	return s, due
}

// annotationFault says why the object's annotated owners are not known. Any of them could keep it.
func annotationFault(n graph.Node) string {
	if annotated := n.Marks().Owners; annotated != nil {
		return annotated.Fault
	}
	return ""
}
