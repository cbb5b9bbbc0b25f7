package simulation

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

// The checker knows the truth: it sees each write as the cluster makes it. Of
// the product it uses the plain structs that describe an object, and no logic.
type checker struct {
	mu         sync.Mutex
	began      time.Time
	objects    map[types.UID]*life
	brokeAt    map[schema.GroupKind]time.Time
	conflicts  map[string]int // by collector and UID
	log        []func() string
	violations []string
}

// A life is all that is remembered of an object, also after its end.
type life struct {
	graph.Object
	born      time.Time
	gone      bool
	goneAt    time.Time
	editedAt  time.Time // by a user
	collected bool      // a collector began its deletion

	everOwners   map[types.UID]bool
	since        map[types.UID]time.Time // by owner: when a user last wrote the reference
	waitedUntil  time.Time               // when it last stopped waiting
	leastGrace   *int64                  // that a stop of it has asked for
	orphaning    *promise
	foreground   *promise
	orphanedFrom []*life // owners that have promised that it survives them
}

// A promise covers the references that there were when the server first set a
// finalizer. A second request with the same policy adds none, since a collector
// whose watch lags cannot tell it from the first.
type promise struct {
	at    time.Time
	links map[link]bool
	ended bool
}

type link struct{ dependent, owner *life }

func newChecker() *checker {
	return &checker{began: time.Now(), objects: map[types.UID]*life{}, brokeAt: map[schema.GroupKind]time.Time{}, conflicts: map[string]int{}}
}

func terminating(o graph.Object) bool { return !o.Deadline.IsZero() }

func has(o graph.Object, finalizer string) bool { return slices.Contains(o.Finalizers, finalizer) }

func waits(o graph.Object) bool   { return terminating(o) && has(o, "foregroundDeletion") }
func orphans(o graph.Object) bool { return terminating(o) && has(o, "orphan") }

// named returns the object that a reference names, whether it still exists or not.
func (c *checker) named(dependent graph.Object, ref graph.Reference) *life {
	if o := c.objects[ref.UID]; o != nil && o.Kind == ref.Kind && o.Name == ref.Name && (o.Namespace == "" || o.Namespace == dependent.Namespace) {
		return o
	}
	return nil
}

// reference returns the dependent's reference to the owner.
func (c *checker) reference(dependent graph.Object, owner *life) (graph.Reference, bool) {
	for _, ref := range dependent.Owners {
		if c.named(dependent, ref) == owner {
			return ref, true
		}
	}
	return graph.Reference{}, false
}

func outOfReach(dependent graph.Object, ref graph.Reference) bool {
	return dependent.Namespace == "" && kindOf(ref.Kind).Namespaced
}

func (c *checker) find(kind schema.GroupKind, name string) *life {
	for _, o := range c.objects {
		if !o.gone && o.Kind == kind && o.Name == name {
			return o
		}
	}
	return nil
}

func (c *checker) served(kind schema.GroupKind) bool {
	return kind != widget.GroupKind() || c.find(kube.Definitions.GroupKind(), widget.String()) != nil
}

func (c *checker) beingEmptied(namespace string) bool {
	ns := c.find(memcluster.Namespace.GroupKind(), namespace)
	return ns != nil && terminating(ns.Object)
}

func (c *checker) observe(change memcluster.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, after, gone := time.Now(), change.Object, change.Type == watch.Deleted
	if change.Type != watch.Modified || !onlyChurn(change.Before, after) {
		c.record(func() string { return describe(change) })
	}
	o := c.objects[after.UID]
	if o == nil {
		o = &life{born: now, everOwners: map[types.UID]bool{}, since: map[types.UID]time.Time{}}
		c.objects[after.UID] = o
	}
	byUser := change.Actor == ""
	if !byUser {
		c.judge(o, change)
	}

	before := o.Object
	o.Object, o.gone, o.goneAt = after, gone, now
	if byUser {
		c.userWrote(o, before)
	} else if !terminating(before) && (gone || terminating(after)) {
		o.collected = true
	}
	if waits(before) && (gone || !waits(after)) {
		o.waitedUntil = now
	}
	if !gone && orphans(after) && !orphans(before) {
		c.promiseOrphan(o)
	}
	if !gone && waits(after) && !waits(before) && o.foreground == nil {
		o.foreground = c.promiseForeground(o, byUser)
	}
}

// userWrote ends the promises that a user's own change has made void.
func (c *checker) userWrote(o *life, before graph.Object) {
	o.editedAt = time.Now()
	if m := o.Marks; m != nil && m.Deletion != nil && (o.leastGrace == nil || m.Deletion.Grace < *o.leastGrace) {
		o.leastGrace = &m.Deletion.Grace
	}
	for _, ref := range o.Owners {
		if !slices.Contains(before.Owners, ref) {
			o.everOwners[ref.UID], o.since[ref.UID] = true, time.Now()
		}
	}
	if !slices.Equal(before.Owners, o.Owners) {
		o.orphanedFrom = nil
		for _, other := range c.objects {
			for _, p := range []*promise{other.orphaning, other.foreground} {
				p.drop(func(l link) bool { return l.dependent == o })
			}
		}
	}
	if orphans(before) && (o.gone || !orphans(o.Object)) {
		o.orphaning.ended = true
	}
	if terminating(before) != terminating(o.Object) || waits(before) != waits(o.Object) || o.gone {
		for _, other := range c.objects {
			if other != o {
				other.foreground.drop(func(l link) bool { return l.owner == o })
			}
		}
	}
}

func (p *promise) drop(void func(link) bool) {
	if p != nil {
		for l := range p.links {
			if void(l) {
				delete(p.links, l)
			}
		}
	}
}

func (c *checker) promiseOrphan(owner *life) {
	if owner.orphaning != nil {
		return
	}
	owner.orphaning = &promise{at: time.Now(), links: map[link]bool{}}
	for _, o := range c.objects {
		if _, refers := c.reference(o.Object, owner); refers && !o.gone {
			owner.orphaning.links[link{o, owner}] = true
			o.orphanedFrom = append(o.orphanedFrom, owner)
		}
	}
}

// promiseForeground promises nothing for a collector's own DELETE, which is covered by its root's.
func (c *checker) promiseForeground(root *life, byUser bool) *promise {
	p := &promise{at: time.Now(), links: map[link]bool{}}
	reached := map[*life]bool{root: true}
	for next := []*life{root}; byUser && len(next) > 0; next = next[1:] {
		for _, o := range c.objects {
			if ref, refers := c.reference(o.Object, next[0]); refers && ref.Blocking && !o.gone {
				p.links[link{o, next[0]}] = true
				if !reached[o] && !terminating(o.Object) && !has(o.Object, "orphan") {
					reached[o], next = true, append(next, o)
				}
			}
		}
	}
	return p
}

func (c *checker) broke(kind schema.GroupKind) {
	c.note("%s breaks", kind)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.brokeAt[kind].IsZero() {
		c.brokeAt[kind] = time.Now()
	}
}

func (c *checker) conflict(collector string, uid types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conflicts[collector+string(uid)]++
}

// record takes a function, since only a failure needs the text.
func (c *checker) record(text func() string) {
	at := time.Since(c.began)
	c.log = append(c.log, func() string { return fmt.Sprintf("%9.3fs  %s", at.Seconds(), text()) })
}

func (c *checker) note(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.record(func() string { return fmt.Sprintf(format, args...) })
}

func (c *checker) violate(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fail(format, args...)
}

func (c *checker) fail(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.violations = append(c.violations, text)
	c.record(func() string { return "VIOLATION: " + text })
}

func (c *checker) report() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.violations) == 0 {
		return ""
	}
	lines := []string{c.violations[0]}
	for _, line := range c.log {
		lines = append(lines, line())
	}
	return strings.Join(lines, "\n")
}

func onlyChurn(before, after graph.Object) bool {
	before.Version = after.Version
	return reflect.DeepEqual(before, after)
}

func short(uid types.UID) string { return string(uid[:4] + uid[36:]) }

func describe(change memcluster.Change) string {
	o, actor := change.Object, change.Actor
	if actor == "" {
		actor = "user"
	}
	text := fmt.Sprintf("%-12s %-8s %s (%s)", actor, change.Type, o.Identity, short(o.UID))
	for _, ref := range o.Owners {
		text += fmt.Sprintf(" <- %s %s (%s, blocking %t)", ref.Kind.Kind, ref.Name, short(ref.UID), ref.Blocking)
	}
	if terminating(o) {
		text += fmt.Sprintf(" terminating, grace %d", o.Grace)
	}
	if len(o.Finalizers) > 0 {
		text += fmt.Sprint(" ", o.Finalizers)
	}
	if m := o.Marks; m != nil {
		text += fmt.Sprintf(" protected %t, deletion %+v, suspension %+v", m.Protected, m.Deletion, m.Suspension)
	}
	return text
}
