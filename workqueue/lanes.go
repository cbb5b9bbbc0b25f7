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
	working int // those of them that have a worker
	width   float64

	// A lane hangs from when some work outlasts Options.Patience, with no success since it began, until the next success.
	hangs     bool
	probing   bool // work that began while it hung has not yet ended or outlasted that time
	successes int
}

// A job is one key being worked on.
type job[K comparable] struct {
	lane      *lane[K]
	successes int  // the lane's, when it began
	hasWorker bool // it counts against Options.Workers
	probes    bool
}

// hasRoom keeps a lane to three quarters of the workers that the others leave.
// One that hangs tries a key at a time, and takes none.
func (ls *lanes[K, L]) hasRoom(l *lane[K]) bool {
	if l.hangs {
		return !l.probing && l.running < max(int(l.width), 1)
	}
	return l.running < int(l.width) && l.working < 3*ls.idle
}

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
func (ls *lanes[K, L]) pop() (K, *job[K]) {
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
	j := &job[K]{lane: l, successes: l.successes, hasWorker: !l.hangs, probes: l.hangs}
	l.running++
	if j.hasWorker {
		l.working++
		ls.idle--
	} else {
		l.probing = true
	}
	return keys[0], j
}

// release gives up a job's place, though its work may go on.
func (ls *lanes[K, L]) release(j *job[K]) {
	if j.hasWorker {
		j.lane.working--
		ls.idle++
	}
	if j.probes {
		j.lane.probing = false
	}
	j.hasWorker, j.probes = false, false
}

func (ls *lanes[K, L]) outlasted(j *job[K]) {
	if j.hasWorker && j.successes == j.lane.successes {
		j.lane.hangs = true
	}
	ls.release(j)
}

// done narrows the lane quickly under overload, and widens it slowly otherwise.
func (ls *lanes[K, L]) done(j *job[K], succeeded, overloaded bool) {
	ls.release(j)
	l := j.lane
	l.running--
	if succeeded {
		l.hangs = false
		l.successes++
	}
	if overloaded {
		l.width = max(l.width*3/4, 1)
	} else {
		l.width = min(l.width+0.25, float64(ls.widest))
	}
}
