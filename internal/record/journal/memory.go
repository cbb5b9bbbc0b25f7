package journal

import (
	"hash/maphash"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

const (
	// A generation ends at this weight, in bytes roughly, or at this age.
	generationWeight = 8 << 20
	generationAge    = time.Hour
	traceWeight      = 56
)

// A trace is what is remembered of one object. Most are those of leaves, so it
// is small: a dependent's own reference supplies the name.
type trace struct {
	cause   *Cause          // what reached it; nil for none
	passed  *Cause          // what it passed on last, which its dependents share
	began   deleted.Version // when its deletion did, once it is gone
	unmade  uint32          // stands for the last step, if that failed or was only observed
	deleted bool            // by the collector
	doubted bool            // a DELETE of the collector's failed, and may have landed
	gone    bool

	clusterScoped bool
}

// memory holds the traces that were used in this generation or the last.
type memory struct {
	order
	seed         maphash.Seed
	young, old   map[uint64]trace
	weight, full int
	youngSince   time.Time
	since        time.Time // what happened before this may have been forgotten
}

func newMemory(now time.Time) *memory {
	return &memory{
		order: newOrder(), seed: maphash.MakeSeed(), young: map[uint64]trace{}, full: generationWeight, youngSince: now, since: now,
	}
}

func (m *memory) key(uid types.UID) uint64 { return maphash.String(m.seed, string(uid)) }

func (m *memory) get(uid types.UID) trace {
	key := m.key(uid)
	t, young := m.young[key]
	if old, kept := m.old[key]; kept && !young {
		t = old
		m.put(uid, t)
		m.weight += t.cause.weight() + t.passed.weight()
	}
	return t
}

func (m *memory) put(uid types.UID, t trace) {
	before := len(m.young)
	m.young[m.key(uid)] = t
	m.weight += (len(m.young) - before) * traceWeight
}

// share gives one copy of a cause to all the dependents of its first owner.
func (m *memory) share(c Cause) *Cause {
	if len(c.Owners) == 0 {
		if c.Request == (Request{}) {
			return nil
		}
		m.weight += c.weight()
		return ptr.To(c)
	}
	owner := m.get(c.Owners[0].UID)
	if owner.passed == nil || !owner.passed.equal(c) {
		owner.passed = ptr.To(c)
		m.weight += c.weight()
		m.put(c.Owners[0].UID, owner)
	}
	return owner.passed
}

// age starts a new generation if one is due.
func (m *memory) age(now time.Time) {
	if m.weight >= m.full || now.Sub(m.youngSince) >= generationAge {
		m.old, m.young, m.weight = m.young, map[uint64]trace{}, 0
		m.since, m.youngSince = m.youngSince, now
		m.forgetEndedNamespaces()
	}
}

// weight accepts nil.
func (c *Cause) weight() int {
	if c == nil {
		return 0
	}
	const fixed, eachOwner = 80, 80
	weight := fixed + len(c.Request.Reason) + len(c.Request.Requester)
	for _, o := range c.Owners {
		weight += eachOwner + len(o.Name) + len(o.UID)
	}
	return weight
}
