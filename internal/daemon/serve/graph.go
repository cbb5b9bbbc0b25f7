package serve

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// mostDrawn bounds the memory of a drawing, and is more than Graphviz lays out.
const mostDrawn = 10_000

// Draw writes objects as DOT.
type Draw func(io.Writer, iter.Seq[graph.Node]) error

// Graph draws the objects that ?uid= names, their owners and their dependents
// as DOT. View lends the graph, as a collector's View does.
func Graph(view func(func(*graph.Graph)), draw Draw) http.Handler {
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
			members, refused = family(g, uids)
			if refused == nil {
				_ = draw(&drawing, maps.Keys(members)) // a buffer takes every write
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
				members[relative] = true
				if len(members) > mostDrawn {
					message := fmt.Sprintf("that is more than %d objects: name one further down, or use gc tree", mostDrawn)
					return nil, &refusal{http.StatusUnprocessableEntity, message}
				}
			}
		}
	}
	return members, nil
}
