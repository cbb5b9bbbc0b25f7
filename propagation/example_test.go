package propagation_test

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

func Example() {
	job := graph.Identity{Kind: schema.GroupKind{Group: "batch", Kind: "Job"}, Namespace: "shop", Name: "backup", UID: "1"}
	g := graph.New()
	g.SetKind(job.Kind, graph.Kind{Served: true, Namespaced: true})
	g.Put(graph.Object{
		Identity: graph.Identity{Kind: schema.GroupKind{Kind: "Pod"}, Namespace: "shop", Name: "backup-a", UID: "2"},
		Owners:   []graph.Reference{{Kind: job.Kind, Name: job.Name, UID: job.UID}},
	})
	pod, _ := g.Node("2")
	var rules propagation.Rules

	// That the graph lacks the Job is not enough to delete its Pod.
	step := rules.AsDependent(pod, time.Now())
	fmt.Printf("%s: %s\n", step.Action, step.Reason())
	fmt.Println("ask the server for", step.Ask)

	g.ProveAbsent(job)
	step = rules.AsDependent(pod, time.Now())
	fmt.Printf("%s (%s): %s\n", step.Action, step.Policy, step.Reason())
	// Output:
	// none: owner Job.batch shop/backup has not been seen and is not proven gone
	// ask the server for [Job.batch shop/backup]
	// delete (Background): owner Job.batch shop/backup is gone
}
