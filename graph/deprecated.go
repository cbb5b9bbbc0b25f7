package graph

import "iter"

// Claim is the object that the reference names.
//
// Deprecated: Use [Edge.Referent].
func (e Edge) Claim() Identity { return e.Referent() }

// Claims yields the references that name this object.
//
// Deprecated: Use [Graph.ReferencesTo].
func (g *Graph) Claims(id Identity) iter.Seq[Edge] { return g.ReferencesTo(id) }

// Claimed reports whether some object names this one as its owner.
//
// Deprecated: Use [Graph.IsReferenced].
func (g *Graph) Claimed(id Identity) bool { return g.IsReferenced(id) }
