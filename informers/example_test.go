package informers_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

// This keeps an owner graph in step with a cluster, and reads it once every kind has been listed.
func Example() {
	config := clusterWithAWidget() // or envtest's, or one from a kubeconfig
	g, lock := graph.New(), new(sync.Mutex)
	in, err := informers.New(config, g, lock, informers.Options{})
	if err != nil {
		log.Fatal(err)
	}

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		<-in.Ready()
		lock.Lock()
		defer lock.Unlock()
		for n := range g.NodesOf(memtest.Widget.GroupKind()) {
			fmt.Println(n.Identity().Name, "is", n.Phase())
		}
	}()
	if err := in.Run(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: web is live
}

func clusterWithAWidget() *rest.Config {
	client := memcluster.New(memtest.Widget).Client("example")
	_, err := client.Create(context.Background(), memtest.Widget.Resource, metav1.ObjectMeta{Namespace: "shop", Name: "web"})
	if err != nil {
		log.Fatal(err)
	}
	return kube.InProcess(client)
}
