package gctest

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"

	"github.com/cascadegc/cascadegc/graph"
)

// patience is how long a test waits for a cluster. Only a failing test takes that long.
const patience = time.Minute

const parallelWriters = 16

// Cluster is a place where deletions cascade, tied to one test, which its
// methods fail on an error. Call them from that test's goroutine.
type Cluster struct {
	t     testing.TB
	store store
	// settle, pause and view are nil if the collector is out of our hands.
	settle  func(context.Context) error
	pause   func(paused bool) error
	view    func(look func(*graph.Graph))
	paused  atomic.Bool
	timeout time.Duration
	// writers is how many requests may be under way at once. One keeps a run repeatable.
	writers int
}

// Connect is for loading trees into a server that has a collector of its own,
// or none. [Cluster.Settle] cannot know when that one is done and returns at
// once, so assertions wait up to a minute to come true.
func Connect(t testing.TB, client dynamic.Interface) *Cluster {
	return &Cluster{t: t, store: dynamicStore{client}, timeout: patience, writers: parallelWriters}
}

// Settle returns once nothing is left to do for what the test has written so
// far. Objects that wait for something else, such as a finalizer of your own,
// may remain. If the work does not end in time, it ends the test with what is
// still there and why.
func (c *Cluster) Settle() {
	c.t.Helper()
	if c.settle == nil || c.paused.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	c.must(c.settle(ctx))
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("gctest: %v", err)
	}
}
