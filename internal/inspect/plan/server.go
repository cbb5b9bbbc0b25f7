package plan

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// These stand, in the copy, for waits that are no finalizer in an object's metadata. No real one has a space.
const (
	untilEmpty    = "its content"
	untilReadable = "a broken API"
)

// request is a DELETE that no owner reference calls for.
type request struct {
	uid    types.UID
	policy *metav1.DeletionPropagation
}

func requestFor(n graph.Node, policy metav1.DeletionPropagation) request {
	if n.Kind() == inventory.CRD && n.Phase() == graph.Live { // the server ignores the policy
		return request{uid: n.UID()}
	}
	return request{n.UID(), &policy}
}

func deletionState(o graph.Object) *metav1.ObjectMeta {
	meta := &metav1.ObjectMeta{Finalizers: o.Finalizers}
	if !o.Deadline.IsZero() {
		meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = &metav1.Time{Time: o.Deadline}, &o.Grace
	}
	return meta
}

// send makes requests that go out together, so that none counts as following another.
func (s *simulation) send(requests []request, reason string) error {
	for _, r := range requests {
		if story := s.storyOf(r.uid); !story.direct {
			story.deleted, story.direct = reason, true
		}
	}
	for _, r := range requests {
		if n, ok := s.g.Node(r.uid); ok {
			if err := s.delete(n.Object(), metav1.DeleteOptions{PropagationPolicy: r.policy}); err != nil {
				return err
			}
		}
	}
	return nil
}

// delete is the server's answer to a DELETE.
func (s *simulation) delete(o graph.Object, options metav1.DeleteOptions) error {
	if story := s.storyOf(o.UID); !story.requested.known {
		story.requested = moment{true, s.clearing, story.after}
	}
	meta := deletionState(o)
	if _, err := apiserver.Delete(meta, apiserver.TraitsOf(o.Kind), options, s.inv.Now); err != nil {
		return fmt.Errorf("delete %s: %w", o.Identity, err)
	}
	o.Finalizers, o.Deadline, o.Grace = meta.Finalizers, meta.DeletionTimestamp.Time, *meta.DeletionGracePeriodSeconds
	if stays := s.store(o); stays {
		s.held = append(s.held, o.UID)
	}
	return nil
}

// store is the server's answer to an update. It reports whether the object is still there.
func (s *simulation) store(o graph.Object) bool {
	s.g.Put(o) // also just before its end: its dependents' fate rests on its last policy
	if !apiserver.Finished(deletionState(o)) {
		return true
	}
	last, _ := s.g.Node(o.UID)
	s.storyOf(o.UID).inCycle = last.GoesWith(last)
	s.g.ProveAbsent(o.Identity)
	s.number(o)
	s.releaseNeeds(o)
	return false
}

// number gives an object that has just gone its step, and has those that waited for it follow.
func (s *simulation) number(o graph.Object) {
	story := s.storyOf(o.UID)
	story.step = story.after + 1
	s.lastStep = max(s.lastStep, story.step)
	follow := func(uid types.UID, alsoDirect bool) {
		if next := s.storyOf(uid); alsoDirect || !next.direct {
			next.after = max(next.after, story.step)
		}
	}
	original, _ := s.inv.Graph.Node(o.UID)
	if s.stories[o.UID] != nil {
		for e := range original.Dependents() {
			follow(e.Dependent().UID(), false)
		}
	}
	for ref := range o.NamedOwners() {
		if owner, ok := s.g.Node(ref.UID); ok && owner.Phase() == graph.Waiting && !detached(original, ref) {
			follow(ref.UID, true)
		}
	}
	for _, p := range story.prunedBy {
		follow(p.UID(), true)
		p.left--
		if p.left == 0 {
			s.held = append(s.held, p.UID())
		}
	}
	for _, scope := range []inventory.Scope{{Namespace: o.Namespace}, {Kind: o.Kind}} {
		if c := s.emptying[scope]; c != nil {
			follow(c.uid, true)
			c.left--
			delete(c.awaited, o.UID)
			if len(c.awaited) == 0 {
				s.held = append(s.held, c.uid)
			}
		}
	}
}

// release does for a terminating object what the kubelet and the controllers
// would, and reports whether that changed anything.
func (s *simulation) release(n graph.Node, clearFinalizers bool) (changed bool, err error) {
	if inventory.IsContainer(n.Kind()) {
		changed, err = s.empty(n)
		if err != nil {
			return false, err
		}
	}
	o := n.Object()
	pruned, err := s.prune(n)
	if err != nil {
		return false, err
	}
	changed = changed || pruned
	if overdue := o.Deadline.Before(s.inv.Taken); o.Grace > 0 && (clearFinalizers || !overdue) {
		o.Grace, changed = 0, true
	}
	foreign, emptied := s.foreignFinalizers(n), s.isEmptied(n)
	o.Finalizers = slices.DeleteFunc(o.Finalizers, func(f string) bool {
		done := clearFinalizers && (f == untilReadable || slices.Contains(foreign, f) && !s.awaitsPruned(n, f)) ||
			emptied && (f == untilEmpty || f == inventory.CRDFinalizer)
		changed = changed || done
		return done
	})
	// A dump can show an object in the last moment before the server removed it.
	if !changed && !apiserver.Finished(deletionState(o)) {
		return false, nil
	}
	if stays := s.store(o); stays && !clearFinalizers {
		s.held = append(s.held, o.UID)
	}
	return true, nil
}
