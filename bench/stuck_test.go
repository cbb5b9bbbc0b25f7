package bench

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

// BenchmarkRestartAmidAChain starts a collector on a chain of waiting objects whose last link a finalizer holds.
func BenchmarkRestartAmidAChain(b *testing.B) {
	for _, length := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint("links=", length), func(b *testing.B) {
			cluster := memcluster.New(configMaps)
			var above []graph.Reference
			for i := range length {
				meta := metadataOf(graph.Object{Identity: graph.Identity{Namespace: "bench", Name: fmt.Sprint("link", i)}, Owners: above})
				policy := metav1.DeletePropagationForeground
				if i == length-1 {
					meta.Finalizers, policy = []string{"example.com/hold"}, metav1.DeletePropagationBackground
				}
				link, err := cluster.Create(configMaps.GroupKind(), meta)
				require.NoError(b, err)
				require.NoError(b, cluster.Delete(link.Identity, metav1.DeleteOptions{PropagationPolicy: &policy}))
				above = []graph.Reference{{Kind: link.Kind, Name: link.Name, UID: link.UID, Blocking: true}}
			}
			for b.Loop() {
				startCollector(b, cluster)()
			}
		})
	}
}

// slowServer answers a DELETE of a ConfigMap in two milliseconds, and none of any other kind.
type slowServer struct{ kube.Client }

func (s slowServer) Delete(
	ctx context.Context, r kube.Resource, namespace, name string, options metav1.DeleteOptions,
) (*graph.Object, error) {
	if r != configMaps.Resource {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	time.Sleep(2 * time.Millisecond)
	return s.Client.Delete(ctx, r, namespace, name, options)
}

// BenchmarkHangingKinds times a cascade of 20,000 once some other kinds have hung for a while. Its peer is the run with none.
func BenchmarkHangingKinds(b *testing.B) {
	for _, hanging := range []int{0, 4, 100} {
		b.Run(fmt.Sprint("hanging=", hanging), func(b *testing.B) {
			for b.Loop() {
				cascadeBesideHangingKinds(b, hanging)
			}
		})
	}
}

func cascadeBesideHangingKinds(b *testing.B, hanging int) {
	const objects = 20_000
	b.StopTimer()
	defer b.StartTimer()
	kinds := []memcluster.Kind{configMaps}
	for i := range hanging {
		kinds = append(kinds, memcluster.NamespacedKind("example.com/v1", fmt.Sprintf("Hangs%dx", i)))
	}
	cluster := memcluster.New(kinds...)
	plant := func(kind memcluster.Kind, dependents int) graph.Identity {
		root, err := cluster.Create(kind.GroupKind(), metav1.ObjectMeta{Namespace: "bench", Name: "root"})
		require.NoError(b, err)
		owner := metav1.OwnerReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: root.Name, UID: root.UID}
		for i := range dependents {
			meta := metav1.ObjectMeta{Namespace: "bench", Name: fmt.Sprint("leaf", i), OwnerReferences: []metav1.OwnerReference{owner}}
			_, err := cluster.Create(kind.GroupKind(), meta)
			require.NoError(b, err)
		}
		return root.Identity
	}
	background := metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)}
	root := plant(configMaps, objects)
	for _, kind := range kinds[1:] {
		require.NoError(b, cluster.Delete(plant(kind, 100), background))
	}
	gc, err := collector.New(kube.InProcess(slowServer{cluster.Client("collector")}), collector.Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(b, err)
	ctx, stop := context.WithCancel(b.Context())
	stopped := make(chan error)
	go func() { stopped <- gc.Run(ctx) }()
	time.Sleep(4 * time.Second)

	left, emptied := objects+1, make(chan struct{})
	cluster.OnChange(func(change memcluster.Change) {
		if change.Type == watch.Deleted {
			left--
		}
		if left == 0 {
			close(emptied)
		}
	})
	b.StartTimer()
	require.NoError(b, cluster.Delete(root, background))
	<-emptied
	b.StopTimer()
	stop()
	require.NoError(b, <-stopped)
}
