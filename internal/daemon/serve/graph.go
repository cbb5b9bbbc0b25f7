package serve

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"net/http"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/render"
	"github.com/cascadegc/cascadegc/propagation"
)

// mostDrawn bounds the memory of a drawing, and is more than Graphviz lays out.
const mostDrawn = 10_000

// Graph draws the objects that ?uid= names, their owners and their dependents
// as DOT. View lends the graph, as a collector's View does.
func Graph(view func(func(*graph.Graph))) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		uids := r.URL.Query()["uid"]
		if len(uids) == 0 {
			http.Error(w, "name an object, as in ?uid=UID", http.StatusBadRequest)
			return
		}
		var drawing bytes.Buffer // so that a slow caller does not hold the graph
		var refused *refusal
		view(func(g *graph.Graph) {
			var members map[graph.Node]bool
			if members, refused = family(g, uids); refused == nil {
				_ = render.DOT(&drawing, &tree.Tree{Objects: describe(members)}, nil) // a buffer takes every write
			}
		})
		if refused != nil {
			http.Error(w, refused.message, refused.status)
			return
		}
		w.Header().Set("Content-Type", "text/vnd.graphviz; charset=utf-8")
		_, _ = drawing.WriteTo(w) // it fails only if the caller has left
	})
}

type refusal struct {
	status  int
	message string
}

func family(g *graph.Graph, uids []string) (map[graph.Node]bool, *refusal) {
	members := map[graph.Node]bool{}
	for _, uid := range uids {
		n, ok := g.Node(types.UID(uid))
		if !ok {
			return nil, &refusal{http.StatusNotFound, fmt.Sprintf("the graph has no object with the UID %q", uid)}
		}
		members[n] = true
		for _, relatives := range []iter.Seq[graph.Node]{n.Ancestors(), n.Descendants()} {
			for relative := range relatives {
				if members[relative] = true; len(members) > mostDrawn {
					return nil, &refusal{http.StatusUnprocessableEntity, fmt.Sprintf("that is more than %d objects: name one further down, or use gc tree", mostDrawn)}
				}
			}
		}
	}
	return members, nil
}

// describe does without package tree's layout, which reads the whole graph.
func describe(members map[graph.Node]bool) (objects []*tree.Object) {
	for _, n := range inventory.Sorted(maps.Keys(members)) {
		described := &tree.Object{ID: inventory.IDOf(n), Node: n, Finalizers: n.Object().Finalizers, Protected: n.Marks().Protected}
		for e := range n.Owners() {
			owner := tree.Owner{ID: inventory.IDFrom(e.Referent()), State: propagation.StateOf(e).String(), Blocking: e.Blocking()}
			if _, resolves := e.Owner(); !resolves {
				owner.Problem = propagation.Describe(e)
			}
			described.Owners = append(described.Owners, owner)
			described.Shared = described.Shared || owner.UID != described.Owners[0].UID
		}
		objects = append(objects, described)
	}
	return objects
}
