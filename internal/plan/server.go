package plan

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inventory"
	"github.com/cascadegc/cascadegc/internal/lifecycle"
)

// untilEmpty stands, in the copy, for the finalizer of a namespace or a definition. No real one has a space.
const untilEmpty = "its content"

// container is a namespace or a definition that is being emptied.
type container struct {
	uid  types.UID
	left int
}

func deletionState(o graph.Object) *metav1.ObjectMeta {
	meta := &metav1.ObjectMeta{Finalizers: o.Finalizers}
	if !o.Deadline.IsZero() {
		meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = &metav1.Time{Time: o.Deadline}, &o.Grace
	}
	return meta
}

func (s *simulation) deleteDirectly(uid types.UID, options metav1.DeleteOptions, reason string) error {
	n, ok := s.g.Node(uid)
	if !ok {
		return nil
	}
	if story := s.storyOf(uid); !story.direct {
		story.deleted, story.direct = reason, true
	}
	return s.delete(n.Object(), options)
}

// delete is the server's answer to a DELETE.
func (s *simulation) delete(o graph.Object, options metav1.DeleteOptions) error {
	meta := deletionState(o)
	if _, err := lifecycle.Delete(meta, lifecycle.TraitsOf(o.Kind), options, s.inv.Now); err != nil {
		return fmt.Errorf("delete %s: %w", o.Identity, err)
	}
	o.Finalizers, o.Deadline, o.Grace = meta.Finalizers, meta.DeletionTimestamp.Time, *meta.DeletionGracePeriodSeconds
	if s.store(o) {
		s.held = append(s.held, o.UID)
	}
	return nil
}

// store is the server's answer to an update. It reports whether the object is still there.
func (s *simulation) store(o graph.Object) bool {
	s.g.Put(o) // also just before its end: its dependents' fate rests on its last policy
	if !lifecycle.Finished(deletionState(o)) {
		return true
	}
	s.g.ProveAbsent(o.Identity)
	s.number(o)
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
	for _, ref := range o.Owners {
		if owner, ok := s.g.Node(ref.UID); ok && owner.Phase() == graph.Waiting {
			follow(ref.UID, true)
		}
	}
	for _, scope := range []inventory.Scope{{Namespace: o.Namespace}, {Kind: o.Kind}} {
		if c := s.emptying[scope]; c != nil {
			follow(c.uid, true)
			if c.left--; c.left == 0 {
				s.held = append(s.held, c.uid)
			}
		}
	}
}

// release does for a terminating object what the kubelet and the controllers
// would, and reports whether that changed anything.
func (s *simulation) release(n graph.Node, clearFinalizers bool) (changed bool, err error) {
	uid := n.UID()
	if inventory.IsContainer(n.Kind()) && s.emptied[uid] == nil {
		changed = true
		if err := s.empty(n); err != nil {
			return false, err
		}
	}
	o := n.Object()
	if overdue := o.Deadline.Before(s.inv.Taken); o.Grace > 0 && (clearFinalizers || !overdue) {
		o.Grace, changed = 0, true
	}
	foreign, c := s.foreignFinalizers(n), s.emptied[uid]
	o.Finalizers = slices.DeleteFunc(o.Finalizers, func(f string) bool {
		done := clearFinalizers && slices.Contains(foreign, f) ||
			c != nil && c.left == 0 && (f == untilEmpty || f == inventory.DefinitionFinalizer)
		changed = changed || done
		return done
	})
	// A dump can show an object in the last moment before the server removed it.
	if changed = changed || lifecycle.Finished(deletionState(o)); changed && s.store(o) && !clearFinalizers {
		s.held = append(s.held, uid)
	}
	return changed, nil
}

// empty deletes what a namespace or a definition holds, whoever owns it.
func (s *simulation) empty(n graph.Node) error {
	id, c := n.Identity(), &container{uid: n.UID()}
	s.emptied[id.UID] = c
	original, _ := s.inv.Graph.Node(id.UID)
	scope, known := s.inv.Holds(original)
	if !known || s.stories[id.UID] == nil {
		return nil
	}
	contents := slices.DeleteFunc(slices.Clone(s.inv.Contents(original)), func(n graph.Node) bool {
		_, there := s.g.Node(n.UID())
		return !there
	})
	s.emptying[scope], c.left = c, len(contents)

	var options metav1.DeleteOptions
	reason := "its definition " + id.Name + " is deleted"
	if id.Kind == inventory.Namespace {
		options.PropagationPolicy, reason = new(metav1.DeletePropagationBackground), "its namespace is deleted"
	}
	for _, member := range contents {
		story := s.storyOf(member.UID())
		if story.after = s.storyOf(id.UID).after; id.Kind == inventory.Namespace && member.Kind() != inventory.Pod {
			story.after++ // Pods go first
		}
	}
	for _, member := range contents {
		if err := s.deleteDirectly(member.UID(), options, reason); err != nil {
			return err
		}
	}
	return nil
}
