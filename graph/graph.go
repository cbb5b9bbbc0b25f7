// Package graph holds who owns whom among Kubernetes objects, and every other
// fact that the rules of collection need. It does no I/O and starts no goroutine.
//
// An owner reference names its referent by kind, name and UID, in the dependent's
// namespace, and no such object need exist. Dependents that name the same thing share
// one record, which is bound to the owner's node when all of it matches. So a bad
// reference never changes what is known of the owner or of its other dependents.
package graph

import (
	"math/big"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Graph is an owner graph. Make one with New. It is not safe for concurrent
// use, not even by readers, since walks leave marks in it.
type Graph struct {
	nodes     slab[nodeID, node]
	referents slab[referentID, referent]
	edges     slab[edgeID, edge]

	uids           uidIndex
	otherReferents map[referentKey]referentID // the referents on a UID beyond its first
	extras         map[nodeID]*extra
	kindNames      interner[schema.GroupKind]
	namespaces     interner[string]
	kinds          map[schema.GroupKind]Kind
	chunksOfKind   []*big.Int                            // by symbol, a bit for each chunk of nodes that may hold the kind
	lowerCased     map[schema.GroupKind]schema.GroupKind // each kind, by its spelling in lower case

	departed  recent[Identity]
	witnessed recent[types.UID] // with the last version of each
	orphaned  recent[types.UID]
	ended     recent[Identity] // those whose last state was seen too; only for annotated owners

	features       Features
	needs          needIndex
	annotated      map[nodeID]bool // the objects with Marks.Owners
	namespaceNodes map[string]nodeID

	suspensions []suspension
	windDowns   int
	protected   int

	size        int
	changed     []nodeID
	start, now  time.Time
	lastRequest uint64
	lastCascade uint16
	lastWalk    uint32
	spareWalk   *walk
	onCycle     map[nodeID]bool // nil unless it is up to date
}

// A node is one UID: an object, or only the place where referents on it gather.
type node struct {
	uid           uuid
	version       uint64
	name          string
	kind          symbol
	namespace     symbol
	firstOwner    edgeID
	firstReferent referentID
	blockers      int32
	untried       int32
	walk          uint32
	phase         Phase
	present       bool
	changed       bool
	hasExtra      bool
}

// extra is what only some nodes have.
type extra struct {
	version    string // when it is not a number
	finalizers []string
	deadline   time.Time
	grace      int64
	marks      *Marks
	request    uint64 // numbers the present Waiting or Orphaning phase, or a live object's present owners
	passed     bool
	inCycle    bool
}

// New returns an empty graph that knows no kinds.
func New() *Graph {
	g := &Graph{kinds: map[schema.GroupKind]Kind{}, lowerCased: map[schema.GroupKind]schema.GroupKind{}}
	g.Reset()
	return g
}

// Reset drops every object and every proof. The kinds, the features and the clock stay.
func (g *Graph) Reset() {
	*g = Graph{
		kinds: g.kinds, lowerCased: g.lowerCased, start: g.start, now: g.now, lastRequest: g.lastRequest,
		nodes: g.nodes.emptied(), referents: g.referents.emptied(), edges: g.edges.emptied(),
		kindNames: g.kindNames.emptied(), namespaces: g.namespaces.emptied(),
		features: g.features, needs: newNeedIndex(), annotated: map[nodeID]bool{}, namespaceNodes: map[string]nodeID{},
		ended:          recent[Identity]{limit: 4096},
		otherReferents: map[referentKey]referentID{},
		extras:         map[nodeID]*extra{},
		departed:       recent[Identity]{limit: 4096},
		witnessed:      recent[types.UID]{limit: 4096},
		orphaned:       recent[types.UID]{limit: 65536},
	}
	g.uids.init(&g.nodes)
}

// Len is the number of objects.
func (g *Graph) Len() int { return g.size }

// Put adds an object or replaces what is known of its UID. It does not compare
// versions: the caller decides which of two views is the newer.
func (g *Graph) Put(o Object) {
	id := g.slot(o.UID)
	n := g.nodes.at(id)
	if !n.present || g.kindNames.value(n.kind) != o.Kind || n.name != o.Name || g.namespaces.value(n.namespace) != o.Namespace {
		g.name(id, o.Identity)
	}
	g.setVersion(id, o.Version)
	before, marks := Node{g, id}.Marks(), g.Honoured(o.Marks)
	if !slices.Equal(before.Needs.value().Names, marks.value().Needs.value().Names) {
		clear(g.needs.together)
	}
	g.setMarks(id, marks)
	g.setDeletion(id, o)
	g.setOwners(id, o.Owners)
	if o.Kind == namespaceKind {
		g.indexNamespace(id, before.Allows)
	}
}

// name makes the node the given object, and binds the referents that fit it.
func (g *Graph) name(id nodeID, identity Identity) {
	n := g.nodes.at(id)
	if n.present {
		g.setMarks(id, nil) // their indexes go by the name
		g.unname(id)
	}
	g.size++
	n.present, n.name = true, identity.Name
	n.kind, n.namespace = g.kindNames.hold(identity.Kind), g.namespaces.hold(identity.Namespace)
	g.indexKind(id, n.kind)
	for r := range g.referentsOn(id) {
		if g.fits(r, n) {
			g.bind(r)
		}
	}
	g.touch(id)
}

func (g *Graph) unname(id nodeID) {
	n := g.nodes.at(id)
	for r := range g.referentsOn(id) {
		if r.bound {
			g.unbind(r)
		}
	}
	if len(g.namespaceNodes) > 0 {
		g.unindexNamespace(id)
	}
	g.kindNames.release(n.kind)
	g.namespaces.release(n.namespace)
	n.present, n.name = false, ""
	g.size--
}

func (g *Graph) setVersion(id nodeID, version string) {
	n := g.nodes.at(id)
	number, err := strconv.ParseUint(version, 10, 64)
	if err == nil && version[0] != '0' {
		n.version, version = number, ""
	} else {
		n.version = 0
	}
	if version != "" || n.hasExtra {
		g.extra(id).version = version
	}
}

func (g *Graph) setDeletion(id nodeID, o Object) {
	n := g.nodes.at(id)
	if !n.hasExtra && len(o.Finalizers) == 0 && o.Deadline.IsZero() {
		return
	}
	x := g.extra(id)
	if !x.deadline.Equal(o.Deadline) || x.grace != o.Grace || !slices.Equal(x.finalizers, o.Finalizers) {
		x.deadline, x.grace, x.finalizers = o.Deadline, o.Grace, slices.Clone(o.Finalizers)
		g.touchWithOwners(id)
	}
	if phase := o.Phase(); phase != n.phase {
		g.enter(id, phase)
	}
}

func (g *Graph) enter(id nodeID, phase Phase) {
	n, x := g.nodes.at(id), g.extra(id)
	switch {
	case phase == Waiting: // the latest policy wins
		g.orphaned.remove(g.uids.uid(id))
	case n.phase == Orphaning:
		g.orphaned.add(g.uids.uid(id), g.now)
	}
	n.phase, x.passed, x.inCycle, x.request = phase, false, false, 0
	if phase.Cascading() {
		g.lastRequest++
		x.request = g.lastRequest
	}
	for e := range g.ownerEdges(id) {
		g.setTried(e, g.needsNoTry(id))
	}
	cascade := g.cascadeThrough(id)
	for r := range g.referentsOn(id) {
		if !r.bound {
			continue
		}
		r.cascade = cascade
		for e := range g.edgesOf(r) {
			g.setTried(e, g.needsNoTry(e.dependent))
			g.touch(e.dependent)
		}
	}
	g.touch(id)
	if phase == Waiting && g.windDowns > 0 {
		g.touchWaitingBelow(id)
	}
}

// needsNoTry reports whether an object is one that no cascade would delete.
func (g *Graph) needsNoTry(id nodeID) bool {
	n := Node{g, id}
	return n.Phase() != Live || n.Marks().Protected
}

// Forget drops an object without proof that it is gone. References to it become unknown.
func (g *Graph) Forget(uid types.UID) {
	if n, ok := g.Node(uid); ok {
		g.remove(n.id)
	}
}

func (g *Graph) remove(id nodeID) {
	n := g.nodes.at(id)
	if n.phase == Orphaning {
		g.orphaned.add(g.uids.uid(id), g.now)
	}
	if n.phase != Live {
		g.witness(id)
	}
	if n.firstReferent != 0 {
		orphaned, cascade := g.orphaned.has(g.uids.uid(id)), g.cascadeThrough(id)
		for r := range g.referentsOn(id) {
			if r.bound {
				r.orphaned, r.cascade = orphaned, cascade
			}
		}
	}
	g.setMarks(id, nil)
	g.setOwners(id, nil)
	g.unname(id)
	if n.hasExtra {
		delete(g.extras, id)
	}
	if len(g.needs.held)+len(g.needs.together) > 0 {
		g.needs.forget(id)
	}
	n.phase, n.hasExtra = Live, false
	g.freeIfUnused(id)
}

// slot finds or makes the node of a UID.
func (g *Graph) slot(uid types.UID) nodeID {
	id := g.uids.find(uid)
	if id == 0 {
		id = g.nodes.add()
		g.uids.add(uid, id)
	}
	return id
}

func (g *Graph) freeIfUnused(id nodeID) {
	if n := g.nodes.at(id); !n.present && n.firstReferent == 0 {
		listed := n.changed
		g.uids.remove(id)
		g.nodes.remove(id)
		n.changed = listed // so that the slot's next object is not listed twice
	}
}

func (g *Graph) extra(id nodeID) *extra {
	if n := g.nodes.at(id); !n.hasExtra {
		n.hasExtra = true
		g.extras[id] = &extra{}
	}
	return g.extras[id]
}
