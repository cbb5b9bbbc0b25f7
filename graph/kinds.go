package graph

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind returns what SetKind last said of a kind.
func (g *Graph) Kind(kind schema.GroupKind) Kind { return g.kinds[kind] }

// SetKind records what discovery says of a kind.
func (g *Graph) SetKind(kind schema.GroupKind, facts Kind) {
	if g.kinds[kind] == facts {
		return
	}
	lower := lowerCase(kind)
	if facts == (Kind{}) {
		delete(g.kinds, kind)
	} else {
		g.kinds[kind], g.lowerCased[lower] = facts, kind
	}
	for _, spelling := range []schema.GroupKind{kind, lower} {
		s, used := g.kindNames.find(spelling)
		if !used {
			continue
		}
		for r := range g.unboundReferents() {
			if r.kind == s {
				g.restartWait(r)
				g.touchReferent(r)
			}
		}
	}
}

// kindOf is the kind that a referent means, however it is spelled.
func (g *Graph) kindOf(r *referent) schema.GroupKind {
	spelled := g.kindNames.value(r.kind)
	if kind, ok := g.lowerCased[spelled]; ok && !g.kinds[spelled].Served {
		return kind
	}
	return spelled
}

// spells reports whether a reference's kind names this one. The REST mapper, and
// so the stock collector, also takes a kind that is all in lower case.
func spells(spelled, kind schema.GroupKind) bool {
	return spelled == kind || spelled == lowerCase(kind)
}

func lowerCase(kind schema.GroupKind) schema.GroupKind {
	return schema.GroupKind{Group: kind.Group, Kind: strings.ToLower(kind.Kind)}
}
