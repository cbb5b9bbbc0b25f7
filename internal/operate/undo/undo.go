// Package undo brings back what a deletion took, with its owners linked as they were.
//
// The decisions do no I/O: took.go says what a deletion took, planner.go what becomes of each object,
// order.go in which order, and kinds.go what is particular to a kind. survey.go reads, and write.go writes.
package undo

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/past"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

const (
	// mostPasses ends a race with something that keeps deleting what is restored.
	mostPasses = 10
	// crdPatience is how long a new CRD may take to be served.
	crdPatience = time.Minute
)

// Options is the user's choices.
type Options struct {
	// Rerun runs finished Jobs and Pods again.
	Rerun bool
	// Partial goes on although the deletion may have taken more than is remembered.
	Partial bool
}

// Undo undoes one deletion. Call Find, Plan, and then perhaps Apply.
type Undo struct {
	Options
	Server past.Server
	// Earlier remembers more than the server may: a saved file, or a trash. It may be nil.
	Earlier deleted.Source
	// Rediscover returns the server with the kinds that it serves now.
	Rediscover func(context.Context) (past.Server, error)
	// SaveTo is the file that gets each reading before anything is written. The default is in the user's cache.
	SaveTo string
	// Progress is called after each object, by one goroutine at a time.
	Progress func(done, total int)

	root       graph.Identity
	found      *deleted.Record // the root, as the search for it found it
	query      deleted.Query
	file       *deleted.File
	path       string
	doomed     []*metadata
	lookedBack bool
}

// ClusterID tells clusters apart. It is empty if the caller may not read it.
func ClusterID(ctx context.Context, server past.Server) types.UID {
	namespaces := server.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
	system, err := namespaces.Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return system.UID
}

// Find looks for the latest deletion of the target's name, or for that of its UID if it has one.
// It returns the deleted object's identity. If there is none, the error is a [NotFoundError].
func (u *Undo) Find(ctx context.Context, target graph.Identity) (_ graph.Identity, err error) {
	if u.found, err = u.find(ctx, target); err != nil {
		return target, err
	}
	root := &u.found.Objects[0]
	u.root = root.Identity()
	if err := u.openFile(ctx); err != nil {
		return u.root, err
	}
	u.query, err = u.scope(ctx, root)
	return u.root, err
}

// Plan saves what the deletion that was found took, and says what would undo it. It changes nothing in the cluster.
func (u *Undo) Plan(ctx context.Context) (*Plan, error) { return u.survey(ctx) }

// Apply carries out a plan, and returns what came of it. It plans again after it has restored a CRD,
// and while a collector may still be at work. If the plan has an obstacle it only suspends the deletion.
func (u *Undo) Apply(ctx context.Context, plan *Plan) (_ *Plan, err error) {
	if plan.Obstacle == "" && plan.Writes() {
		_ = u.suspend(ctx, plan) // a failure is no reason to wait: relinking stops a collector too, only later
	}
	done := map[types.UID]*Step{}
	for pass := 1; plan.Obstacle == ""; pass++ {
		w := writer{server: u.Server, progress: u.Progress}
		newKinds := w.carryOut(ctx, plan)
		racing := slices.ContainsFunc(plan.Steps, func(s *Step) bool { return s.stale }) && plan.progressed()
		for _, s := range plan.Steps {
			s.pass = pass
		}
		plan.remember(done)
		plan.Applied = true
		switch {
		case ctx.Err() != nil:
			return plan, ctx.Err()
		case len(newKinds) == 0 && !racing && plan.Failed() == 0:
			u.forget(plan)
			return plan, u.resume(ctx, plan)
		case len(newKinds) == 0 && !racing:
			return plan, nil
		case pass == mostPasses:
			return plan, fmt.Errorf("objects were still being deleted after %d passes: run the command again", pass)
		}
		if err := u.awaitKinds(ctx, newKinds); err != nil {
			return plan, err
		}
		next, err := u.survey(ctx)
		if err != nil {
			return plan, err
		}
		next.Suspended = plan.Suspended
		plan = next
	}
	plan.Applied = len(done) > 0
	plan.remember(done)
	if plan.Obstacle == StillRunning {
		err = u.suspend(ctx, plan)
	}
	return plan, err
}

// progressed reports whether another pass could end differently.
func (p *Plan) progressed() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Done || s.went })
}

// remember shows what an earlier pass did in place of "it exists", and notes what this pass did.
func (p *Plan) remember(done map[types.UID]*Step) {
	listed := map[types.UID]bool{}
	for i, s := range p.Steps {
		uid := s.Object.UID
		listed[uid] = true
		switch earlier := done[uid]; {
		case earlier != nil && s.Action == Exists:
			p.Steps[i] = earlier
		case earlier != nil && earlier.Action == Create && s.Action != Wait:
			s.Action = Create
			done[uid] = s
		case s.Done || s.Action == Create && s.NewUID != "":
			done[uid] = s
		}
	}
	for uid, s := range done {
		if !listed[uid] {
			p.Steps = append(p.Steps, s)
		}
	}
	slices.SortStableFunc(p.Steps, func(a, b *Step) int { return cmp.Compare(a.rank(), b.rank()) })
}

// rank puts what was written first, pass by pass.
func (s *Step) rank() int {
	if !s.Action.Writes() {
		return math.MaxInt
	}
	return cmp.Or(s.pass, mostPasses+1)
}

func (u *Undo) awaitKinds(ctx context.Context, kinds []schema.GroupKind) error {
	if len(kinds) == 0 {
		return nil
	}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, crdPatience, true, func(ctx context.Context) (bool, error) {
		server, err := u.Rediscover(ctx)
		if err != nil {
			return false, err
		}
		u.Server = server
		return !slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool { return server.Catalog.ByKind(kind) == nil }), nil
	})
	if err != nil {
		return fmt.Errorf("wait for the server to serve %v again: %w", kinds, err)
	}
	return nil
}
