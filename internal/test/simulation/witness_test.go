package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// A witness is what one collector has been told, and when. Several limits of the promises depend on that.
type witness struct {
	name       string
	leadsUntil func() time.Time // nil without an election

	sightings map[uid][]sighting
	sawEnd    map[uid]time.Time        // when its watch showed that the object is gone
	doubted   []graph.Identity         // shown to be gone, and to be asked about again
	lastRead  map[graph.Identity]spell // the last GET that was answered, by kind, namespace and name
	conflicts map[uid]int
	passes    map[string]passes // by namespace
	readings  []reading
	dangling  []collection
}

type sighting struct {
	version uint64
	at      time.Time
	fed     bool // by a watch or its list, and so to the graph
}

// passes is when two passes of an emptying began: the latest, and the last that is known to have ended, or else the first.
type passes struct{ latest, ended time.Time }

// A reading is one live list of the records, in each namespace that the collector obeys.
type reading struct {
	began, ended time.Time
	failed       bool
}

// A write is one request of a collector that may change something.
type write struct {
	by           *witness
	verb         string
	target       graph.Identity
	version      string // that a DELETE is conditional on
	acknowledges string // an ID
	replyLost    bool   // before it landed

	sent       time.Time
	pass       time.Time         // when the pass began that it rests on, if it empties a namespace
	lineage    map[uid]bool      // the target and all above it, as far as the collector knew
	crosses    map[string]bool   // the namespaces of the annotated owners among them
	ownersRead map[uid]time.Time // when each read was sent that still vouches for it
}

func newWitness(name string) *witness {
	return &witness{
		name: name, sightings: map[uid][]sighting{}, sawEnd: map[uid]time.Time{},
		lastRead: map[graph.Identity]spell{}, conflicts: map[uid]int{}, passes: map[string]passes{},
	}
}

func versionOf(o graph.Object) uint64 {
	version, _ := strconv.ParseUint(o.Version, 10, 64)
	return version
}

func (c *checker) shown(to *witness, fed bool, objects ...graph.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, o := range objects {
		earlier, next := to.sightings[o.UID], sighting{versionOf(o), now, fed}
		if !slices.ContainsFunc(earlier, func(s sighting) bool { return s.version >= next.version && (s.fed || !fed) }) {
			to.sightings[o.UID] = append(earlier, next)
		}
	}
}

func (c *checker) watched(by *witness, event kube.WatchEvent) {
	if event.Type == watch.Bookmark {
		return
	}
	o := event.Object
	if c.shown(by, true, o); event.Type != watch.Deleted {
		return
	}
	c.locked(func() {
		if c.mayBeAggregated(o.Kind) {
			by.doubted = append(by.doubted, o.Identity)
		} else {
			by.sawEnd[o.UID] = time.Now()
		}
	})
}

// mayBeAggregated reports a kind whose DELETED events prove nothing to a collector that could not list the APIServices.
func (c *checker) mayBeAggregated(kind schema.GroupKind) bool {
	return strings.Contains(kind.Group, ".") && (c.setup.Tenant || len(c.flaky)+len(c.pauses) > 0)
}

func (c *checker) read(by *witness, asked graph.Identity, answer graph.Object, began time.Time) {
	if answer.UID != "" {
		c.shown(by, false, answer)
	}
	c.locked(func() {
		if !began.Before(by.lastRead[asked].from) {
			by.lastRead[asked] = spell{began, time.Now()}
		}
		settles := func(id graph.Identity) bool { return id.Named() == asked.Named() && answer.UID != id.UID }
		if i := slices.IndexFunc(by.doubted, settles); i >= 0 { // each holder of a name needs a read of its own
			by.sawEnd[by.doubted[i].UID] = time.Now()
			by.doubted = slices.Delete(by.doubted, i, i+1)
		}
	})
}

func (c *checker) conflict(w *write) { c.locked(func() { w.by.conflicts[w.target.UID]++ }) }

func (c *checker) beganPass(by *witness, namespace string, at time.Time) {
	c.locked(func() { by.passes[namespace] = passes{ended: cmp.Or(by.passes[namespace].latest, at), latest: at} })
}

func (w *witness) endedPass(namespace string) {
	latest := w.passes[namespace].latest
	w.passes[namespace] = passes{latest, latest}
}

// listedRecords takes lists that began together for one reading.
func (c *checker) listedRecords(by *witness, began time.Time, answered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(by.readings); n == 0 || !by.readings[n-1].began.Equal(began) {
		by.readings = append(by.readings, reading{began: began})
	}
	r := &by.readings[len(by.readings)-1]
	r.ended, r.failed = time.Now(), r.failed || !answered
}

// reviewed counts the access review that follows a refused list as a part of its reading.
func (c *checker) reviewed(by *witness) {
	c.locked(func() {
		if n := len(by.readings); n > 0 {
			by.readings[n-1].ended = time.Now()
		}
	})
}

// firstSight is when the collector first got the object at the version or a later one.
func (w *witness) firstSight(o *life, version uint64) (sighting, bool) {
	for _, s := range w.sightings[o.UID] {
		if s.version >= version {
			return s, true
		}
	}
	return sighting{}, false
}

// watchShowed reports whether the writer's graph had been given the object at the version or a later one.
func (w *write) watchShowed(o *life, version uint64) bool {
	return slices.ContainsFunc(w.by.sightings[o.UID], func(s sighting) bool {
		return s.fed && s.version >= version && s.at.Before(w.sent)
	})
}

// vouchingReads are those of an object's owners since it named them, until a second after the last was answered.
func (c *checker) vouchingReads(w *write, o *life) map[uid]time.Time {
	reads, recent := map[uid]time.Time{}, false
	for _, ref := range o.Owners {
		read := w.by.lastRead[graph.Identity{Kind: ref.Kind, Namespace: c.namespaceOf(ref, o.Object), Name: ref.Name}]
		if !read.from.Before(o.ties[ref.UID].made.at) {
			reads[ref.UID], recent = read.from, recent || w.sent.Sub(read.to) <= time.Second
		}
	}
	if !recent {
		return nil
	}
	return reads
}

// takesForWaiting reports an owner that stopped waiting only after the read that vouches for the write.
func (w *write) takesForWaiting(owner *life) bool {
	read, ok := w.ownersRead[owner.UID]
	return ok && !owner.waitedUntil.Before(read)
}

// lineage follows the references that the writer knew of.
func (c *checker) lineage(w *write, o *life) map[uid]bool {
	reached := map[uid]bool{o.UID: true}
	followed := map[*life]bool{o: true}
	w.crosses = map[string]bool{}
	for next := []*life{o}; len(next) > 0; next = next[1:] {
		below := next[0]
		for _, ref := range below.Owners {
			if !w.watchShowed(below, below.ties[ref.UID].made.version) && (below != o || w.version != o.Version) {
				continue
			}
			reached[ref.UID] = true
			if _, annotated := c.crossing(below.Object, ref.UID); annotated {
				w.crosses[c.namespaceOf(ref, below.Object)] = true
			}
			if above := c.named(below.Object, ref); above != nil && !above.gone && !followed[above] {
				followed[above], next = true, append(next, above)
			}
		}
	}
	return reached
}
