package collector_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

// The order in which a collector's goroutines start varies, hence the many runs.
func TestSettleStraightAfterTheStartWaitsForTheWork(t *testing.T) {
	secret := memcluster.NamespacedKind("v1", "Secret")
	for run := range 500 {
		cluster := memcluster.New(secret)
		_, err := cluster.Create(secret.GroupKind(), metav1.ObjectMeta{
			Namespace: "shop", Name: "garbage", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: "gone", UID: "gone"}},
		})
		require.NoError(t, err)
		c, err := collector.New(cluster.Config(), collector.Options{Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)

		ctx, stop := context.WithCancel(t.Context())
		var running errgroup.Group
		running.Go(func() error { return c.Run(ctx) })
		err = c.Settle(ctx)
		left := cluster.Objects(secret.GroupKind())
		stop()
		require.NoError(t, running.Wait())
		require.NoError(t, err)
		require.Empty(t, left, "run %d", run)
	}
}
