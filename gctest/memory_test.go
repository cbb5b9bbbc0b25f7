//go:build go1.25

package gctest_test

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/gctest/internal/example"
)

var quiet = gctest.WithCollector(collector.Options{Logger: slog.New(slog.DiscardHandler)})

// inEachCluster runs a test wherever it needs no server.
func inEachCluster(t *testing.T, test func(*testing.T, *gctest.Cluster)) {
	t.Run("fake", func(t *testing.T) { test(t, gctest.NewFake(t, nil).Cluster) })
	t.Run("in memory", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, gctest.InMemory(t, quiet)) }) })
}

func TestEachShapeGoesWithItsRoot(t *testing.T) {
	inEachCluster(t, func(_ *testing.T, c *gctest.Cluster) {
		for _, shape := range []string{"chain", "fan", "balanced", "shared"} {
			tree := generators[shape](40, 1)
			c.Load(shape, tree).AssertRemoves("n0", background, tree.Names()...)
			c.Load(shape, tree).AssertRemoves("n0", foreground, tree.Names()...)
			orphans := c.Load(shape, tree)
			orphans.AssertRemoves("n0", orphan)
			orphans.AssertNoLeaks()
		}
	})
}

func TestACycleEnds(t *testing.T) {
	inEachCluster(t, func(_ *testing.T, c *gctest.Cluster) {
		tree := c.Load("test", gctest.MustParse("a\n  b\n    a\n    leaf\n    loop\n      loop"))
		tree.AssertRemoves("a", foreground, "b", "leaf")
		tree.AssertRemoves("loop", foreground)
	})
}

func TestAFinalizerHoldsAForegroundDeletion(t *testing.T) {
	inEachCluster(t, func(t *testing.T, c *gctest.Cluster) {
		tree := c.Load("test", shop)
		tree.Delete("web", foreground)
		assert.Equal(t, []string{"web", "web-1", "b", "settings", "backup"}, tree.Remaining())
		tree.RemoveFinalizer("b", hold)
		tree.AssertRemaining("settings", "backup")
		tree.AssertNoLeaks()
	})
}

func TestNothingIsCollectedDuringAPause(t *testing.T) {
	inEachCluster(t, func(t *testing.T, c *gctest.Cluster) {
		for _, namespace := range []string{"first", "second"} {
			tree := c.Load(namespace, gctest.Chain(2))
			c.Pause()
			c.Pause()
			tree.Delete("n0", foreground)
			tree.AssertRemaining("n0", "n1")
			c.Resume()
			c.Resume()
			tree.AssertRemaining()
		}
	})
}

func TestAPausedCollectorStaysIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := gctest.InMemory(t, quiet, gctest.Paused())
		tree := c.Load("test", gctest.Chain(2))
		tree.Delete("n0", background)
		time.Sleep(time.Minute)
		tree.AssertRemaining("n1")
		c.Resume()
		tree.AssertRemaining()

		c.Pause()
		tree = c.Load("test", gctest.Chain(2))
		tree.Delete("n0", background)
		time.Sleep(time.Minute)
		tree.AssertRemaining("n1")
	})
}

func TestBadOptionsEndTheTest(t *testing.T) {
	assert.Contains(t, failureOf(t, func(t testing.TB) { gctest.InMemory(t, gctest.WithCollector(collector.Options{Workers: -1})) }), "workers is negative")
	assert.Contains(t, failureOf(t, func(t testing.TB) { gctest.Start(t, nil) }), "no client configuration")
	assert.Contains(t, failureOf(t, func(t testing.TB) { gctest.InMemory(t, gctest.WithNamespaces("")) }), "namespace")
	assert.Contains(t, failureOf(t, func(t testing.TB) { gctest.Connect(t, nil).Pause() }), "cannot be paused")
}

// BenchmarkCascade times a tree of 1,000 objects from the DELETE until Settle returns.
func BenchmarkCascade(b *testing.B) {
	tree := gctest.Balanced(1000, 10)
	for _, policy := range []metav1.DeletionPropagation{background, foreground} {
		b.Run(string(policy), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				run := new(example.T) // so that each collector stops before the next starts
				cluster := gctest.InMemory(run, quiet)
				loaded := cluster.Load("bench", tree)
				cluster.Settle()

				b.StartTimer()
				loaded.Delete("n0", policy)
				cluster.Settle()
				b.StopTimer()

				loaded.AssertRemaining()
				run.End()
				b.StartTimer()
			}
		})
	}
}
