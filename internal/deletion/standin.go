package deletion

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/marks"
	"github.com/cascadegc/cascadegc/propagation"
)

const (
	// mostPerPass bounds what is sent on the strength of one reading: an owner
	// can be switched to orphan its dependents at any time.
	mostPerPass = 256
	mostAtOnce  = 16
	mostTries   = 5
)

// A standIn applies a wind-down's grace period with the caller's rights. Of the
// steps that the collector's rules call for, it takes only the DELETEs that carry one.
type standIn struct {
	*Watch
	observer    Observer
	suspensions []graph.Object // the cluster's, which a watch of other namespaces lacks
	failures    map[types.UID]int
	begun       bool
	// blind is set if a suspension could be hidden from the caller. That would
	// explain the collector's silence, so nothing that is alive is deleted.
	blind    bool
	withheld sync.Once
}

// A hurry is one DELETE.
type hurry struct {
	graph.Identity
	resource kube.Resource
	options  metav1.DeleteOptions
	err      error
}

func newStandIn(w *Watch, observer Observer) *standIn {
	return &standIn{Watch: w, observer: observer, failures: map[types.UID]int{}}
}

// pass sends the DELETEs that are due, and reports whether there were none.
func (s *standIn) pass(ctx context.Context, windDowns []Receipt) (idle bool, err error) {
	if s.begun && len(s.due(windDowns)) == 0 {
		return true, nil
	}
	s.begun = true
	// This read is both the barrier and the confirmation of the owners.
	if err := s.informers.Sync(ctx); err != nil {
		return false, err
	}
	if err := s.readSuspensions(ctx); err != nil {
		return false, err
	}
	hurries := s.due(windDowns)
	var requests errgroup.Group
	requests.SetLimit(mostAtOnce)
	for _, h := range hurries {
		requests.Go(func() error { s.send(ctx, h); return nil })
	}
	_ = requests.Wait() // each keeps its own error
	if err := ctx.Err(); err != nil {
		return false, err
	}
	for _, h := range hurries {
		if h.err != nil {
			s.failures[h.UID]++
		}
		if h.err == nil || s.failures[h.UID] == mostTries {
			s.observer.Hurried(h.Identity, h.err)
		}
	}
	return len(hurries) == 0, nil
}

func (s *standIn) send(ctx context.Context, h *hurry) {
	left, err := s.client.Delete(ctx, h.resource, h.Namespace, h.Name, h.options)
	s.locked(func() {
		switch {
		case left != nil:
			s.informers.Observe(*left, *h.options.Preconditions.ResourceVersion)
		case err == nil, kube.Absent(err, h.resource, h.Name):
			s.informers.ObserveGone(h.Identity)
		default:
			h.err = err
		}
	})
}

func (s *standIn) readSuspensions(ctx context.Context) error {
	resource, served := kube.Resource{Kind: marks.RecordKind.Kind}, false
	s.locked(func() {
		resource.GroupVersionResource, served = s.informers.Locate(marks.RecordKind)
		s.blind = s.graph.Kind(marks.RecordKind).Ignored || !s.informers.Synced(marks.RecordKind)
	})
	if !served {
		return nil
	}
	page, err := s.client.List(ctx, resource, kube.ListOptions{Namespace: marks.ClusterRecords})
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("read the suspensions: %w", err)
	}
	s.suspensions, s.blind = page.Objects, s.blind || err != nil
	return nil
}

func (s *standIn) due(windDowns []Receipt) (hurries []*hurry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, rules := time.Now().Add(windDowns[0].clockOffset), inventory.Rules()
	g, reach := s.shadow(windDowns, now)
	for _, uid := range reach {
		n, _ := g.Node(uid)
		step := rules.AsDependent(n, now)
		if step.Grace == nil {
			step = rules.AsOwner(n, now)
		}
		resource, served := s.informers.Locate(n.Kind())
		if step.Grace == nil || !served || s.failures[uid] >= mostTries {
			continue
		}
		h := &hurry{Identity: n.Identity(), resource: kube.Resource{GroupVersionResource: resource, Kind: n.Kind().Kind}}
		h.options = metav1.DeleteOptions{GracePeriodSeconds: step.Grace, Preconditions: &metav1.Preconditions{UID: &uid, ResourceVersion: new(n.Version())}}
		if step.Action == propagation.Delete {
			if slices.ContainsFunc(step.Confirm, s.isGhost) {
				continue // nothing can confirm that owner's policy now; a collector will delete it, and then it is shortened
			}
			if s.blind {
				s.withheld.Do(s.observer.Withheld)
				continue
			}
			h.options.PropagationPolicy = &step.Policy
		}
		if hurries = append(hurries, h); len(hurries) == mostPerPass {
			break
		}
	}
	return hurries
}

func (s *standIn) isGhost(n graph.Node) bool {
	_, there := s.graph.Node(n.UID())
	return !there
}

// shadow copies the tree as our own collector would have kept it, and lists the
// objects in it that exist. Another collector lets an owner go before its other
// dependents have wound down, and the rules find a wind-down only on owners that
// wait, so those that are gone come back as ghosts.
func (s *standIn) shadow(windDowns []Receipt, now time.Time) (g *graph.Graph, reach []types.UID) {
	g = inventory.NewGraph(now)
	for _, record := range s.suspensions {
		g.Put(record)
	}
	for record := range s.graph.Suspensions() {
		g.Put(record.Object())
	}
	for o := range s.members.gone(s.graph) {
		if o.Phase() != graph.Orphaning {
			o.Deadline, o.Finalizers = now, []string{graph.FinalizerForeground}
			g.Put(o)
		}
	}
	seen := map[graph.Node]bool{}
	for next := s.members.pending(s.graph, s.tree.Roots); len(next) > 0; next = next[1:] {
		n := next[0]
		if seen[n] {
			continue
		}
		seen[n], reach = true, append(reach, n.UID())
		g.Put(n.Object())
		for e := range n.Owners() {
			g.SetKind(e.Claim().Kind, e.OwnerKind())
			if owner, ok := e.Owner(); ok {
				g.Put(owner.Object())
			}
		}
		for e := range n.Dependents() {
			next = append(next, e.Dependent())
		}
	}
	for _, r := range windDowns {
		if root, ok := g.Node(r.Root.UID); ok && (root.Marks().Deletion == nil || r.Unrecorded != nil) {
			o := root.Object()
			o.Marks = &graph.Marks{Deletion: &graph.Deletion{Deadline: r.Record.Deadline, Grace: r.Record.Grace, ForceAt: r.Record.ForceAt}}
			g.Put(o)
		}
	}
	for n := range g.Nodes() {
		if n.Phase() == graph.Waiting {
			g.PassBarrier(n.Request())
		}
	}
	return g, reach
}
