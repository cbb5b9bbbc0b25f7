package gctest

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Pause stops the cascades, for a test that was written for a cluster without a collector. Once it has
// returned, the collector and the kubelet of [WithKubelet] send no write, and [Cluster.Settle] returns at once.
// A cascade that is under way stops where it is, so call Settle first. Pausing twice is the same as pausing once.
func (c *Cluster) Pause() {
	c.t.Helper()
	c.must(c.setPaused(true))
}

// Resume ends a pause. The collector then also does all that became due meanwhile.
func (c *Cluster) Resume() {
	c.t.Helper()
	c.must(c.setPaused(false))
}

func (c *Cluster) setPaused(paused bool) error {
	if c.pause == nil {
		return errors.New("the collector of a cluster from Connect cannot be paused or resumed")
	}
	c.paused.Store(paused)
	return c.pause(paused)
}

// loops are what writes to a cluster, and so runs only while that is not paused.
type loops struct {
	mu      sync.Mutex
	all     []func(context.Context)
	cancel  context.CancelFunc // nil unless they run
	running wait.Group
}

func (l *loops) start() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cancel != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	l.cancel = cancel
	for _, run := range l.all {
		l.running.StartWithContext(ctx, run)
	}
}

func (l *loops) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cancel != nil {
		l.cancel()
		l.cancel = nil
		l.running.Wait()
	}
}
