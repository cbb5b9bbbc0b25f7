package simulation

import (
	"math/rand/v2"
	"slices"
	"time"
)

type weight[T any] struct {
	value T
	times int
}

var (
	// Every history has these.
	commonVerbs = []weight[verb]{{create, 30}, {remove, 22}, {adopt, 7}, {mend, 4}}
	// Each history has only some of these groups, so that their members meet more often.
	verbGroups = [][]weight[verb]{
		{{disown, 3}, {churn, 3}},
		{{stop, 5}, {release, 3}},
		{{protect, 5}, {release, 2}, {deleteNamespace, 2}},
		{{deleteNamespace, 2}},
		{{suspend, 6}, {resume, 3}},
		{{restore, 6}, {releaseBreaker, 3}},
		{{createBrood, 2}},
		{{need, 8}, {createOrdered, 5}, {release, 2}},
		{{define, 5}, {undefine, 2}},
		{{lag, 12}},
		{{lag, 4}, {expire, 5}},
		{{breakKind, 6}},
		{{forbid, 6}},
		{{flaky, 3}},
		{{slow, 3}},
		{{crash, 5}},
		{{pause, 3}},
	}
	// A plot is an order of events that chance alone seldom gives. Its details are drawn, and any step may be left out.
	plots = [][]verb{
		{create, lag, create, create, suspend, deleteNamespace},
		{create, create, lag, create, protect, breakKind, deleteNamespace},
		{createBrood, slow, remove, suspend, forbid, resume},
		{create, lag, create, adopt, remove, remove},
		{createBrood, remove, pause, crash, suspend},
		{createOrdered, lag, need, remove, crash, release},
		{createOrdered, lag, need, deleteNamespace, release},
	}
	breakerPlots = [][]verb{
		{createBrood, remove, restore, lag, releaseBreaker, restore},
		{createBrood, lag, remove, expire, restore, crash},
		{create, create, restore, restore, releaseBreaker, restore},
	}
	intervals = []weight[time.Duration]{
		{0, 18}, {3 * time.Millisecond, 6}, {15 * time.Millisecond, 6}, {60 * time.Millisecond, 6},
		{300 * time.Millisecond, 10}, {time.Second, 4}, {3 * time.Second, 7}, {12 * time.Second, 2},
		{40 * time.Second, 1}, {70 * time.Second, 1},
	}
	flaws       = []weight[flaw]{{sound, 27}, {wrongUID, 2}, {wrongName, 1}, {wrongKind, 1}}
	ownerCounts = []weight[int]{{1, 12}, {0, 3}, {2, 4}, {3, 1}}
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func oneOf[T any](d dice, values ...T) T { return values[d.IntN(len(values))] }

func weighted[T any](d dice, weights []weight[T]) T {
	total := 0
	for _, w := range weights {
		total += w.times
	}
	i := 0
	for left := d.IntN(total); left >= weights[i].times; i++ {
		left -= weights[i].times
	}
	return weights[i].value
}

// recent favours small numbers, which pick the newest objects.
func (d dice) recent(below int) int { return d.IntN(1 + d.IntN(below)) }

func drawHistory(seed uint64) history {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	h := history{Seed: seed, Setup: d.setup()}
	verbs := slices.Clone(commonVerbs)
	for _, group := range verbGroups {
		if d.oneIn(3) {
			verbs = append(verbs, group...)
		}
	}
	if h.Setup.CrossNamespace || d.oneIn(20) {
		verbs = append(verbs, weight[verb]{createAcross, 20}, weight[verb]{adoptAcross, 5})
	}
	if d.oneIn(30) { // it is costly
		verbs = append(verbs, weight[verb]{createShared, 3})
	}
	if d.oneIn(2) {
		h.Ops = append(h.Ops, op{Verb: define})
	}
	for range 2 + d.IntN(6) {
		planted := d.op(create)
		planted.Then = 0
		h.Ops = append(h.Ops, planted)
	}
	for range 3 + d.IntN(25) {
		switch {
		case d.oneIn(60):
			h.Ops = append(h.Ops, d.hiddenTail()...)
		case !d.oneIn(20):
			h.Ops = append(h.Ops, d.op(weighted(d, verbs)))
		case h.Setup.MaxDangling > 0 || h.Setup.RestoreHold > 0:
			h.Ops = append(h.Ops, d.plot(oneOf(d, breakerPlots...))...)
		default:
			h.Ops = append(h.Ops, d.plot(oneOf(d, plots...))...)
		}
	}
	return h
}

// plot keeps mostly to one kind, and to the newest objects.
func (d dice) plot(verbs []verb) (ops []op) {
	kind := d.IntN(len(kinds))
	for _, v := range verbs {
		o := d.op(v)
		if o.Kind != leases && !d.oneIn(3) {
			o.Kind = kind
		}
		if v != create && v != createAcross { // whose number is its name
			o.Object = d.recent(3)
		}
		if !d.oneIn(6) {
			ops = append(ops, o)
		}
	}
	return ops
}

// hiddenTail deletes the top of a chain whose end a lagging watch hides, which only the barrier can find.
func (d dice) hiddenTail() (ops []op) {
	shown, hidden := d.IntN(len(kinds)), d.IntN(len(kinds))
	link := func(kind int) op {
		o := d.op(create)
		o.Kind, o.Object, o.Owners = kind, 20+len(ops), []owner{{Blocking: true}}
		return o
	}
	for range 1 + d.IntN(3) {
		ops = append(ops, link(shown))
	}
	ops[0].Owners = nil
	ops = append(ops, op{Verb: lag, Kind: hidden})
	for range 1 + d.IntN(2) {
		ops = append(ops, link(hidden))
	}
	deletion := d.op(remove)
	deletion.Object = len(ops) - 2
	return append(ops, deletion)
}

func (d dice) setup() setup {
	s := setup{
		TwoCollectors: d.oneIn(5), Election: d.oneIn(5), SmallPages: d.oneIn(3), KeepNamespaces: d.oneIn(8),
		IgnoreForbidden: d.oneIn(3), Workers: oneOf(d, 1, 2, 4, 4, 16),
	}
	s.TwoCollectors = s.TwoCollectors || s.Election && !d.oneIn(4)
	if d.oneIn(5) {
		s.Namespaces, s.Tenant = namespaces[:1+d.IntN(2)], d.oneIn(2)
	}
	if d.oneIn(5) {
		s.Ignored = []string{oneOf(d, faultyKinds[:leases+1]...).String()}
	}
	if s.IgnoreForbidden && d.oneIn(3) {
		s.Forbidden = oneOf(d, kinds...).String()
	}
	if d.oneIn(4) {
		s.MaxQPS = oneOf(d, 5.0, 20, 100)
	}
	if d.oneIn(4) && s.readsRecords() { // without its record, nothing could release the breaker
		s.MaxDangling = oneOf(d, 1, 1, 2, 5)
	}
	if d.oneIn(6) {
		s.RestoreHold = oneOf(d, 90*time.Second, 3*time.Minute)
	}
	s.CrossNamespace, s.Allows, s.ConfigDependsOn = len(s.Namespaces) == 0 && d.oneIn(4), d.oneIn(2), d.oneIn(4)
	return s
}

func (d dice) op(v verb) op {
	o := op{Verb: v, Object: d.recent(13), Kind: d.IntN(len(kinds)), Variant: d.IntN(420), Then: weighted(d, intervals)}
	switch v {
	case create, adopt, createAcross, adoptAcross, need:
		for range weighted(d, ownerCounts) {
			o.Owners = append(o.Owners, owner{d.recent(7), !d.oneIn(4), weighted(d, flaws)})
		}
	case createOrdered:
		o.Count = oneOf(d, 2, 2, 3, 5)
	case createBrood:
		o.Count = oneOf(d, 2, 3, 6, 10)
	case createShared:
		o.Count = oneOf(d, 8, 16, 16, 70)
	case pause:
		o.Count = oneOf(d, 2, 10, 14, 20, 45)
	case lag, expire, breakKind, forbid:
		if o.Kind = d.IntN(len(faultyKinds)); d.oneIn(4) {
			o.Kind = leases
		}
	default:
	}
	return o
}
