//go:build go1.25

package workqueue_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/workqueue"
)

var errWork = errors.New("it failed")

// A bench is a queue whose work lasts until the test ends it.
type bench struct {
	*workqueue.Queue[string, string]
	t    *testing.T
	stop func()

	mu      sync.Mutex
	started []string
	running map[string]chan error
}

func onBench(t *testing.T, options workqueue.Options, test func(*testing.T, *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{Queue: workqueue.New[string, string](options), t: t, stop: func() {}, running: map[string]chan error{}}
		defer func() { b.stop() }()
		test(t, b)
	})
}

func (b *bench) run() {
	ctx, cancel := context.WithCancel(b.t.Context())
	var run wait.Group
	run.Start(func() { b.Run(ctx, b.work) })
	b.stop = func() { cancel(); run.Wait() }
	synctest.Wait()
}

func (b *bench) work(ctx context.Context, key string) (err error) {
	result := make(chan error)
	b.mu.Lock()
	assert.NotContains(b.t, b.running, key, "a key is worked on twice at once")
	b.started, b.running[key] = append(b.started, key), result
	b.mu.Unlock()
	select {
	case err = <-result:
	case <-ctx.Done():
		err = ctx.Err()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.running, key)
	return err
}

func (b *bench) inHand() []string {
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.running))
}

func (b *bench) end(key string, err error) {
	require.Contains(b.t, b.inHand(), key)
	b.mu.Lock()
	result := b.running[key]
	b.mu.Unlock()
	result <- err
	synctest.Wait()
}

// drain lets all work succeed, and returns every key that was started, in order.
func (b *bench) drain() string {
	for keys := b.inHand(); len(keys) > 0; keys = b.inHand() {
		b.end(keys[0], nil)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.started, " ")
}

func (b *bench) fill(lane string, count int) {
	for i := range count {
		b.Add(fmt.Sprint(lane, i), lane, 0)
	}
}

// comesAfter moves the clock, and checks that the key is started exactly then.
func (b *bench) comesAfter(key string, delay time.Duration) {
	b.t.Helper()
	<-time.After(delay - 1)
	require.NotContains(b.t, b.inHand(), key, "before %s", delay)
	<-time.After(1)
	require.Contains(b.t, b.inHand(), key, "after %s", delay)
}

func TestAddingAWaitingKeyDoesNothing(t *testing.T) {
	onBench(t, workqueue.Options{Workers: 1}, func(t *testing.T, b *bench) {
		b.Add("a", "x", 0)
		b.Add("b", "x", 0)
		b.Add("a", "y", 7)
		assert.Equal(t, 2, b.Len())
		b.run()
		assert.Equal(t, "a b", b.drain())
	})
}

func TestAKeyAddedDuringItsWorkRunsOnceMore(t *testing.T) {
	onBench(t, workqueue.Options{}, func(t *testing.T, b *bench) {
		b.Add("a", "x", 0)
		b.run()
		b.Add("a", "x", 0)
		b.Add("a", "x", 0)
		assert.Equal(t, "a a", b.drain())
		assert.Zero(t, b.Len())
	})
}

func TestLanesAndGroupsTakeTurns(t *testing.T) {
	onBench(t, workqueue.Options{Workers: 1}, func(t *testing.T, b *bench) {
		for _, key := range strings.Fields("xa1 xa2 xa3 xa4 xb1 xb2 ya1 ya2") {
			b.Add(key, key[:1], int(key[1]))
		}
		b.run()
		assert.Equal(t, "xa1 ya1 xb1 ya2 xa2 xb2 xa3 xa4", b.drain())
	})
}

func TestALaneLeavesAQuarterOfTheWorkers(t *testing.T) {
	for workers, want := range map[int][2]int{0: {48, 60}, -1: {48, 60}, 1: {1, 1}, 2: {1, 2}, 8: {6, 8}} {
		onBench(t, workqueue.Options{Workers: workers}, func(t *testing.T, b *bench) {
			b.run()
			b.fill("x", 100)
			assert.Len(t, b.inHand(), want[0], "one lane of %d workers", workers)
			b.fill("y", 100)
			assert.Len(t, b.inHand(), want[1], "two lanes of %d workers", workers)
		})
	}
}

func TestOverloadNarrowsOnlyItsLaneAndSuccessWidensIt(t *testing.T) {
	onBench(t, workqueue.Options{Workers: 8}, func(t *testing.T, b *bench) {
		b.fill("x", 100)
		b.run()
		for range 20 {
			b.end(b.inHand()[0], fmt.Errorf("wrapped: %w", workqueue.Overload(errWork, time.Hour)))
		}
		require.Len(t, b.inHand(), 1)
		b.fill("y", 6)
		require.Len(t, b.inHand(), 7)
		for range 30 {
			b.end(b.inHand()[0], nil)
		}
		for _, key := range b.inHand()[2:] {
			b.end(key, nil)
		}
		assert.Len(t, b.inHand(), 6)
	})
	assert.ErrorIs(t, workqueue.Overload(errWork, 0), errWork)
}

func TestRetriesDoubleUpToTheCapAndSuccessResetsThem(t *testing.T) {
	onBench(t, workqueue.Options{MaxDelay: 50 * time.Millisecond}, func(t *testing.T, b *bench) {
		b.Add("a", "x", 0)
		b.run()
		for i, delay := range []time.Duration{10, 20, 40, 50, 50} {
			b.end("a", errWork)
			assert.Equal(t, i+1, b.Failures("a"))
			assert.Equal(t, 1, b.Len())
			b.comesAfter("a", delay*time.Millisecond)
		}
		b.end("a", workqueue.Overload(errWork, time.Minute))
		b.comesAfter("a", time.Minute)
		b.end("a", nil)
		assert.Zero(t, b.Failures("a"))
	})
}

func TestAddCutsADelayShortAndTheRetryDoesNotComeToo(t *testing.T) {
	onBench(t, workqueue.Options{}, func(t *testing.T, b *bench) {
		b.Add("a", "x", 0)
		b.run()
		b.end("a", errWork)
		b.Add("a", "x", 0)
		b.end("a", nil)
		<-time.After(time.Hour)
		assert.Equal(t, "a a", b.drain())
	})
}

func TestOfTwoAddAftersTheEarlierHolds(t *testing.T) {
	onBench(t, workqueue.Options{}, func(t *testing.T, b *bench) {
		b.run()
		for _, delay := range []time.Duration{time.Minute, time.Second, time.Hour} {
			b.AddAfter("a", "x", 0, delay)
		}
		assert.Zero(t, b.Len())
		b.comesAfter("a", time.Second)
		b.end("a", nil)
		<-time.After(2 * time.Hour)
		assert.Equal(t, "a", b.drain())
	})
}

func TestWaitIdleWaitsForRetries(t *testing.T) {
	onBench(t, workqueue.Options{}, func(t *testing.T, b *bench) {
		require.NoError(t, b.WaitIdle(t.Context()))
		b.Add("a", "x", 0)
		b.run()
		idle := make(chan error, 1)
		go func() { idle <- b.WaitIdle(t.Context()) }()
		b.end("a", errWork)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assert.ErrorIs(t, b.WaitIdle(ctx), context.DeadlineExceeded)
		assert.Empty(t, idle)
		b.end("a", nil)
		assert.NoError(t, <-idle)
	})
}

func TestRunEmptiesTheQueueAndCanRunAgain(t *testing.T) {
	onBench(t, workqueue.Options{Workers: 1}, func(t *testing.T, b *bench) {
		b.fill("x", 3)
		b.AddAfter("later", "x", 0, time.Minute)
		b.run()
		b.end("x0", errWork)
		b.stop()
		assert.Empty(t, b.inHand())
		<-time.After(time.Hour)
		assert.Zero(t, b.Len())
		assert.Zero(t, b.Failures("x0"))

		b.Add("again", "x", 0)
		b.run()
		assert.Equal(t, "x0 x1 again", b.drain())
	})
}

func TestWorkThatHangsInThreeLanesLeavesAWorker(t *testing.T) {
	onBench(t, workqueue.Options{}, func(t *testing.T, b *bench) {
		b.run()
		for _, lane := range []string{"x", "y", "z"} {
			b.fill(lane, 100)
			b.inHand()
		}
		b.Add("small", "w", 0)
		assert.Contains(t, b.inHand(), "small")
	})
}

func TestLanesThatHangLeaveTheWorkersToTheOthers(t *testing.T) {
	onBench(t, workqueue.Options{Workers: 8, Patience: time.Second}, func(t *testing.T, b *bench) {
		for lane := range 20 {
			b.fill(fmt.Sprintf("hangs%c", 'a'+lane), 100)
		}
		b.run()
		<-time.After(10 * time.Second)
		hung := len(b.inHand())
		assert.LessOrEqual(t, hung, 20*6, "no lane is wider than three quarters of the workers")

		b.fill("sound", 100)
		assert.Len(t, b.inHand(), hung+6)
	})
}

func TestOneKeyThatHangsDoesNotHoldItsLane(t *testing.T) {
	onBench(t, workqueue.Options{Workers: 8, Patience: time.Second}, func(t *testing.T, b *bench) {
		b.Add("hangs", "a", 0)
		b.run()
		<-time.After(2 * time.Second)
		b.fill("a", 100)
		require.Equal(t, []string{"a0", "hangs"}, b.inHand())
		b.end("a0", nil)
		assert.Len(t, b.inHand(), 6)
	})
}
