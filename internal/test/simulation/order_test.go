package simulation

import (
	"maps"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
)

// A spellOfNeed is since when an object has depended on a name.
type spellOfNeed struct {
	since moment
	over  bool
}

func (c *checker) noteNeeds(o *life, now moment) {
	var names []graph.Name
	if m := o.Marks; m != nil && m.Needs != nil {
		names = m.Needs.Names
	}
	if m := o.Marks; m != nil && m.ConfigNeeds != nil && c.setup.ConfigDependsOn {
		names = slices.Concat(names, m.ConfigNeeds.Names)
	}
	for name, need := range o.needs {
		o.needs[name] = spellOfNeed{need.since, need.over || !slices.Contains(names, name)}
	}
	for _, name := range names {
		if need, had := o.needs[name]; !had || need.over {
			o.needs[name] = spellOfNeed{since: now}
		}
	}
}

// checkOrder holds P10, for the users whose lot was settled when the deletion began.
func (c *checker) checkOrder(w *write, o *life) {
	if !slices.ContainsFunc(c.lives, func(user *life) bool { return len(user.needs) > 0 }) {
		return
	}
	began := c.beginningOf(o)
	for _, user := range c.lives {
		for _, name := range c.namesOver(o) {
			need, needs := user.needs[name]
			if !needs || need.over || user.gone || user == o || !c.setup.covers(user.Identity) || need.since.version > began.version {
				continue
			}
			if c.undisturbed(began, o, user) && c.due(w, user, map[*life]bool{}) && c.couldKnow(w, o, user, name, began) &&
				!c.mayWaitFor(user, o, began) {
				c.fail("P10: %s was deleted before %s, which depends on %s", o.Identity, user.Identity, name)
			}
		}
	}
}

// above is the object and all that has ever owned it.
func (c *checker) above(o *life) []*life {
	all := []*life{o}
	for i := 0; i < len(all); i++ {
		for _, owner := range slices.Sorted(maps.Keys(all[i].ties)) {
			if found := c.objects[owner]; found != nil && !slices.Contains(all, found) {
				all = append(all, found)
			}
		}
	}
	return all
}

// beginningOf is the first thing that can have led to the object's deletion.
func (c *checker) beginningOf(o *life) moment {
	began := moment{version: ^uint64(0)}
	consider := func(m moment) {
		if m.version != 0 && m.version < began.version {
			began = m
		}
	}
	for _, owner := range c.above(o) {
		consider(owner.deleted)
		for _, ref := range owner.Owners {
			if c.named(owner.Object, ref) == nil {
				consider(owner.ties[ref.UID].first)
			}
		}
	}
	if ns := c.find(namespaceKind, "", o.Namespace); ns != nil {
		consider(ns.deleted)
	}
	return began
}

// namesOver is the object's name, and those of its owners, as far as a way leads to them through objects that exist.
func (c *checker) namesOver(o *life) []graph.Name {
	names := []graph.Name{o.Named()}
	for next, reached := []*life{o}, map[*life]bool{o: true}; len(next) > 0; next = next[1:] {
		for _, ref := range next[0].Owners {
			owner := c.named(next[0].Object, ref)
			if owner == nil || reached[owner] || !c.setup.covers(owner.Identity) || owner.Namespace != "" && owner.Namespace != o.Namespace {
				continue
			}
			names, reached[owner] = append(names, owner.Named()), true
			if !owner.gone {
				next = append(next, owner)
			}
		}
	}
	return names
}

// undisturbed reports that no user has touched the objects, or their owners, since the moment, and that none was orphaned.
func (c *checker) undisturbed(since moment, objects ...*life) bool {
	for _, o := range objects {
		if slices.ContainsFunc(c.above(o), func(a *life) bool { return a.edited.version > since.version || a.orphaning != nil }) {
			return false
		}
	}
	return true
}

func (c *checker) due(w *write, o *life, path map[*life]bool) bool {
	if terminating(o.Object) {
		return true
	}
	if path[o] || !o.protectedSince.at.IsZero() {
		return false
	}
	path[o] = true
	defer delete(path, o)
	ns := c.find(namespaceKind, "", o.Namespace)
	wasProtected := func(a *life) bool { return !a.protectedSince.at.IsZero() }
	if ns != nil && terminating(ns.Object) && w.watchShowed(ns, ns.deleted.version) && !slices.ContainsFunc(c.above(o), wasProtected) {
		return true
	}
	keeps := func(ref graph.Reference) bool {
		owner := c.named(o.Object, ref)
		if _, annotated := c.crossing(o.Object, ref.UID); annotated || !c.resolves(o.Object, ref) || c.unaskable(ref.Kind, o.born.at) {
			return true
		}
		return owner != nil && !owner.gone && (has(owner.Object, "orphan") || !c.due(w, owner, path))
	}
	return len(o.Owners) > 0 && !slices.ContainsFunc(o.Owners, keeps)
}

// couldKnow is false within the limits of P10: kinds that could not be read, and a namespace's first annotation.
func (c *checker) couldKnow(w *write, o, user *life, name graph.Name, began moment) bool {
	emptied := c.beingEmptied(o.Namespace)
	for _, k := range kinds {
		if c.stayedBroken(k.GroupKind(), began.at) || emptied && !c.readable(k.GroupKind(), began.at) {
			return false
		}
	}
	if user.Namespace == "" || name.Namespace == "" { // a namespace's barrier finds these only once it knows of them
		all := slices.Concat(c.above(user), c.above(o))
		return !slices.ContainsFunc(all, func(a *life) bool {
			return !w.watchShowed(a, a.edited.version) || a.gone && w.by.sawEnd[a.UID].IsZero()
		})
	}
	return slices.ContainsFunc(c.lives, func(other *life) bool {
		for name, need := range other.needs {
			if !other.gone && !need.over && name.Namespace == o.Namespace && w.watchShowed(other, other.edited.version) {
				return true
			}
		}
		return false
	})
}

// mayWaitFor finds a cycle generously: through any need, and either way along the references among the objects that were live.
func (c *checker) mayWaitFor(user, o *life, began moment) bool {
	wasLive := func(l *life) bool { return l.deleted.version == 0 || l.deleted.version > began.version }
	reached := map[*life]bool{user: true}
	for next := []*life{user}; len(next) > 0; next = next[1:] {
		from, over := next[0], c.above(next[0])
		for _, to := range c.lives {
			needed := slices.ContainsFunc(over, func(a *life) bool { return to.needsItOrAnOwnersName(a) })
			owns := from.ties[to.UID] != nil && wasLive(to)
			blocks := to.ties[from.UID] != nil && (waits(from.Object) || !from.waitedUntil.IsZero())
			if !reached[to] && (needed || owns || blocks) {
				reached[to], next = true, append(next, to)
			}
		}
	}
	return reached[o]
}

// needsItOrAnOwnersName counts an owner by its name, whether that exists or not.
func (user *life) needsItOrAnOwnersName(o *life) bool {
	for need := range user.needs {
		names := func(ref graph.Reference) bool { return ref.Kind == need.Kind && ref.Name == need.Name }
		if need == o.Named() || slices.ContainsFunc(o.Owners, names) {
			return true
		}
	}
	return false
}

func (c *checker) everNeeded(o *life) bool {
	return slices.ContainsFunc(c.above(o), func(a *life) bool {
		return slices.ContainsFunc(c.lives, func(user *life) bool { _, needs := user.needs[a.Named()]; return needs })
	})
}

// usersAwaitEmptying reports a user that is due to go with a namespace which nobody can empty. What it needs stays with it.
func (c *checker) usersAwaitEmptying() bool {
	return slices.ContainsFunc(c.lives, func(ns *life) bool {
		return ns.Kind == namespaceKind && !ns.gone && terminating(ns.Object) && !c.canBeEmptied(ns.Name) &&
			c.anyIn(ns.Name, c.isOrOwnsAUser)
	})
}

// isOrOwnsAUser reports an object that a needed Pod may be waiting for.
func (c *checker) isOrOwnsAUser(o *life) bool {
	return len(o.needs) > 0 || slices.ContainsFunc(c.lives, func(user *life) bool {
		return user.Namespace == "" && len(user.needs) > 0 && slices.Contains(c.above(user), o)
	})
}
