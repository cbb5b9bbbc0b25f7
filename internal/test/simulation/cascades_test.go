package simulation

import (
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/graph"
)

// A promise covers the references that there were when the server first set a
// finalizer. A second request with the same policy adds none, since a collector
// whose watch lags cannot tell it from the first.
type promise struct {
	at    time.Time
	links map[link]bool
	ended bool
}

type link struct{ dependent, owner *life }

// userWrote ends the promises that a user's own change has made void.
func (c *checker) userWrote(o *life, before graph.Object) {
	if m := o.Marks; m != nil && m.Deletion != nil && (o.leastGrace == nil || m.Deletion.Grace < *o.leastGrace) {
		o.leastGrace = &m.Deletion.Grace
	}
	if slices.ContainsFunc(o.Owners, func(ref graph.Reference) bool { return !slices.Contains(before.Owners, ref) }) {
		o.orphanedFrom = nil // it may go for its new owner
	}
	for _, ref := range slices.Concat(before.Owners, o.Owners) {
		if slices.Contains(before.Owners, ref) && slices.Contains(o.Owners, ref) {
			continue
		}
		cut := link{o, c.named(o.Object, ref)} // one that is put back is a new one
		o.orphanedFrom = slices.DeleteFunc(o.orphanedFrom, func(owner *life) bool { return owner == cut.owner })
		for _, other := range c.lives {
			for _, p := range []*promise{other.orphaning, other.foreground} {
				p.drop(func(l link) bool { return l == cut })
			}
		}
	}
	if orphans(before) && (o.gone || !orphans(o.Object)) {
		o.orphaning.ended = true
	}
	if terminating(before) != terminating(o.Object) || waits(before) != waits(o.Object) || o.gone {
		for _, other := range c.lives {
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
	for _, o := range c.lives {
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
		for _, o := range c.lives {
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
