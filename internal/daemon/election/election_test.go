//go:build go1.25

package election

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

var (
	leases  = coordinationv1.Resource("leases")
	options = Options{Namespace: "system", Name: "cascadegc", Duration: 15 * time.Second}
)

// store holds one Lease, and counts the processes that act as its holder.
type store struct {
	mu      sync.Mutex
	lease   *coordinationv1.Lease
	writes  int
	leaders atomic.Int32
}

// process is one candidate and its connection to the store.
type process struct {
	coordination.LeaseInterface
	*store
	fault error // guarded by the store
	terms chan time.Time
	stop  context.CancelFunc
	done  chan error
}

func (s *store) start(t *testing.T, fault error) *process {
	ctx, stop := context.WithCancel(t.Context())
	p := &process{store: s, fault: fault, terms: make(chan time.Time, 8), stop: stop, done: make(chan error, 1)}
	go func() {
		p.done <- newCandidate(p, options, slog.New(slog.DiscardHandler)).Run(ctx, func(term context.Context) {
			assert.EqualValues(t, 1, s.leaders.Add(1), "two leaders at once")
			p.terms <- time.Now()
			<-term.Done()
			<-time.After(100 * time.Millisecond) // its last write
			s.leaders.Add(-1)
		})
		close(p.done)
	}()
	t.Cleanup(func() { <-p.done })
	return p
}

func (p *process) fail(fault error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

func (p *process) Leases(string) coordination.LeaseInterface { return p }

func (p *process) Get(_ context.Context, name string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault == nil && p.lease == nil {
		return nil, apierrors.NewNotFound(leases, name)
	}
	return p.lease.DeepCopy(), p.fault
}

func (p *process) Create(ctx context.Context, lease *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return p.Update(ctx, lease, metav1.UpdateOptions{})
}

func (p *process) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault != nil {
		return nil, p.fault
	}
	if p.lease != nil && p.lease.ResourceVersion != lease.ResourceVersion {
		return nil, apierrors.NewConflict(leases, lease.Name, errors.New("stale"))
	}
	p.writes++
	p.lease = lease.DeepCopy()
	p.lease.ResourceVersion = strconv.Itoa(p.writes)
	return p.lease.DeepCopy(), nil
}

// atManyMoments runs a test on a leader and a standby, at varied points of their polling.
func atManyMoments(t *testing.T, test func(t *testing.T, leader, standby *process)) {
	for i := range 100 {
		synctest.Test(t, func(t *testing.T) {
			var s store
			leader := s.start(t, nil)
			<-leader.terms
			standby := s.start(t, nil)
			<-time.After(options.Duration + time.Duration(i)*37*time.Millisecond)
			require.Empty(t, standby.terms)
			test(t, leader, standby)
		})
	}
}

func TestStandbyTakesOverWithinTwoSecondsOfACleanStop(t *testing.T) {
	atManyMoments(t, func(t *testing.T, leader, standby *process) {
		stopped := time.Now()
		leader.stop()
		assert.NoError(t, <-leader.done)
		assert.Less(t, (<-standby.terms).Sub(stopped), 2*time.Second)
	})
}

func TestStandbyTakesOverWithinTheLeaseTimeAndTheOldLeaderStandsAgain(t *testing.T) {
	atManyMoments(t, func(t *testing.T, leader, standby *process) {
		cutOff := time.Now()
		leader.fail(apierrors.NewForbidden(leases, options.Name, errors.New("the server is starting")))
		assert.Less(t, (<-standby.terms).Sub(cutOff), options.Duration)

		leader.fail(nil)
		stopped := time.Now()
		standby.stop()
		assert.Less(t, (<-leader.terms).Sub(stopped), 2*time.Second)
	})
}

func TestStoppingAStandbyLeavesTheLeaseAlone(t *testing.T) {
	atManyMoments(t, func(t *testing.T, leader, standby *process) {
		standby.stop()
		assert.NoError(t, <-standby.done)
		lease, err := leader.Get(t.Context(), options.Name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.NotEmpty(t, *lease.Spec.HolderIdentity)
	})
}

func TestAtTheStartARefusalIsFatalAndAnOutageIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s store
		refused := s.start(t, apierrors.NewForbidden(leases, options.Name, errors.New("no role")))
		assert.ErrorContains(t, <-refused.done, "cannot use the Lease system/cascadegc")

		early := s.start(t, errors.New("connection refused"))
		<-time.After(time.Minute)
		early.fail(nil)
		<-early.terms
	})
}

func TestBadOptions(t *testing.T) {
	for want, bad := range map[string]Options{
		"namespace":     {Namespace: "a/b", Name: "n", Duration: time.Minute},
		"name":          {Namespace: "a", Duration: time.Minute},
		"from 8s":       {Namespace: "a", Name: "n", Duration: 7 * time.Second},
		"whole seconds": {Namespace: "a", Name: "n", Duration: 9500 * time.Millisecond},
	} {
		assert.ErrorContains(t, bad.validate(), want)
	}
}
