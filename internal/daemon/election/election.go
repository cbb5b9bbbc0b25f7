// Package election picks one leader among several collectors, with a Lease.
package election

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	// retryPeriod makes a standby look at least every 1.54 s, jitter included.
	retryPeriod = 700 * time.Millisecond
	// headStart is how long before the Lease ends a standby may take it. One look
	// is lost on seeing the last renewal and one on seeing the end, and the
	// takeover is promised within the Lease's time.
	headStart = 4 * time.Second
	// stepDown is how long before the Lease ends a leader that cannot renew it stops.
	stepDown = headStart + 2*time.Second
	// shortestLease leaves a leader time for more than one try.
	shortestLease = stepDown + 2*time.Second

	releaseTimeout = 2 * time.Second
)

// Options names the Lease.
type Options struct {
	Namespace, Name string
	// Duration is the longest that a crash leaves the cluster without a leader.
	Duration time.Duration
}

func (o Options) validate() error {
	if faults := validation.IsDNS1123Label(o.Namespace); len(faults) > 0 {
		return fmt.Errorf("%q cannot be the Lease's namespace: %s", o.Namespace, faults[0])
	}
	if faults := validation.IsDNS1123Subdomain(o.Name); len(faults) > 0 {
		return fmt.Errorf("%q cannot be the Lease's name: %s", o.Name, faults[0])
	}
	if o.Duration < shortestLease || o.Duration > time.Hour || o.Duration%time.Second != 0 {
		return fmt.Errorf("the Lease's duration is %s, and must be whole seconds from %s to 1h", o.Duration, shortestLease)
	}
	return nil
}

// Candidate is one process's part in the election.
type Candidate struct {
	lease    *lease
	duration time.Duration
	log      *slog.Logger
}

// New prepares a candidate. It sends nothing.
func New(config *rest.Config, options Options, log *slog.Logger) (*Candidate, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, (options.Duration-stepDown)/2
	client, err := coordination.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return newCandidate(client, options, log), nil
}

func newCandidate(client coordination.LeasesGetter, options Options, log *slog.Logger) *Candidate {
	host, _ := os.Hostname() // only for people: the rest makes it unique
	lock := &resourcelock.LeaseLock{
		Client: client, LeaseMeta: metav1.ObjectMeta{Namespace: options.Namespace, Name: options.Name},
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + uuid.NewString()},
	}
	log = log.With("lease", lock.Describe())
	return &Candidate{lease: &lease{Interface: lock, log: log}, duration: options.Duration, log: log}
}

// Identity is what the Lease calls this process.
func (c *Candidate) Identity() string { return c.lease.Identity() }

// LeadsUntil is the time up to which no other process can have taken the Lease, with a margin for a request to land.
func (c *Candidate) LeadsUntil() time.Time {
	renewed := c.lease.renewed.Load()
	if renewed == nil {
		return time.Time{}
	}
	return renewed.Add(c.duration - stepDown)
}

// Run calls lead for each term that it wins, with a context that ends with the
// term. When ctx ends, it waits for lead and then gives the Lease up. It fails
// only if, at the start, the server refuses the Lease.
func (c *Candidate) Run(ctx context.Context, lead func(context.Context)) error {
	ctx, c.lease.abandon = context.WithCancel(ctx)
	defer c.lease.abandon()
	c.log.Info("standing by", "identity", c.lease.Identity())
	for ctx.Err() == nil {
		if err := c.serveTerm(ctx, lead); err != nil {
			return err
		}
	}
	if c.lease.refusal != nil {
		return fmt.Errorf("cannot use the Lease %s for leader election: %w", c.lease.Describe(), c.lease.refusal)
	}
	// client-go would release it while lead is still writing.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := c.lease.release(ctx); err != nil {
		c.log.Warn("cannot give up the Lease, so a standby waits until it runs out", "error", err)
	}
	return nil
}

func (c *Candidate) serveTerm(ctx context.Context, lead func(context.Context)) error {
	won, over := make(chan context.Context, 1), make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: c.lease, LeaseDuration: c.duration, RenewDeadline: c.duration - stepDown, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() { close(over) },
		},
	})
	if err != nil {
		return err
	}
	go elector.Run(ctx)
	select {
	case <-over:
	case term := <-won:
		c.log.Info("leading")
		lead(term)
		if <-over; ctx.Err() == nil {
			c.log.Warn("lost the Lease, and standing by again")
		}
	}
	return nil
}
