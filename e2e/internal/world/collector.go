package world

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
)

// Collector is a collector that runs in the test's process, until Stop or the test's end.
type Collector struct {
	*collector.Collector
	// Log has the collector's lines as text, unless the options named a logger.
	Log *Output

	t      *testing.T
	cancel context.CancelFunc
	done   chan struct{}
}

// Collect starts a collector for the world's namespace alone, so that parallel
// tests do not do each other's work. It returns once the collector is ready.
func (w *World) Collect(config *rest.Config, options collector.Options) *Collector {
	w.T.Helper()
	options.Namespaces = []string{w.Namespace}
	return StartCollector(w.T, config, options)
}

// StartCollector returns once the collector is ready. The configuration is
// Plane.Config or a Proxy's.
func StartCollector(t *testing.T, config *rest.Config, options collector.Options) *Collector {
	t.Helper()
	c := &Collector{Log: &Output{}, t: t, done: make(chan struct{})}
	c.Log.showOnFailure(t, "the collector's log")
	if options.Logger == nil {
		options.Logger = slog.New(slog.NewTextHandler(c.Log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	var err error
	c.Collector, err = collector.New(config, options)
	require.NoError(t, err)

	// Not the test's context, which ends before the clean-ups that may still need a collector.
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	go func() {
		defer close(c.done)
		assert.NoError(t, c.Run(ctx))
	}()
	t.Cleanup(c.Stop)
	select {
	case <-c.Ready():
	case <-c.done:
		t.Fatal("the collector ended before it was ready")
	case <-time.After(Patience):
		t.Fatalf("the collector was not ready within %s", Patience)
	}
	return c
}

// Stop returns once Run has.
func (c *Collector) Stop() {
	c.cancel()
	<-c.done
}

// AwaitSettled waits until the collector has done all that it will about the
// writes so far. An object that is still there afterwards is being kept.
func (c *Collector) AwaitSettled() {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), Patience)
	defer cancel()
	require.NoError(c.t, c.Settle(ctx))
}
