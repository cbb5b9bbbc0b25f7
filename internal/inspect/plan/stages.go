package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Stage is DELETEs that go out together, once all that the stages before it took is gone.
type Stage struct {
	Objects []Staged `json:"objects"`
}

// Staged is an object that has its own place in an order. What it owns or contains goes with it.
type Staged struct {
	inventory.ID
	Reason string `json:"reason"`
	// Awaited means that it is on its way out already, and gets no DELETE.
	Awaited bool `json:"awaited,omitempty"`
}

// InStages previews a background deletion that is split into stages, so that nothing goes while an object that
// is also going needs it. It takes the same objects as [Planner.Make], and lacks the hangs that the order avoids.
func (pl *Planner) InStages(ctx context.Context, targets []graph.Node) (*Plan, error) {
	p, s, err := pl.simulate(ctx, targets, Background)
	if err != nil {
		return nil, err
	}
	f := newForecast(pl, s, p)
	f.addEffects(ctx)
	o := newOrdering(f)
	o.addPrecedence(ctx)
	o.schedule.solve()
	o.addStages()
	o.renumber()
	o.dropAvoidedHangs()
	return p, ctx.Err()
}

// ordering splits a forecast deletion into stages.
type ordering struct {
	*forecast
	schedule schedule

	named   map[graph.Node]bool       // the targets
	parent  map[graph.Node]graph.Node // the one object whose cascade takes it, if that is no container
	topDown []graph.Node              // what goes, parents first
	staged  map[graph.Node]string     // with the reason, unless that is its precedence
	inOrder []graph.Node              // the same, as they were found
	climbed map[climb]graph.Node
}

func newOrdering(f *forecast) *ordering {
	o := &ordering{
		forecast: f, named: map[graph.Node]bool{}, parent: map[graph.Node]graph.Node{}, staged: map[graph.Node]string{},
		climbed: map[climb]graph.Node{},
	}
	for _, id := range f.p.Targets {
		n, _ := f.inv.NodeOf(id)
		o.named[n] = true
	}
	for _, id := range f.topsOf(slices.Clone(f.p.Targets)) {
		n, _ := f.inv.NodeOf(id)
		o.stage(n, "it is a target")
	}
	children := map[graph.Node][]graph.Node{}
	for _, n := range f.deleted {
		if takers := o.ownersThatGo(n); len(takers) == 1 && !o.isStaged(n) {
			children[takers[0]] = append(children[takers[0]], n)
		} else {
			o.topDown = append(o.topDown, n)
		}
	}
	for i := 0; i < len(o.topDown); i++ { // this never enters a cycle of owners, so that every climb ends
		for _, child := range children[o.topDown[i]] {
			o.parent[child], o.topDown = o.topDown[i], append(o.topDown, child)
		}
	}
	return o
}

// ownersThatGo counts an object of Flux or Argo CD that prunes this one.
func (o *ordering) ownersThatGo(n graph.Node) (owners []graph.Node) {
	for e := range n.Owners() {
		if owner, exists := e.Owner(); exists && o.gone[owner.UID()] {
			owners = append(owners, owner)
		}
	}
	if app := o.s.storyOf(n.UID()).deployedBy; app != nil && o.gone[app.UID()] {
		owners = append(owners, app.Node)
	}
	return owners
}

func (o *ordering) isStaged(n graph.Node) bool {
	_, is := o.staged[n]
	return is
}

func (o *ordering) stage(n graph.Node, reason string) {
	if !o.isStaged(n) {
		o.staged[n], o.inOrder = reason, append(o.inOrder, n)
	}
}

func (o *ordering) addStages() {
	byNumber := make([][]Staged, o.schedule.stages)
	for _, n := range o.inOrder {
		place := o.schedule.placeOf(n)
		byNumber[place.stage] = append(byNumber[place.stage], Staged{
			ID: inventory.IDOf(n), Reason: cmp.Or(place.reason, o.staged[n]),
			Awaited: !o.gone[n.UID()] || !o.named[n] && n.Phase() != graph.Live,
		})
	}
	for _, objects := range byNumber {
		if len(objects) > 0 {
			slices.SortFunc(objects, func(a, b Staged) int { return a.Compare(b.ID) })
			o.p.Stages = append(o.p.Stages, Stage{objects})
		}
	}
}

// homes gives for each object that goes the one whose DELETE takes it.
func (o *ordering) homes() map[graph.Node]graph.Node {
	home := make(map[graph.Node]graph.Node, len(o.topDown))
	for _, n := range o.topDown {
		parent, owned := o.parent[n]
		container := slices.IndexFunc(o.inv.Containers(n), func(c graph.Node) bool { return o.gone[c.UID()] })
		switch {
		case o.isStaged(n), !owned && container < 0:
			home[n] = n
		case owned:
			home[n] = home[parent]
		default:
			home[n] = o.inv.Containers(n)[container]
		}
	}
	return home
}

// renumber puts the steps of each stage after those of the stage before.
func (o *ordering) renumber() {
	home, last := o.homes(), o.s.lastStep+1
	for i, n := range o.deleted {
		stage := o.schedule.stages
		if with, known := home[n]; known && o.isStaged(with) {
			stage = o.schedule.placeOf(with).stage
		}
		o.p.Deleted[i].Step += stage * last
	}
	slices.SortStableFunc(o.p.Deleted, func(a, b Item) int { return a.Step - b.Step })
	closeUpSteps(o.p.Deleted)
}

// dropAvoidedHangs keeps those whose remedy is not part of the deletion, or cannot go first.
func (o *ordering) dropAvoidedHangs() {
	home := o.homes()
	goesFirst := func(id inventory.ID) bool {
		n, read := o.inv.NodeOf(id)
		with := cmp.Or(home[n], n)
		return read && o.isStaged(with) && !o.schedule.placeOf(with).inCycle
	}
	o.p.Hangs = slices.DeleteFunc(o.p.Hangs, func(hang Effect) bool {
		remedies := o.remedies[hang]
		return len(remedies) > 0 && !slices.ContainsFunc(remedies, func(id inventory.ID) bool { return !goesFirst(id) })
	})
	o.p.DeleteFirst = slices.DeleteFunc(o.p.DeleteFirst, goesFirst)
}

// climb is a search for the highest owner of an object that does not take another.
type climb struct {
	from  graph.Node
	other inventory.ID
}

// highestSparing stops at a parent that is staged. It remembers the way, since a chain of owners can be long.
func (o *ordering) highestSparing(n graph.Node, other inventory.ID) graph.Node {
	var way []graph.Node
	for {
		if top, known := o.climbed[climb{n, other}]; known {
			n = top
			break
		}
		parent, owned := o.parent[n]
		if !owned || o.isStaged(n) || o.takes(parent, other) {
			break
		}
		way, n = append(way, n), parent
	}
	for _, below := range way {
		o.climbed[climb{below, other}] = n
	}
	return n
}
