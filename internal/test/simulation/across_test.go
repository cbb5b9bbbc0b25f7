package simulation

import (
	"slices"

	"github.com/cascadegc/cascadegc/graph"
)

// A crossing is a reference that is written in an annotation.
type crossing struct {
	namespace string // the owner's
	detached  bool
	seen      bool
}

// withAnnotatedOwners adds the object's annotated owners to its references, so that every promise covers them.
func (c *checker) withAnnotatedOwners(o graph.Object) graph.Object {
	for _, ref := range o.Owners {
		delete(c.crossings, [2]uid{o.UID, ref.UID})
	}
	if !c.setup.CrossNamespace || o.Marks == nil || o.Marks.Owners == nil {
		return o
	}
	o.Owners = slices.Clone(o.Owners)
	for _, entry := range o.Marks.Owners.Entries {
		allowed := entry.Namespace == "" || entry.Namespace == o.Namespace || c.setup.Allows && c.setup.coversKind(namespaceKind)
		c.crossings[[2]uid{o.UID, entry.UID}] = crossing{entry.Namespace, !allowed, entry.Seen}
		o.Owners = append(o.Owners, graph.Reference{Kind: entry.Kind, Name: entry.Name, UID: entry.UID, Blocking: entry.Blocking && allowed})
	}
	return o
}

func (c *checker) crossing(dependent graph.Object, owner uid) (crossing, bool) {
	x, annotated := c.crossings[[2]uid{dependent.UID, owner}]
	return x, annotated
}

func (c *checker) namespaceOf(owner graph.Reference, dependent graph.Object) string {
	if !kindOf(owner.Kind).Namespaced {
		return ""
	}
	if x, annotated := c.crossing(dependent, owner.UID); annotated {
		return x.namespace
	}
	return dependent.Namespace
}

// resolves reports whether a collector may ask about the owner.
func (c *checker) resolves(dependent graph.Object, ref graph.Reference) bool {
	return c.setup.coversKind(ref.Kind) && (c.namespaceOf(ref, dependent) != "" || !kindOf(ref.Kind).Namespaced)
}

// waitsFor reports whether the owner has to wait for the dependent. That takes its Namespace to have been read.
func (c *checker) waitsFor(owner, dependent *life) bool {
	x, annotated := c.crossing(dependent.Object, owner.UID)
	foreign := annotated && x.namespace != "" && x.namespace != dependent.Namespace
	allows := c.find(namespaceKind, "", x.namespace) != nil && !c.stayedBroken(namespaceKind, owner.deleted.at)
	return !x.detached && (!foreign || allows)
}

// mayOutlive reports an annotated reference that may stay after its owner: one that no collector has vouched for.
func (c *checker) mayOutlive(dependent graph.Object, ref graph.Reference) bool {
	x, annotated := c.crossing(dependent, ref.UID)
	return annotated && (!x.seen || x.namespace != "" && c.find(namespaceKind, "", x.namespace) == nil)
}

func markedAsCopy(o graph.Object) bool {
	return o.Marks != nil && o.Marks.Owners != nil && o.Marks.Owners.Copied
}
