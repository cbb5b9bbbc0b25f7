package journal

import (
	"cmp"
	"slices"
)

// mostOwners bounds an entry, whatever the depth of its tree.
const mostOwners = 8

// Cause is the deletion that reached an object. Its slice is shared, and never changed.
type Cause struct {
	// Owners are the deleted owners through which it came, nearest first. The last is the root.
	Owners []Object `json:"owners,omitempty"`
	// Omitted counts the owners that were left out just before the last.
	Omitted int `json:"ownersOmitted,omitempty"`
	// Partial means that the deletion of the last owner is not known, so the root may lie beyond it.
	Partial bool    `json:"partial,omitempty"`
	Request Request `json:"request,omitzero"`
}

// through gives the cause for the dependents of an owner that c reached.
func (c Cause) through(owner Object) Cause { return Cause{Owners: []Object{owner}}.joined(c) }

// joined continues the chain with the cause of its last owner.
func (c Cause) joined(above Cause) Cause {
	owners := slices.Concat(c.Owners, above.Owners)
	if c.Omitted > 0 && len(above.Owners) > 0 { // there is room for only one break in the chain
		owners = slices.Concat(c.Owners[:len(c.Owners)-1], owners[len(owners)-1:])
	} else if len(owners) > mostOwners {
		owners = slices.Concat(owners[:mostOwners-1], owners[len(owners)-1:])
	}
	return Cause{
		Owners: owners, Omitted: c.depth() + above.depth() - len(owners),
		Partial: above.Partial, Request: cmp.Or(above.Request, c.Request),
	}
}

func (c Cause) depth() int { return len(c.Owners) + c.Omitted }

// Root is the last of the owners.
func (c Cause) Root() (Object, bool) {
	if len(c.Owners) == 0 {
		return Object{}, false
	}
	return c.Owners[len(c.Owners)-1], true
}

func (c Cause) equal(other Cause) bool {
	return slices.Equal(c.Owners, other.Owners) && c.Omitted == other.Omitted &&
		c.Partial == other.Partial && c.Request == other.Request
}
