package simulation

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

const (
	roundTrip = 2 * longestLatency
	// onItsWay is how long after a change a write that was decided before it may still land.
	onItsWay = time.Second + 2*roundTrip
)

// judge checks a collector's write against the state just before it.
func (c *checker) judge(o *life, change memcluster.Change) {
	after, gone := change.Object, change.Type == watch.Deleted
	deleted := !terminating(o.Object) && (gone || terminating(after))
	c.checkSuspensions(o, deleted)
	switch {
	case o.Kind == memcluster.Namespace.GroupKind():
		c.checkNamespace(o, gone)
	case deleted:
		c.checkDeletion(o, change.Actor)
	case gone && o.Grace > 0: // by a shorter grace
		c.checkGrace(o, 0)
	case gone && len(o.Finalizers) > 1:
		c.fail("%s lost several finalizers at once", o.Identity)
	case gone:
		c.checkRelease(o, o.Finalizers[0])
	default:
		c.checkEdit(o, after)
	}
	if deleted && o.Kind == pod.GroupKind() && after.Grace != podGrace {
		c.checkGrace(o, after.Grace)
	}
}

func (c *checker) checkEdit(o *life, after graph.Object) {
	for _, f := range o.Finalizers {
		if !has(after, f) {
			c.checkRelease(o, f)
		}
	}
	for _, ref := range o.Owners {
		if owner := c.named(o.Object, ref); !slices.Contains(after.Owners, ref) && owner != nil && !owner.gone && !terminating(owner.Object) {
			c.fail("P1: %s lost its reference to %s, which nobody has deleted", o.Identity, owner.Identity)
		}
	}
	if after.Grace != o.Grace {
		c.checkGrace(o, after.Grace)
	}
}

func (c *checker) checkDeletion(o *life, collector string) {
	if c.conflicts[collector+string(o.UID)] >= 3 && time.Since(o.editedAt) <= onItsWay {
		return // a busy object is in the end deleted on its UID alone
	}
	if o.Marks != nil && o.Marks.Protected {
		c.fail("%s was deleted although it is protected", o.Identity)
	}
	if c.beingEmptied(o.Namespace) {
		if len(o.Owners) == 0 && o.Kind != pod.GroupKind() && c.anyIn(o.Namespace, func(other *life) bool { return other.Kind == pod.GroupKind() }) {
			c.fail("%s was deleted before its namespace's Pods", o.Identity)
		}
		return
	}
	if len(o.Owners) == 0 {
		c.fail("P1: %s was deleted although it has no owner", o.Identity)
	}
	for _, ref := range o.Owners {
		owner := c.named(o.Object, ref)
		switch {
		case outOfReach(o.Object, ref):
			c.fail("P1: %s was deleted for a reference that cannot be resolved", o.Identity)
		case owner == nil, justWaited(owner, o):
		case !owner.gone && !waits(owner.Object):
			c.fail("P1: %s was deleted although its owner %s exists", o.Identity, owner.Identity)
		}
	}
	for _, owner := range o.orphanedFrom {
		if p := owner.orphaning; !p.ended && !justWaited(owner, o) && !c.diedSince(o, owner, p.at) {
			c.fail("P2: %s was deleted although %s orphaned it", o.Identity, owner.Identity)
		}
	}
}

// justWaited allows for a DELETE that was decided while the owner waited.
func justWaited(owner, dependent *life) bool {
	return time.Since(owner.waitedUntil) <= onItsWay && !dependent.since[owner.UID].After(owner.waitedUntil)
}

// diedSince reports whether an orphan goes for another owner, which still counted when it was orphaned.
func (c *checker) diedSince(o, orphaner *life, at time.Time) bool {
	if _, refers := c.reference(o.Object, orphaner); refers {
		return false
	}
	return slices.ContainsFunc(o.Owners, func(ref graph.Reference) bool {
		owner := c.named(o.Object, ref)
		// An owner that nobody can be asked about counts as present.
		return owner != nil && (!owner.gone || !owner.goneAt.Before(at)) || ref.Kind == widget.GroupKind() || c.mayBeSkipped(ref.Kind)
	})
}

func (c *checker) checkRelease(o *life, finalizer string) {
	switch {
	case finalizer == "orphan" && terminating(o.Object):
		for l := range o.orphaning.links {
			if _, refers := c.reference(l.dependent.Object, o); refers && !l.dependent.gone && !o.orphaning.ended {
				c.fail("P2: %s went while %s still refers to it", o.Identity, l.dependent.Identity)
			}
		}
	case finalizer == "foregroundDeletion" && terminating(o.Object):
		c.checkDescendants(o, o, map[*life]bool{o: true})
	default:
		c.fail("%s lost the finalizer %s", o.Identity, finalizer)
	}
}

func (c *checker) checkDescendants(root, owner *life, visited map[*life]bool) {
	for l := range root.foreground.links {
		d := l.dependent
		if _, refers := c.reference(d.Object, owner); l.owner != owner || !refers || c.everOwned(d, owner) || c.mayBeSkipped(d.Kind) {
			continue
		}
		switch {
		case !d.gone && (owner == root || !c.hasOtherOwner(d, owner)):
			c.fail("P3: %s went before its descendant %s", root.Identity, d.Identity)
		case d.gone && d.collected && !visited[d] && !c.everEmptied(d.Namespace):
			visited[d] = true
			c.checkDescendants(root, d, visited)
		}
	}
}

func (c *checker) hasOtherOwner(o, owner *life) bool {
	return slices.ContainsFunc(o.Owners, func(ref graph.Reference) bool {
		other := c.named(o.Object, ref)
		return other != nil && other != owner && !other.gone && !waits(other.Object)
	})
}

func (c *checker) everEmptied(namespace string) bool {
	return namespace != "" && (c.beingEmptied(namespace) || c.find(memcluster.Namespace.GroupKind(), namespace) == nil)
}

// everOwned reports whether o is or was a descendant of the ancestor. Between a
// dependent and its own owner, that is a cycle.
func (c *checker) everOwned(ancestor, o *life) bool {
	reached := map[*life]bool{o: true}
	for next := []*life{o}; len(next) > 0; next = next[1:] {
		for uid := range next[0].everOwners {
			if above := c.objects[uid]; above != nil && !reached[above] {
				reached[above], next = true, append(next, above)
			}
		}
	}
	return reached[ancestor]
}

func (c *checker) mayBeSkipped(kind schema.GroupKind) bool {
	at, broke := c.brokeAt[kind]
	return broke && time.Since(at) >= barrierTimeout-10*time.Second // random errors may have come just before
}

func (c *checker) anyIn(namespace string, match func(*life) bool) bool {
	for _, o := range c.objects {
		if !o.gone && o.Namespace == namespace && match(o) {
			return true
		}
	}
	return false
}

func (c *checker) checkNamespace(ns *life, gone bool) {
	if !terminating(ns.Object) {
		c.fail("%s was changed although nobody has deleted it", ns.Identity)
	}
	if gone && c.anyIn(ns.Name, func(*life) bool { return true }) {
		c.fail("%s went although it is not empty", ns.Identity)
	}
}

// checkGrace accepts another grace period than a Pod's own only below a stop that asked for as little.
func (c *checker) checkGrace(o *life, grace int64) {
	for _, root := range c.objects {
		if root.leastGrace != nil && terminating(root.Object) && (grace > 0 || *root.leastGrace == 0) && c.everOwned(root, o) {
			return
		}
	}
	c.fail("%s was given %d s of grace, which no stop above it asked for", o.Identity, grace)
}

func (c *checker) checkSuspensions(o *life, deleted bool) {
	for _, record := range c.objects {
		if record.gone || record.Marks == nil || record.Marks.Suspension == nil || time.Since(record.born) <= time.Second {
			continue
		}
		s := record.Marks.Suspension
		covered := s.Namespace == "" || s.Namespace == o.Namespace
		if len(s.Roots) > 0 {
			// Only a DELETE is conditional on every reference, and emptying a namespace goes by its own list.
			covered = s.Roots[0] == o.UID && !c.beingEmptied(o.Namespace) ||
				deleted && !c.beingEmptied(o.Namespace) && time.Since(o.editedAt) > onItsWay &&
					slices.ContainsFunc(o.Owners, func(ref graph.Reference) bool { return ref.UID == s.Roots[0] })
		}
		if covered && (s.Until.IsZero() || time.Now().Before(s.Until)) {
			c.fail("%s was changed although %s suspends that", o.Identity, record.Identity)
		}
	}
}

// lateWindDown names a Pod that has more grace than the stop that waits for it gives.
func (c *checker) lateWindDown() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.objects {
		if o.gone || o.Kind != pod.GroupKind() || len(o.Owners) != 1 || o.Marks != nil && o.Marks.Protected {
			continue
		}
		root := c.named(o.Object, o.Owners[0])
		if root == nil || root == o || root.gone || !waits(root.Object) || root.Marks == nil || root.Marks.Deletion == nil {
			continue
		}
		if !terminating(o.Object) || o.Grace > 1 && o.Deadline.After(root.Marks.Deletion.Deadline.Add(2*time.Second)) {
			return fmt.Sprintf("the stop of %s has not reached %s", root.Identity, o.Identity)
		}
	}
	return ""
}

// unfinished names what P4 says cannot be left.
func (c *checker) unfinished() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.objects {
		if o.gone {
			continue
		}
		if terminating(o.Object) {
			return fmt.Sprintf("P4: %s is still terminating", o.Identity)
		}
		for _, ref := range o.Owners {
			if owner := c.named(o.Object, ref); (owner == nil || owner.gone) && !outOfReach(o.Object, ref) && c.served(ref.Kind) {
				return fmt.Sprintf("P4: %s still refers to %s %s, which is gone", o.Identity, ref.Kind, ref.Name)
			}
		}
	}
	return ""
}
