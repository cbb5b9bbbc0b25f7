package bench

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

var configMaps = memcluster.NamespacedKind("v1", "ConfigMap")

// BenchmarkEngine times a cascade with the server out of the picture. Its peer
// is a loop that deletes the same objects from the same in-memory cluster.
func BenchmarkEngine(b *testing.B) {
	for _, shape := range shapes[:3] {
		for _, size := range []int{10_000, 100_000} {
			for _, cores := range slices.Compact([]int{1, runtime.NumCPU()}) {
				for _, by := range []string{"loop", "Background", "Foreground"} {
					b.Run(fmt.Sprintf("shape=%s/objects=%d/cores=%d/by=%s", shape.name, size, cores, by), func(b *testing.B) {
						defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
						tree := shape.make(size)
						for b.Loop() {
							cascade(b, tree, by)
						}
						b.ReportMetric(float64(size*b.N)/b.Elapsed().Seconds(), "objects/s")
					})
				}
			}
		}
	}
}

func cascade(b *testing.B, tree *gctest.Tree, by string) {
	b.StopTimer()
	defer b.StartTimer()
	cluster, objects := memcluster.New(configMaps), slices.Collect(tree.Objects("bench"))
	for _, o := range objects {
		_, err := cluster.Create(o.Kind, metadataOf(o))
		require.NoError(b, err)
	}
	left, emptied := len(objects), make(chan struct{})
	cluster.OnChange(func(change memcluster.Change) {
		if change.Type == watch.Deleted {
			if left--; left == 0 {
				close(emptied)
			}
		}
	})

	policy := metav1.DeletePropagationBackground
	if by != "loop" {
		policy, objects = metav1.DeletionPropagation(by), objects[:1]
		defer startCollector(b, cluster)()
	}
	runtime.GC()
	b.StartTimer()
	for _, o := range objects {
		require.NoError(b, cluster.Delete(o.Identity, metav1.DeleteOptions{PropagationPolicy: &policy}))
	}
	<-emptied
	b.StopTimer()
}

func metadataOf(o graph.Object) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, UID: o.UID}
	for _, ref := range o.Owners {
		meta.OwnerReferences = append(meta.OwnerReferences, metav1.OwnerReference{
			APIVersion: "v1", Kind: ref.Kind.Kind, Name: ref.Name, UID: ref.UID, BlockOwnerDeletion: &ref.Blocking,
		})
	}
	return meta
}

func startCollector(b *testing.B, cluster *memcluster.Cluster) (stop func()) {
	c, err := collector.New(cluster.Config(), collector.Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(b, err)
	ctx, cancel := context.WithCancel(b.Context())
	stopped := make(chan error)
	go func() { stopped <- c.Run(ctx) }()
	require.NoError(b, c.Settle(ctx))
	return func() {
		cancel()
		require.NoError(b, <-stopped)
	}
}
