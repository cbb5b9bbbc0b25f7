package simulation

import (
	"fmt"
	"time"
)

// unacknowledged names a suspension that no collector has confirmed.
func (c *checker) unacknowledged() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.records {
		if !r.terms.Breaker && c.inForce(r) && c.setup.covers(r.Identity) && len(r.acknowledgedBy) == 0 {
			return fmt.Sprintf("P8: %s is not acknowledged", r.Identity)
		}
	}
	return ""
}

// lateWindDown names a Pod that has more grace than the stop that waits for it gives.
func (c *checker) lateWindDown() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.lives {
		if o.gone || o.Kind != podKind || len(o.Owners) != 1 || protected(o.Object) || !c.setup.covers(o.Identity) {
			continue
		}
		root := c.named(o.Object, o.Owners[0])
		if root == nil || root == o || root.gone || !waits(root.Object) || !c.setup.covers(root.Identity) ||
			root.Marks == nil || root.Marks.Deletion == nil {
			continue
		}
		if c.everNeeded(o) { // its grace period begins when its users are gone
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
	if c.usersAwaitEmptying() {
		return ""
	}
	for _, o := range c.lives {
		if o.gone || o.Name == widget.String() || !c.setup.covers(o.Identity) {
			continue
		}
		if terminating(o.Object) && (o.Kind != namespaceKind || c.canBeEmptied(o.Name)) {
			return fmt.Sprintf("P4: %s is still terminating", o.Identity)
		}
		for _, ref := range o.Owners {
			owner := c.named(o.Object, ref)
			if (owner == nil || owner.gone) && c.resolves(o.Object, ref) && c.served(ref.Kind) && !c.mayOutlive(o.Object, ref) {
				return fmt.Sprintf("P4: %s still refers to %s %s, which is gone", o.Identity, ref.Kind, ref.Name)
			}
		}
	}
	return ""
}

// canBeEmptied is false if a kind cannot be read there, or an object of an ignored kind is left.
func (c *checker) canBeEmptied(namespace string) bool {
	for _, k := range kinds {
		if kind := k.GroupKind(); k.Namespaced && k.String() == c.setup.Forbidden && !c.setup.ignores(kind) && c.served(kind) {
			return false
		}
	}
	return c.setup.emptiesNamespaces() && !c.anyIn(namespace, func(o *life) bool { return c.setup.ignores(o.Kind) })
}
