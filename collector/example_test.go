package collector_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func Example() {
	config := clusterWithGarbage() // or envtest's, or one from a kubeconfig
	gc, err := collector.New(config, collector.Options{
		Logger: slog.New(slog.DiscardHandler),
		OnRecord: func(r collector.Record) {
			if r.Type == collector.Stepped {
				fmt.Printf("%s %s: %s\n", r.Action, r.Object, r.Reason)
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		if err := gc.Settle(ctx); err != nil {
			fmt.Println(err)
		}
	}()
	if err := gc.Run(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// delete Pod shop/web-1: owner Widget.example.com shop/web is gone
}

func clusterWithGarbage() *rest.Config {
	cluster := memcluster.New(widget, memtest.Pod)
	departed := graph.Object{Identity: graph.Identity{Kind: widget.GroupKind(), Name: "web", UID: "departed"}}
	if _, err := cluster.Create(memtest.Pod.GroupKind(), memtest.Meta(memtest.Pod, "web-1", departed)); err != nil {
		log.Fatal(err)
	}
	return cluster.Config()
}
