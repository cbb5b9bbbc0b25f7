package simulation

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

type uid = types.UID

// The checker knows the truth: it sees each write as the cluster makes it. Of
// the product it uses the plain structs that describe an object, and no logic.
type checker struct {
	setup    setup
	oneWrite sync.Mutex // held while a write lands

	mu            sync.Mutex
	began         time.Time
	objects       map[uid]*life
	lives         []*life             // in the order of their birth
	crossings     map[[2]uid]crossing // by dependent and owner, past ones too
	records       []*record
	write         *write // that is landing
	broken        map[schema.GroupKind]spells
	flaky, pauses spells
	undefined     spells            // of the kind Widget
	released      map[string]moment // by namespace: when a user last ended the breaker's hold there
	log           []entry
	violations    []string
}

// A moment is when a write happened.
type moment struct {
	at      time.Time
	version uint64
}

// A life is all that is remembered of an object, also after its end.
type life struct {
	graph.Object
	gone bool

	born, deleted, ended moment
	edited               moment    // by a user, in more than its version
	protectedSince       moment    // kept when the protection ends
	collected            bool      // a collector began its deletion
	waitedUntil          time.Time // when it last stopped waiting
	writes               []*write

	ties         map[uid]*tie               // by owner, past ones too
	needs        map[graph.Name]spellOfNeed // past ones too
	leastGrace   *int64                     // that a stop of it has asked for
	orphaning    *promise
	foreground   *promise
	orphanedFrom []*life // owners that have promised that it survives them
}

// A tie is the life of a reference, which a user may take away and put back.
type tie struct {
	first, made moment
	cut         time.Time // zero while it is there
}

func newChecker(s setup) *checker {
	return &checker{
		setup: s, began: time.Now(), objects: map[uid]*life{}, released: map[string]moment{}, crossings: map[[2]uid]crossing{},
		broken: map[schema.GroupKind]spells{}, undefined: spells{}.begin(),
	}
}

func (c *checker) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func protected(o graph.Object) bool { return o.Marks != nil && o.Marks.Protected }

func terminating(o graph.Object) bool { return !o.Deadline.IsZero() }

func has(o graph.Object, finalizer string) bool { return slices.Contains(o.Finalizers, finalizer) }

func waits(o graph.Object) bool   { return terminating(o) && has(o, "foregroundDeletion") }
func orphans(o graph.Object) bool { return terminating(o) && has(o, "orphan") }

// named returns the object that a reference names, whether it still exists or not.
func (c *checker) named(dependent graph.Object, ref graph.Reference) *life {
	o := c.objects[ref.UID]
	if o != nil && o.Kind == ref.Kind && o.Name == ref.Name && (o.Namespace == "" || o.Namespace == c.namespaceOf(ref, dependent)) {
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

func (c *checker) find(kind schema.GroupKind, namespace, name string) *life {
	for _, o := range c.lives {
		if !o.gone && o.Name == name && o.Kind == kind && o.Namespace == namespace {
			return o
		}
	}
	return nil
}

func (c *checker) anyIn(namespace string, match func(*life) bool) bool {
	return slices.ContainsFunc(c.lives, func(o *life) bool { return !o.gone && o.Namespace == namespace && match(o) })
}

func (c *checker) served(kind schema.GroupKind) bool {
	return kind != widget.GroupKind() || c.find(kube.CRDs.GroupKind(), "", widget.String()) != nil
}

func (c *checker) beingEmptied(namespace string) bool {
	ns := c.find(namespaceKind, "", namespace)
	return ns != nil && terminating(ns.Object) && c.setup.emptiesNamespaces()
}

// ownedSince reports whether references that were there at some time since then lead from o up to the ancestor.
func (c *checker) ownedSince(since time.Time, ancestor, o *life) bool {
	reached := map[*life]bool{o: true}
	for next := []*life{o}; len(next) > 0; next = next[1:] {
		for owner, t := range next[0].ties {
			if above := c.objects[owner]; above != nil && !reached[above] && (t.cut.IsZero() || !t.cut.Before(since)) {
				reached[above], next = true, append(next, above)
			}
		}
	}
	return reached[ancestor]
}

// landing names the write that the next change belongs to, until done is called.
func (c *checker) landing(w *write) (done func()) {
	c.oneWrite.Lock()
	c.locked(func() { c.write = w })
	return c.oneWrite.Unlock
}

func (c *checker) observe(change memcluster.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change.Object = c.withAnnotatedOwners(change.Object)
	after, gone, byUser := change.Object, change.Type == watch.Deleted, change.Actor == ""
	now := moment{time.Now(), versionOf(after)}
	o := c.objects[after.UID]
	if o == nil {
		o = &life{born: now, ties: map[uid]*tie{}, needs: map[graph.Name]spellOfNeed{}}
		c.objects[after.UID], c.lives = o, append(c.lives, o)
	}
	if byUser && change.Type == watch.Modified && onlyChurn(o.Object, after) {
		o.Version = after.Version
		return
	}
	c.record(func() string { return describe(change) })
	if !byUser {
		c.judge(c.write, o, change)
		o.writes = append(o.writes, c.write)
	}

	before := o.Object
	o.become(after, gone, now)
	c.noteNeeds(o, now)
	if o.deleted == now {
		o.collected = !byUser
	}
	switch {
	case o.Kind == annotations.RecordKind:
		c.recordChanged(o, byUser, now)
	case o.Kind == kube.CRDs.GroupKind() && gone:
		c.undefined = c.undefined.begin()
	case o.Kind == kube.CRDs.GroupKind():
		c.undefined.end(now.at)
	case byUser, markedAsCopy(after) && !markedAsCopy(before):
		o.edited = now
		c.userWrote(o, before)
	}
	if !gone && orphans(after) && !orphans(before) {
		c.promiseOrphan(o)
	}
	if !gone && waits(after) && !waits(before) && o.foreground == nil {
		o.foreground = c.promiseForeground(o, byUser)
	}
}

func onlyChurn(before, after graph.Object) bool {
	before.Version = after.Version
	return reflect.DeepEqual(before, after)
}

func (o *life) become(after graph.Object, gone bool, now moment) {
	before := o.Object
	if o.Object, o.gone = after, gone; gone {
		o.ended = now
	}
	if !terminating(before) && (gone || terminating(after)) {
		o.deleted = now
	}
	if waits(before) && (gone || !waits(after)) {
		o.waitedUntil = now.at
	}
	if protected(after) && !protected(before) {
		o.protectedSince = now
	}
	for _, ref := range before.Owners {
		if gone || !slices.Contains(after.Owners, ref) {
			o.ties[ref.UID].cut = now.at
		}
	}
	for _, ref := range after.Owners {
		if t := o.ties[ref.UID]; t == nil {
			o.ties[ref.UID] = &tie{first: now, made: now}
		} else if !slices.Contains(before.Owners, ref) {
			t.made, t.cut = now, time.Time{}
		}
	}
}
