package collector

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

// nextPass says when a namespace is worth reading again. A pass lists every kind, and a namespace
// can stay stuck for months. So it waits for the watches, and polls only for what they cannot show.
type nextPass struct {
	awaited map[types.UID]bool // it is due when all of these are gone
	holders map[types.UID]bool // or one of these, since other objects stay for it
	broken  []string           // or one of these resources can be read again
	changed bool               // something else has happened there, which the conditions may have to tell
	last    bool               // nothing is left after the awaited objects
	resting bool               // no pass is queued
	delay   time.Duration
}

func (p *nextPass) expect(pass *namespaces.Pass, objects int, departed map[types.UID]bool) {
	p.last = len(pass.Awaited) == objects
	p.awaited, p.holders, p.broken, p.resting = maps.Clone(pass.Awaited), map[types.UID]bool{}, nil, false
	maps.DeleteFunc(p.awaited, func(uid types.UID, _ bool) bool { return departed[uid] })
	for _, need := range pass.Needed {
		p.holders[need.User.UID] = departed[need.User.UID]
	}
}

// due reports that what the pass waits for happened while it read.
func (p *nextPass) due(pass *namespaces.Pass) bool {
	return len(p.awaited) == 0 && len(pass.Awaited) > 0 || slices.Contains(slices.Collect(maps.Values(p.holders)), true)
}

func (p *nextPass) backOff() time.Duration {
	p.delay = min(max(2*p.delay, time.Second), 30*time.Second)
	return p.delay
}

// watchesTell reports whether the graph will show the end of all that holds the namespace, and if so lets it rest.
func (m *emptier) watchesTell(e *emptying, pass *namespaces.Pass, contents informers.Contents) bool {
	unwatched := func(o graph.Object) bool {
		_, known := m.gc.graph.Node(o.UID)
		return !known && e.next.awaited[o.UID]
	}
	mayFail := func(o graph.Object) bool { return m.gc.failures[o.UID].err == nil } // which the conditions would have to tell
	if len(contents.Ignored) > 0 || slices.ContainsFunc(contents.Objects, unwatched) || slices.ContainsFunc(pass.Delete, mayFail) {
		return false
	}
	for _, kept := range pass.Kept {
		if kept.Hold != propagation.Protected || kept.Cause.Namespace != e.namespace.Name {
			return false
		}
		// A protection that the graph has yet to see may end without its ever seeing a change.
		if cause, known := m.gc.graph.Node(kept.Cause.UID); !known || !cause.Marks().Protected {
			return false
		}
	}
	knownBroken := m.brokenResources(e)
	for _, b := range slices.Concat(contents.Undiscovered, contents.Unlisted) {
		if !slices.Contains(knownBroken, b.Resource) {
			return false
		}
		e.next.broken = append(e.next.broken, b.Resource)
	}
	e.next.resting = true
	return true
}

func (m *emptier) brokenResources(e *emptying) (resources []string) {
	for _, b := range m.gc.informers.Broken(e.namespace.Name) {
		resources = append(resources, b.Resource)
	}
	return resources
}

// wakeResting looks for what no event announces: a kind that is back, and objects that left the graph with their kind.
func (m *emptier) wakeResting() {
	inGraph := func(uid types.UID) bool { _, known := m.gc.graph.Node(uid); return known }
	for _, e := range m.byName {
		p := &e.next
		if !p.resting {
			continue
		}
		mended := false
		if len(p.broken) > 0 {
			stillBroken := m.brokenResources(e)
			mended = slices.ContainsFunc(p.broken, func(resource string) bool { return !slices.Contains(stillBroken, resource) })
		}
		for _, watched := range []map[types.UID]bool{p.awaited, p.holders} {
			for uid := range watched {
				p.changed = p.changed || !inGraph(uid)
			}
		}
		switch {
		case mended:
			p.resting = false
			m.queuePass(e)
		case p.changed:
			p.resting = false
			m.gc.queue.AddAfter(e.namespace.UID, e.namespace.Kind, 0, p.backOff())
		}
	}
}

// onChange takes in an object whose facts have changed.
func (m *emptier) onChange(n graph.Node) {
	if e := m.byName[n.Namespace()]; e != nil {
		e.next.changed = true
	}
}

// onGone moves an emptying on when what it waits for is gone.
func (m *emptier) onGone(n graph.Node) {
	if len(m.byName) == 0 {
		return
	}
	id := n.Identity()
	if id.Kind == kube.Namespaces.GroupKind() {
		delete(m.byName, id.Name)
	}
	if e := m.byName[id.Namespace]; e != nil {
		m.depart(e, id.UID)
	}
	if id.Namespace == "" && len(n.Needs()) > 0 {
		for _, e := range m.byName {
			m.depart(e, id.UID)
		}
	}
}

func (m *emptier) depart(e *emptying, uid types.UID) {
	p := &e.next
	if e.departed != nil {
		e.departed[uid] = true
	}
	p.changed = true
	if _, holds := p.holders[uid]; holds || len(p.awaited) == 1 && p.awaited[uid] {
		p.resting = false
		m.queueNextPass(e)
	}
	delete(p.awaited, uid)
	delete(p.holders, uid)
}

// queueNextPass spares a pass that could only find the namespace empty too early.
func (m *emptier) queueNextPass(e *emptying) {
	if e.next.last {
		m.queueFinalPass(e)
	} else {
		m.queuePass(e)
	}
}

func (m *emptier) queueFinalPass(e *emptying) {
	emptyAt := e.seen.Add(m.gc.options.AdmissionLag)
	if !m.gc.now.Before(emptyAt) {
		m.queuePass(e)
		return
	}
	e.emptyAt = emptyAt
	m.gc.queue.AddAfter(e.namespace.UID, e.namespace.Kind, 0, emptyAt.Sub(m.gc.now))
}
