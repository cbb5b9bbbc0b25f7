package simulation

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

// admissionLag is how long a terminating namespace must stay.
const admissionLag = 5 * time.Second

// sending checks a write as it leaves its collector, whether or not it will land.
func (c *checker) sending(w *write) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.sent = time.Now()
	c.checkElection(w)
	if w.keepsRecords() {
		return
	}
	o := c.objects[w.target.UID]
	if !c.setup.covers(o.Identity) {
		c.fail("scope: %s, which is out of scope", w)
	}
	if w.target.Kind == namespaceKind {
		w.by.endedPass(o.Name)
	}
	w.lineage, w.ownersRead, w.pass = c.lineage(w, o), c.vouchingReads(w, o), w.by.passes[o.Namespace].ended
	c.checkSuspensionsAtSending(w)
}

func (w *write) String() string {
	return fmt.Sprintf("%s sent its %s for %s", w.by.name, w.verb, w.target)
}

// keepsRecords reports an acknowledgement of a suspension, or a write of the breaker's record.
func (w *write) keepsRecords() bool {
	return w.target.Kind == annotations.RecordKind && w.verb != "DELETE"
}

// judge checks a write that lands against the state just before it.
func (c *checker) judge(w *write, o *life, change memcluster.Change) {
	if w.keepsRecords() {
		return
	}
	after, gone := change.Object, change.Type == watch.Deleted
	deleted := !terminating(o.Object) && (gone || terminating(after))
	c.checkSuspensionsAtLanding(w)
	switch {
	case o.Kind == namespaceKind:
		c.checkNamespace(w, o, gone)
	case deleted:
		c.checkDeletion(w, o)
	case gone && o.Grace > 0: // by a shorter grace
		c.checkGrace(o, 0)
	case gone && len(o.Finalizers) > 1:
		c.fail("%s lost several finalizers at once", o.Identity)
	case gone:
		c.checkRelease(w, o, o.Finalizers[0])
	default:
		c.checkEdit(w, o, after)
	}
	if deleted && o.Kind == podKind && after.Grace != podGrace {
		c.checkGrace(o, after.Grace)
	}
}

func (c *checker) checkEdit(w *write, o *life, after graph.Object) {
	for _, f := range o.Finalizers {
		if !has(after, f) {
			c.checkRelease(w, o, f)
		}
	}
	for _, ref := range o.Owners {
		owner := c.named(o.Object, ref)
		if !slices.Contains(after.Owners, ref) && owner != nil && owns(owner, w) && owner.orphaning == nil && !markedAsCopy(after) {
			c.fail("P1: %s lost its reference to %s, which still owns it", o.Identity, owner.Identity)
		}
		if !slices.Contains(after.Owners, ref) && owner != nil && w.takesForWaiting(owner) { // decided under the earlier policy
			o.orphanedFrom = slices.DeleteFunc(o.orphanedFrom, func(other *life) bool { return other == owner })
		}
	}
	if after.Grace != o.Grace {
		c.checkGrace(o, after.Grace)
	}
}

// owns reports whether the owner keeps its dependents from the write.
func owns(owner *life, w *write) bool {
	return !owner.gone && !waits(owner.Object) && !w.takesForWaiting(owner)
}

// unguarded reports the DELETE of a busy object on its UID alone, which a change has overtaken.
func unguarded(w *write, o *life) bool {
	seen, told := w.by.firstSight(o, o.edited.version)
	return w.version == "" && w.by.conflicts[o.UID] >= 3 && (!told || !seen.at.Before(w.sent))
}

func (c *checker) checkDeletion(w *write, o *life) {
	if unguarded(w, o) {
		return
	}
	if protected(o.Object) {
		c.fail("P7: %s was deleted although it is protected", o.Identity)
	}
	c.checkOrder(w, o)
	fault := c.whyNotCollectable(w, o)
	switch {
	case !c.beingEmptied(o.Namespace) && fault != "":
		c.fail("%s", fault)
	case !c.beingEmptied(o.Namespace):
		c.checkBreaker(w, o)
	case fault != "":
		c.checkEmptying(w, o)
	}
}

func (c *checker) whyNotCollectable(w *write, o *life) string {
	if len(o.Owners) == 0 {
		return fmt.Sprintf("P1: %s was deleted although it has no owner", o.Identity)
	}
	for _, ref := range o.Owners {
		if !c.resolves(o.Object, ref) {
			return fmt.Sprintf("P1: %s was deleted for a reference that cannot be resolved", o.Identity)
		}
		if _, annotated := c.crossing(o.Object, ref.UID); annotated && c.named(o.Object, ref) == nil {
			return fmt.Sprintf("P11: %s was deleted for an annotated owner that never existed", o.Identity)
		}
		if owner := c.named(o.Object, ref); owner != nil && owns(owner, w) {
			return fmt.Sprintf("P1: %s was deleted although its owner %s exists", o.Identity, owner.Identity)
		}
	}
	for _, owner := range o.orphanedFrom {
		if p := owner.orphaning; !p.ended && !w.takesForWaiting(owner) && !c.diedSince(o, owner, p.at) {
			return fmt.Sprintf("P2: %s was deleted although %s orphaned it", o.Identity, owner.Identity)
		}
	}
	return ""
}

func (c *checker) checkEmptying(w *write, o *life) {
	podsLeft := c.anyIn(o.Namespace, func(other *life) bool { return other.Kind == podKind })
	if podsLeft && o.Kind != podKind && !c.setup.ignores(podKind) && !c.isOrOwnsAUser(o) {
		c.fail("%s was deleted before its namespace's Pods", o.Identity)
	}
	if protector := c.protector(w, o); protector != nil {
		c.fail("P7: %s was deleted although the protected %s owns it", o.Identity, protector.Identity)
	}
}

// diedSince reports whether an orphan goes for another owner, which still counted when it was orphaned.
func (c *checker) diedSince(o, orphaner *life, at time.Time) bool {
	if _, refers := c.reference(o.Object, orphaner); refers {
		return false
	}
	return slices.ContainsFunc(o.Owners, func(ref graph.Reference) bool {
		owner := c.named(o.Object, ref)
		return owner != nil && (!owner.gone || !owner.ended.at.Before(at)) || c.unaskable(ref.Kind, at)
	})
}

func (c *checker) checkRelease(w *write, o *life, finalizer string) {
	switch {
	case finalizer == "orphan" && terminating(o.Object):
		for l := range o.orphaning.links {
			d := l.dependent
			if _, refers := c.reference(d.Object, o); refers && !d.gone && !o.orphaning.ended && c.setup.covers(d.Identity) && c.waitsFor(o, d) {
				c.fail("P2: %s went while %s still refers to it", o.Identity, d.Identity)
			}
		}
	case finalizer == "foregroundDeletion" && terminating(o.Object):
		c.checkDescendants(o, o, []*write{w}, map[*life]bool{o: true})
	default:
		c.fail("%s lost the finalizer %s", o.Identity, finalizer)
	}
}

// checkDescendants takes the writes that let the owner go.
func (c *checker) checkDescendants(root, owner *life, writes []*write, visited map[*life]bool) {
	since := root.foreground.at
	for l := range root.foreground.links {
		d := l.dependent
		if _, refers := c.reference(d.Object, owner); l.owner != owner || !refers || !c.setup.covers(d.Identity) || !c.waitsFor(owner, d) {
			continue
		}
		unseen := func(w *write) bool { return !w.watchShowed(d, d.ties[owner.UID].made.version) }
		switch {
		case c.ownedSince(since, d, owner): // a cycle
		case c.stayedBroken(d.Kind, since) && slices.ContainsFunc(writes, unseen):
		case !d.gone && (owner == root || !c.hasOtherOwner(d, owner)):
			c.fail("P3: %s went before its descendant %s", root.Identity, d.Identity)
		case d.gone && d.collected && !visited[d] && !c.wentWithNamespace(d):
			visited[d] = true
			c.checkDescendants(root, d, d.writes, visited)
		}
	}
}

func (c *checker) hasOtherOwner(o, owner *life) bool {
	return slices.ContainsFunc(o.Owners, func(ref graph.Reference) bool {
		other := c.named(o.Object, ref)
		return other != nil && other != owner && !other.gone && !waits(other.Object)
	})
}

func (c *checker) wentWithNamespace(o *life) bool {
	return c.setup.emptiesNamespaces() && slices.ContainsFunc(c.lives, func(ns *life) bool {
		return ns.Kind == namespaceKind && ns.Name == o.Namespace && terminating(ns.Object) &&
			ns.deleted.version < o.deleted.version
	})
}

func (c *checker) checkNamespace(w *write, ns *life, gone bool) {
	if !c.beingEmptied(ns.Name) {
		c.fail("%s was changed although it is not to be emptied", ns.Identity)
	}
	if !gone {
		return
	}
	// A kind that is ignored need not be readable.
	if c.anyIn(ns.Name, func(o *life) bool { return !c.setup.ignores(o.Kind) || c.readable(o.Kind, ns.deleted.at) }) {
		c.fail("%s went although it is not empty", ns.Identity)
	}
	if seen, _ := w.by.firstSight(ns, ns.deleted.version); w.sent.Sub(seen.at) < admissionLag {
		c.fail("%s was finalized only %s after it was seen terminating", ns.Identity, w.sent.Sub(seen.at))
	}
}

// checkGrace accepts another grace period than a Pod's own only below a stop that asked for as little.
func (c *checker) checkGrace(o *life, grace int64) {
	for _, root := range c.lives {
		asked := root.leastGrace != nil && terminating(root.Object) && (grace > 0 || *root.leastGrace == 0)
		if asked && c.ownedSince(root.deleted.at, root, o) {
			return
		}
	}
	c.fail("%s was given %d s of grace, which no stop above it asked for", o.Identity, grace)
}
