package workqueue

import "slices"

// lanes decides whose turn it is.
type lanes[K, L comparable] struct {
	byName map[L]*lane[K]
	turns  []*lane[K] // those with waiting keys
	widest int
	idle   int // workers that no lane is using
}

type lane[K comparable] struct {
	groups  map[int][]K
	turns   []int
	running int
	width   float64
}

// hasRoom keeps a lane to three quarters of the workers that the others leave.
func (ls *lanes[K, L]) hasRoom(l *lane[K]) bool { return l.running < min(int(l.width), 3*ls.idle) }

func (ls *lanes[K, L]) push(key K, name L, group int) {
	l := ls.byName[name]
	if l == nil {
		l = &lane[K]{groups: map[int][]K{}, width: float64(ls.widest)}
		ls.byName[name] = l
	}
	if len(l.turns) == 0 {
		ls.turns = append(ls.turns, l)
	}
	if len(l.groups[group]) == 0 {
		l.turns = append(l.turns, group)
	}
	l.groups[group] = append(l.groups[group], key)
}

func (ls *lanes[K, L]) ready() bool { return slices.ContainsFunc(ls.turns, ls.hasRoom) }

// pop takes the next key. The lanes must be ready.
func (ls *lanes[K, L]) pop() (K, *lane[K]) {
	i := slices.IndexFunc(ls.turns, ls.hasRoom)
	l := ls.turns[i]
	ls.turns = slices.Delete(ls.turns, i, i+1)

	group := l.turns[0]
	keys := l.groups[group]
	l.turns = l.turns[1:]
	if len(keys) > 1 {
		l.groups[group], l.turns = keys[1:], append(l.turns, group)
	} else {
		delete(l.groups, group)
	}
	if len(l.turns) > 0 {
		ls.turns = append(ls.turns, l)
	}
	l.running++
	ls.idle--
	return keys[0], l
}

// done narrows the lane quickly under overload, and widens it slowly otherwise.
func (ls *lanes[K, L]) done(l *lane[K], overloaded bool) {
	l.running--
	ls.idle++
	if overloaded {
		l.width = max(l.width*3/4, 1)
	} else {
		l.width = min(l.width+0.25, float64(ls.widest))
	}
}
