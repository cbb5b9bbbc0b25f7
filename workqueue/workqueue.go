// Package workqueue is a fair, retrying queue of keys, and its workers.
//
// It promises this about order:
//   - A key is never worked on twice at once. Adding it while it waits does
//     nothing, and adding it while it is worked on makes it run once more.
//   - Lanes take turns, and so do the groups within a lane. Within a group,
//     keys go first in, first out. So a small group is not stuck behind a large one.
//   - A lane takes at most three quarters of the workers that the others leave,
//     and fewer after its work reports [Overload].
//   - Work that outlasts Options.Patience gives its worker up. Its lane then tries one
//     key at a time, beside the workers, until one succeeds. So any number of lanes may hang.
//   - A key whose work failed comes back after a delay that doubles up to a cap.
package workqueue

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	clientqueue "k8s.io/client-go/util/workqueue"
)

// Options configures a queue. The zero value works.
type Options struct {
	// Workers is the most keys that are worked on at once. The default is 64.
	Workers int
	// MaxDelay caps the delay before a retry. The default is five seconds.
	MaxDelay time.Duration
	// Patience is how long work counts against Workers. The default is until it ends.
	Patience time.Duration
}

// Queue holds keys of type K in lanes named by L. Make one with New. It is safe
// for concurrent use, and work may call any of its methods but Run and WaitIdle.
type Queue[K, L comparable] struct {
	backoff  clientqueue.TypedRateLimiter[K]
	workers  wait.Group
	patience time.Duration

	mu     sync.Mutex
	items  map[K]*item[L]
	alarms map[K]alarm
	lanes  lanes[K, L]
	hired  bool          // a goroutine is on its way to take a key
	start  func()        // starts a worker; nil unless Run is running
	idle   chan struct{} // closed when items next is empty; nil if nobody waits
}

// An item is a key that waits, is worked on, or is about to be retried.
type item[L comparable] struct {
	lane  L
	group int
	state state
	retry *time.Timer
}

type state uint8

const (
	waiting state = iota
	running
	runAgain
	backingOff
)

type alarm struct {
	at    time.Time
	timer *time.Timer
}

// New returns an empty queue. Keys gather in it until Run is called.
func New[K, L comparable](options Options) *Queue[K, L] {
	workers := cmp.Or(max(options.Workers, 0), 64)
	return &Queue[K, L]{
		backoff: clientqueue.NewTypedItemExponentialFailureRateLimiter[K](10*time.Millisecond, cmp.Or(options.MaxDelay, 5*time.Second)),
		items:   map[K]*item[L]{}, alarms: map[K]alarm{},
		lanes:    lanes[K, L]{byName: map[L]*lane[K]{}, widest: max(workers*3/4, 1), idle: workers},
		patience: options.Patience,
	}
}

// Add queues a key, cutting short any delay before its retry.
func (q *Queue[K, L]) Add(key K, lane L, group int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(key, lane, group)
}

func (q *Queue[K, L]) add(key K, lane L, group int) {
	it, known := q.items[key]
	switch {
	case !known:
		it = &item[L]{}
		q.items[key] = it
	case it.state == backingOff:
		it.retry.Stop()
	case it.state == waiting:
		return
	default:
		it.state = runAgain
		return
	}
	it.lane, it.group = lane, group
	q.push(key, it)
	q.hire()
}

func (q *Queue[K, L]) push(key K, it *item[L]) {
	it.state = waiting
	q.lanes.push(key, it.lane, it.group)
}

func (q *Queue[K, L]) hire() {
	if q.start != nil && !q.hired && q.lanes.ready() {
		q.hired = true
		q.start()
	}
}

// AddAfter adds a key later. Of two such calls the earlier time holds.
func (q *Queue[K, L]) AddAfter(key K, lane L, group int, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := time.Now().Add(delay)
	if old, set := q.alarms[key]; set && (!at.Before(old.at) || !old.timer.Stop()) {
		return
	}
	q.alarms[key] = alarm{at, time.AfterFunc(delay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.alarms, key)
		q.add(key, lane, group)
	})}
}

// Failures is how many times in a row work on the key has failed.
func (q *Queue[K, L]) Failures(key K) int { return q.backoff.NumRequeues(key) }

// Len counts the keys that wait, are worked on or are about to be retried.
// Those given to AddAfter count once their time has come.
func (q *Queue[K, L]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.items)
}

// WaitIdle returns when Len has been zero, or with the context's error.
func (q *Queue[K, L]) WaitIdle(ctx context.Context) error {
	q.mu.Lock()
	if len(q.items) == 0 {
		q.mu.Unlock()
		return nil
	}
	if q.idle == nil {
		q.idle = make(chan struct{})
	}
	idle := q.idle
	q.mu.Unlock()
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run works on keys until ctx ends, waits for the work in hand, and empties the
// queue. It may be called again after that. An idle queue has no goroutines.
func (q *Queue[K, L]) Run(ctx context.Context, work func(context.Context, K) error) {
	q.mu.Lock()
	q.start = func() { q.workers.Start(func() { q.serve(ctx, work) }) }
	q.hire()
	q.mu.Unlock()

	<-ctx.Done()
	q.mu.Lock()
	q.start = nil
	q.mu.Unlock()
	q.workers.Wait()
	q.empty()
}

func (q *Queue[K, L]) serve(ctx context.Context, work func(context.Context, K) error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.hired = false
	for ctx.Err() == nil && q.lanes.ready() {
		key, j := q.lanes.pop()
		it := q.items[key]
		it.state = running
		q.hire()

		q.mu.Unlock()
		err := q.timed(j, func() error { return work(ctx, key) })
		q.mu.Lock()

		var overload overloadError
		q.lanes.done(j, err == nil, errors.As(err, &overload))
		q.finish(key, it, err, overload.wait)
	}
}

func (q *Queue[K, L]) timed(j *job[K], work func() error) error {
	if q.patience > 0 {
		defer time.AfterFunc(q.patience, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.lanes.outlasted(j)
			q.hire()
		}).Stop()
	}
	return work()
}

func (q *Queue[K, L]) finish(key K, it *item[L], err error, atLeast time.Duration) {
	if err != nil {
		it.state = backingOff
		it.retry = time.AfterFunc(max(q.backoff.When(key), atLeast), func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			if q.items[key] == it && it.state == backingOff {
				q.add(key, it.lane, it.group)
			}
		})
		return
	}
	q.backoff.Forget(key)
	if it.state == runAgain {
		q.push(key, it)
	} else {
		q.drop(key)
	}
}

func (q *Queue[K, L]) drop(key K) {
	delete(q.items, key)
	if len(q.items) == 0 && q.idle != nil {
		close(q.idle)
		q.idle = nil
	}
}

func (q *Queue[K, L]) empty() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for key, it := range q.items {
		if it.retry != nil {
			it.retry.Stop()
		}
		q.backoff.Forget(key)
		q.drop(key)
	}
	for _, a := range q.alarms {
		a.timer.Stop()
	}
	clear(q.alarms)
	clear(q.lanes.byName)
	q.lanes.turns = nil
}

// Overload marks an error as a plea for less work at once. The key's lane
// narrows, and the key waits at least the given time.
func Overload(err error, wait time.Duration) error { return overloadError{err, wait} }

type overloadError struct {
	error
	wait time.Duration
}

func (e overloadError) Unwrap() error { return e.error }
