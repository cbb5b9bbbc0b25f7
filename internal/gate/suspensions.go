package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// No precondition can guard against a suspension, and the watch of Leases may
// lag or fail. So a write also needs a live list of them that has only just ended.
const (
	listIsGoodFor = time.Second
	listAhead     = 200 * time.Millisecond // so that a running cascade does not stop for the next list
	listTimeout   = 5 * time.Second
	// deniedFor is how long a tenant's collector does without asking for the cluster's records again.
	deniedFor = 10 * time.Second
)

var errNotSynced = errors.New("the Leases that record suspensions have not been read yet")

type suspensions struct {
	listing chan struct{} // held by the one caller that lists

	mu       sync.Mutex
	expires  time.Time
	obstacle error           // why the last list failed
	listed   map[string]bool // the namespaces that were ever listed
	denied   time.Time       // when one of the others was last found to be denied
	hidden   []string
}

func newSuspensions() suspensions {
	return suspensions{listing: make(chan struct{}, 1), listed: map[string]bool{}, obstacle: errNotSynced}
}

// suspensionsExpire is the end of what is known of them. The caller holds the lock.
func (g *Gate) suspensionsExpire() time.Time {
	s := &g.suspensions
	s.mu.Lock()
	defer s.mu.Unlock()
	if !g.options.Informers.Synced(annotations.RecordKind) { // as after a restore of etcd
		s.expires = time.Time{}
	}
	return s.expires
}

func (s *suspensions) goodFor(d time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return before(s.expires.Add(-d))
}

func (g *Gate) hiddenNamespaces() []string {
	g.suspensions.mu.Lock()
	defer g.suspensions.mu.Unlock()
	return g.suspensions.hidden
}

// Obstacle says what keeps the gate closed, if anything does.
func (g *Gate) Obstacle() error {
	if err := g.checkLead(); err != nil {
		return err
	}
	g.suspensions.mu.Lock()
	defer g.suspensions.mu.Unlock()
	return g.suspensions.obstacle
}

// Await returns when the gate is open, or with the error of ctx. The caller does not hold the lock.
func (g *Gate) Await(ctx context.Context) error {
	if err := keepTrying(ctx, g.checkLead); err != nil {
		return err
	}
	return g.AwaitSuspensions(ctx)
}

// AwaitSuspensions is Await for a process that may not be leading.
func (g *Gate) AwaitSuspensions(ctx context.Context) error {
	s := &g.suspensions
	if s.goodFor(listAhead) || len(s.listing) > 0 && s.goodFor(0) {
		return nil
	}
	select {
	case s.listing <- struct{}{}:
		defer func() { <-s.listing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	began, warned := time.Now(), false
	return keepTrying(ctx, func() error {
		if s.goodFor(listAhead) {
			return nil
		}
		err := g.listSuspensions(ctx)
		if err != nil && !warned && time.Since(began) > listTimeout && !errors.Is(err, kube.ErrUnreachable) && ctx.Err() == nil {
			warned = true
			g.options.Log.Warn("nothing is written until the suspensions can be read", "error", err)
		}
		return err
	})
}

// keepTrying pauses for a quarter of the time that it has waited, or for as long as the server asks.
func keepTrying(ctx context.Context, try func() error) error {
	for began := time.Now(); ; {
		err := try()
		if err == nil {
			return nil
		}
		asked, _ := kube.Overloaded(err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(min(time.Since(began)/4, time.Second), 10*time.Millisecond, asked)):
		}
	}
}

// recordNamespaces lists where the records that bind this gate are. "" is everywhere.
func (g *Gate) recordNamespaces() []string {
	if len(g.options.Namespaces) == 0 {
		return []string{""}
	}
	all := append(slices.Clone(g.options.Namespaces), annotations.ClusterRecords)
	slices.Sort(all)
	return slices.Compact(all)
}

func (g *Gate) listSuspensions(ctx context.Context) error {
	began := time.Now()
	hidden, err := g.listRecords(ctx)
	s := &g.suspensions
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.obstacle = err
	}
	if err != nil {
		return err
	}
	if len(hidden) > 0 && !slices.Equal(hidden, s.hidden) {
		g.options.Log.Warn("cannot read the Leases that record suspensions and the breaker there, and so deletes what those hold",
			"namespaces", describeNamespaces(hidden))
	}
	// A process that was paused may have had the answer for long.
	s.expires, s.hidden = began.Add(min(time.Since(began), listTimeout)+listIsGoodFor), hidden
	return nil
}

func describeNamespaces(namespaces []string) []string {
	if namespaces[0] == "" {
		return []string{"all"}
	}
	return namespaces
}

// listRecords brings the records into the graph, and returns the namespaces whose Leases are out of reach for good.
func (g *Gate) listRecords(ctx context.Context) (hidden []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	o, namespaces := g.options, g.recordNamespaces()
	if o.Informers.WaitSynced(ctx, annotations.RecordKind) != nil {
		return nil, errNotSynced
	}
	o.Lock.Lock()
	resource, served := o.Informers.Locate(annotations.RecordKind)
	excluded := o.Informers.Excluded(annotations.RecordKind)
	o.Lock.Unlock()
	switch {
	case !served:
		return nil, nil
	case excluded:
		return namespaces, nil
	}

	leases := kube.Resource{GroupVersionResource: resource, Kind: annotations.RecordKind.Kind}
	var lists errgroup.Group
	for _, namespace := range namespaces {
		lists.Go(func() error { return g.listNamespace(ctx, leases, namespace) })
	}
	if err := lists.Wait(); err != nil {
		return nil, fmt.Errorf("cannot list the Leases that record suspensions: %w", err)
	}
	return slices.DeleteFunc(namespaces, g.suspensions.everListed), nil
}

func (g *Gate) listNamespace(ctx context.Context, leases kube.Resource, namespace string) error {
	s, client := &g.suspensions, g.options.Client
	if !g.InScope(namespace) && s.deniedLately() {
		return nil
	}
	page, err := client.List(ctx, leases, kube.ListOptions{Namespace: namespace, Labels: annotations.SuspensionKey})
	if err == nil {
		g.takeIn(page.Objects)
		s.note(func() { s.listed[namespace] = true })
		return nil
	}
	if !apierrors.IsForbidden(err) || s.everListed(namespace) {
		return err
	}
	// A server also says 403 until it has loaded its RBAC rules.
	if allowed, unsure := client.MayList(ctx, leases, namespace); allowed || unsure != nil {
		return err
	}
	s.note(func() { s.denied = time.Now() })
	return nil
}

func (g *Gate) takeIn(records []graph.Object) {
	g.options.Lock.Lock()
	defer g.options.Lock.Unlock()
	for _, record := range records {
		g.options.Informers.Add(record)
	}
}

func (s *suspensions) note(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *suspensions) everListed(namespace string) (listed bool) {
	s.note(func() { listed = s.listed[namespace] })
	return listed
}

func (s *suspensions) deniedLately() (denied bool) {
	s.note(func() { denied = time.Since(s.denied) < deniedFor })
	return denied
}
