package deletion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
)

const (
	// mostPerPass bounds what is sent on the strength of one reading: an owner
	// can be switched to orphan its dependents at any time.
	mostPerPass = 256
	mostAtOnce  = 16
	mostTries   = 5
)

// A fallback applies a wind-down's grace period with the caller's rights. Of the
// steps that the collector's rules call for, it takes only the DELETEs that carry one.
type fallback struct {
	*Watch
	observer Observer
	gate     *gate.Gate
	failures map[types.UID]int
	withheld bool
}

// A gracefulDelete is one DELETE with a grace period, and its outcome.
type gracefulDelete struct {
	gate.Write
	err error
}

func newFallback(w *Watch, observer Observer) *fallback {
	return &fallback{Watch: w, observer: observer, failures: map[types.UID]int{}}
}

// newGate is cautious, because a suspension that is hidden from the caller would explain the collector's silence.
func (s *fallback) newGate(clockOffset time.Duration) *gate.Gate {
	options := gate.Options{
		Client: s.client, Informers: s.informers, Graph: s.graph, Lock: &s.mu, Log: slog.New(slog.DiscardHandler),
		Cautious: true, ClockOffset: clockOffset,
	}
	if s.tree.Namespace != "" {
		options.Namespaces = []string{s.tree.Namespace}
	}
	return gate.New(options)
}

// pass sends the DELETEs that are due, and reports whether there were none.
func (s *fallback) pass(ctx context.Context, windDowns []Receipt) (idle bool, err error) {
	if s.gate == nil {
		s.gate = s.newGate(windDowns[0].clockOffset)
	} else if deletes, err := s.due(windDowns); len(deletes) == 0 {
		return err == nil, err
	}
	// This read is both the barrier and the confirmation of the owners.
	if err := s.informers.Sync(ctx); err != nil {
		return false, err
	}
	if err := s.awaitGate(ctx); err != nil {
		return false, err
	}
	deletes, err := s.due(windDowns)
	if err != nil {
		return false, err
	}
	var requests errgroup.Group
	requests.SetLimit(mostAtOnce)
	for _, d := range deletes {
		requests.Go(func() error { s.send(ctx, d); return nil })
	}
	_ = requests.Wait() // each keeps its own error
	if err := ctx.Err(); err != nil {
		return false, err
	}
	for _, d := range deletes {
		if errors.As(d.err, new(*gate.Hold)) {
			continue
		}
		if d.err != nil {
			s.failures[d.Object.UID]++
		}
		if d.err == nil || s.failures[d.Object.UID] == mostTries {
			s.observer.Hurried(d.Object.Identity, d.err)
		}
	}
	return len(deletes) == 0, nil
}

func (s *fallback) awaitGate(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, 2*brokenPatience)
	defer cancel()
	err := s.gate.Await(limited)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("read the suspensions: %w", cmp.Or(s.gate.Obstacle(), err))
	}
	return err
}

func (s *fallback) send(ctx context.Context, d *gracefulDelete) {
	reply, err := s.gate.Send(ctx, d.Write)
	s.locked(func() {
		switch {
		case reply.Object != nil:
			s.informers.Observe(*reply.Object, d.Object.Version)
		case err == nil, kube.Absent(err, d.Resource, d.Object.Name):
			s.informers.ObserveGone(d.Object.Identity)
		default:
			d.err = err
		}
	})
}

func (s *fallback) due(windDowns []Receipt) (deletes []*gracefulDelete, _ error) {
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
		if step.Action == propagation.Delete && slices.ContainsFunc(step.Confirm, s.isGone) {
			continue // nothing can confirm that owner's policy now; a collector will delete it, and then it is shortened
		}
		w := gate.Write{Object: n.Object(), Resource: kube.Resource{GroupVersionResource: resource, Kind: n.Kind().Kind}}
		request, err := gate.RequestFor(w.Object, step)
		if err != nil {
			return nil, err
		}
		w.Request = request
		switch hold := s.gate.Hold(w); {
		case hold == nil:
			deletes = append(deletes, &gracefulDelete{Write: w})
		case hold.Hidden && !s.withheld:
			s.withheld = true
			s.observer.Withheld()
		}
		if len(deletes) == mostPerPass {
			break
		}
	}
	return deletes, nil
}

func (s *fallback) isGone(n graph.Node) bool {
	_, there := s.graph.Node(n.UID())
	return !there
}

// shadow copies the tree as our own collector would have kept it, and lists the
// objects in it that exist. Another collector lets an owner go before its other
// dependents have wound down, and the rules find a wind-down only on owners that
// wait, so those that are gone are put back, as waiting.
func (s *fallback) shadow(windDowns []Receipt, now time.Time) (g *graph.Graph, reach []types.UID) {
	g = inventory.NewGraph(now)
	g.Enable(s.graph.Features())
	for record := range s.graph.Suspensions() {
		g.Put(record.Object())
	}
	for o := range s.members.gone(s.graph) {
		if o.Phase() != graph.Orphaning {
			o.Deadline, o.Finalizers = now, []string{graph.FinalizerForeground}
			g.Put(withoutNeeds(o))
		}
	}
	seen, copied := map[graph.Node]bool{}, map[graph.Node]bool{}
	for next := s.members.pending(s.graph, s.tree.Roots); len(next) > 0; next = next[1:] {
		n := next[0]
		if seen[n] {
			continue
		}
		seen[n] = true
		reach = append(reach, n.UID())
		copyWithContext(g, n, copied)
		for e := range n.Dependents() {
			next = append(next, e.Dependent())
		}
	}
	for _, r := range windDowns {
		if root, ok := g.Node(r.Root.UID); ok && (root.Marks().Deletion == nil || r.Unrecorded != nil) {
			o := root.Object()
			deletion := graph.Deletion{Deadline: r.Record.Deadline, Grace: r.Record.Grace, ForceAt: r.Record.ForceAt}
			o.Marks = &graph.Marks{Deletion: &deletion}
			g.Put(o)
		}
	}
	for n := range g.Nodes() {
		if n.Phase() == graph.Waiting {
			g.PassBarrier(n.Request())
		}
	}
	inventory.MarkNeedCycles(g, now)
	return g, reach
}

// copyWithContext copies an object with all that the rules read when they decide on it.
func copyWithContext(g *graph.Graph, n graph.Node, copied map[graph.Node]bool) {
	for next := []graph.Node{n}; len(next) > 0; next = next[1:] {
		n := next[0]
		if copied[n] {
			continue
		}
		copied[n] = true
		g.Put(n.Object())
		for e := range n.Owners() {
			g.SetKind(e.Referent().Kind, e.OwnerKind())
			if owner, ok := e.Owner(); ok {
				next = append(next, owner)
			}
		}
		next = append(next, n.Context()...)
	}
}

// withoutNeeds keeps a user that is gone from holding what it needed.
func withoutNeeds(o graph.Object) graph.Object {
	if o.Marks != nil {
		marks := *o.Marks
		marks.Needs, o.Marks = nil, &marks
	}
	return o
}
