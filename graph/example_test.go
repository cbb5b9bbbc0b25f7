package graph_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
)

func Example() {
	deployment := schema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSet := schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}

	// Objects may come in any order.
	g := graph.New()
	g.Put(graph.Object{
		Identity: graph.Identity{Kind: schema.GroupKind{Kind: "Pod"}, Namespace: "shop", Name: "web-1-a", UID: "3"},
		Owners:   []graph.Reference{{Kind: replicaSet, Name: "web-1", UID: "2", Blocking: true}},
	})
	g.Put(graph.Object{
		Identity: graph.Identity{Kind: replicaSet, Namespace: "shop", Name: "web-1", UID: "2"},
		Owners:   []graph.Reference{{Kind: deployment, Name: "web", UID: "1", Blocking: true}},
	})
	g.Put(graph.Object{Identity: graph.Identity{Kind: deployment, Namespace: "shop", Name: "web", UID: "1"}})

	web, _ := g.Node("1")
	for n := range web.Descendants() {
		fmt.Println(n.Identity())
	}
	fmt.Println("blockers:", web.Blockers())
	// Output:
	// ReplicaSet.apps shop/web-1
	// Pod shop/web-1-a
	// blockers: 1
}
