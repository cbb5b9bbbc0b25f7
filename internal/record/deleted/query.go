package deleted

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// Query chooses a part of the past. The zero value chooses all of it.
type Query struct {
	// Namespace leaves out the other namespaces, and cluster-scoped objects unless ClusterScoped is set.
	Namespace     string
	ClusterScoped bool
	// Kind and Name each leave out the others.
	Kind schema.GroupKind
	Name string
	// Since leaves out what happened up to that version. A source may also leave out what was created after it.
	Since Version
}

// CoversKind reports whether the query asks for any object of a kind.
func (q Query) CoversKind(kind schema.GroupKind, namespaced bool) bool {
	return (q.Kind.Empty() || q.Kind == kind) && (namespaced || q.ClusterScoped || q.Namespace == "")
}

// Covers reports whether the query asks for a change to that object at that version.
func (q Query) Covers(id graph.Identity, at Version) bool {
	return at > q.Since && q.CoversKind(id.Kind, id.Namespace != "") &&
		(q.Name == "" || q.Name == id.Name) &&
		(q.Namespace == "" || id.Namespace == "" || q.Namespace == id.Namespace)
}

// Read makes a record a [Source].
func (r *Record) Read(_ context.Context, query Query) (*Record, error) {
	part := &Record{}
	for _, o := range r.Objects {
		if query.Covers(o.Identity(), o.Began) {
			part.Objects = append(part.Objects, o)
		}
	}
	for _, u := range r.Unlinks {
		if query.Covers(u.Identity(), u.At) {
			part.Unlinks = append(part.Unlinks, u)
		}
	}
	for _, g := range r.Gaps {
		if g.Hides(max(query.Since, g.After)+1) && (g.Kind == "" || query.CoversKind(g.GroupKind(), true)) {
			part.Gaps = append(part.Gaps, g)
		}
	}
	return part, nil
}

// Merge joins a record with a later reading of the same part of the past. The earlier one saw further
// back, so its states stand, and the later one says how deletions ended. A gap is left where both have one.
func Merge(earlier, later *Record) *Record {
	merged := &Record{Objects: slices.Clone(earlier.Objects), Unlinks: slices.Clone(earlier.Unlinks)}
	index := map[types.UID]int{}
	for i, o := range merged.Objects {
		index[o.State.GetUID()] = i
	}
	for _, o := range later.Objects {
		i, known := index[o.State.GetUID()]
		switch {
		case !known:
			merged.Objects = append(merged.Objects, o)
		case merged.Objects[i].Withheld != "" && o.Withheld == "":
			o.Began, o.Orphaned = min(o.Began, merged.Objects[i].Began), o.Orphaned || merged.Objects[i].Orphaned
			merged.Objects[i] = o
		case merged.Objects[i].Ended == 0 && o.State.GetDeletionTimestamp() == nil:
			merged.Objects[i] = o
		case merged.Objects[i].Ended == 0:
			merged.Objects[i].Ended = o.Ended
		}
	}
	slices.SortStableFunc(merged.Objects, func(a, b Object) int { return cmp.Compare(a.Began, b.Began) })

	unlinked := map[Edge]bool{}
	for _, u := range earlier.Unlinks {
		unlinked[u.Edge()] = true
	}
	for _, u := range later.Unlinks {
		if !unlinked[u.Edge()] {
			merged.Unlinks = append(merged.Unlinks, u)
		}
	}

	for _, first := range earlier.Gaps {
		for _, second := range later.Gaps {
			if gap, overlap := common(first, second); overlap && !slices.Contains(merged.Gaps, gap) {
				merged.Gaps = append(merged.Gaps, gap)
			}
		}
	}
	return merged
}

// common is what two gaps both leave out.
func common(first, second Gap) (gap Gap, overlap bool) {
	gap = first
	if first.Until == 0 || second.Until != 0 && second.Until < first.Until {
		gap = second
	}
	gap.Group, gap.Kind = cmp.Or(first.Group, second.Group), cmp.Or(first.Kind, second.Kind)
	gap.After = max(first.After, second.After)
	sameKind := first.Kind == "" || second.Kind == "" || first.GroupKind() == second.GroupKind()
	return gap, sameKind && gap.Hides(gap.After+1)
}
