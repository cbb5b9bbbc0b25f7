package simulation

import (
	"fmt"
	"strings"
	"time"

	"pgregory.net/rapid"
)

// A history is everything that users and faults do. Its numbers pick among
// whatever exists at the time, so any part of a history is a history too.
type history struct {
	Seed       uint64 // for latencies and random errors
	Collectors int
	SmallPages bool // lists come two objects at a time, so every kind is a large one
	Ops        []op
}

type op struct {
	Verb    verb
	Object  int // counted back from the newest
	Kind    int
	Variant int
	Owners  []owner
	Then    time.Duration
}

type owner struct {
	Object   int
	Blocking bool
	Flaw     flaw
}

type flaw string

const (
	sound     flaw = ""
	wrongUID  flaw = "wrong UID"
	wrongName flaw = "wrong name"
	wrongKind flaw = "wrong kind"
)

type verb string

const (
	create          verb = "create"
	adopt           verb = "adopt"
	disown          verb = "disown"
	remove          verb = "delete"
	stop            verb = "stop"
	release         verb = "release"
	churn           verb = "churn"
	protect         verb = "protect"
	suspend         verb = "suspend"
	resume          verb = "resume"
	deleteNamespace verb = "delete namespace"
	define          verb = "define"
	undefine        verb = "undefine"
	lag             verb = "lag"
	expire          verb = "expire"
	breakKind       verb = "break"
	mend            verb = "mend"
	flaky           verb = "flaky"
	crash           verb = "crash"
)

func weighted[T any](weights ...weight[T]) *rapid.Generator[T] {
	var all []T
	for _, w := range weights {
		for range w.times {
			all = append(all, w.value)
		}
	}
	// rapid favours small numbers. Scrambling keeps the weights, and zero is still the first.
	return rapid.Map(rapid.Uint16(), func(n uint16) T { return all[int(n)*7919%len(all)] })
}

type weight[T any] struct {
	value T
	times int
}

var (
	anyVerb = weighted([]weight[verb]{
		{create, 30}, {remove, 22}, {adopt, 9}, {disown, 2}, {stop, 3}, {release, 3}, {churn, 2}, {protect, 1},
		{suspend, 2}, {resume, 2}, {deleteNamespace, 1}, {define, 3}, {undefine, 1},
		{lag, 10}, {expire, 3}, {breakKind, 4}, {mend, 4}, {flaky, 2}, {crash, 3},
	}...)
	anyPause = weighted([]weight[time.Duration]{
		{0, 9}, {3 * time.Millisecond, 3}, {15 * time.Millisecond, 3}, {60 * time.Millisecond, 3},
		{300 * time.Millisecond, 5}, {3 * time.Second, 5}, {40 * time.Second, 1},
	}...)
	anyFlaw  = weighted([]weight[flaw]{{sound, 27}, {wrongUID, 2}, {wrongName, 1}, {wrongKind, 1}}...)
	anyCount = weighted([]weight[int]{{1, 12}, {0, 3}, {2, 4}, {3, 1}}...)

	anyOwner = rapid.Custom(func(t *rapid.T) owner {
		return owner{rapid.IntRange(0, 8).Draw(t, "owner"), rapid.IntRange(0, 3).Draw(t, "blocking") != 3, anyFlaw.Draw(t, "flaw")}
	})
	anyOp = rapid.Custom(func(t *rapid.T) op {
		o := op{
			Verb: anyVerb.Draw(t, "verb"), Object: rapid.IntRange(0, 12).Draw(t, "object"),
			Kind: rapid.IntRange(0, len(kinds)-1).Draw(t, "kind"), Variant: rapid.IntRange(0, 59).Draw(t, "variant"),
			Then: anyPause.Draw(t, "pause"),
		}
		if o.Verb == create || o.Verb == adopt {
			count := anyCount.Draw(t, "owners")
			o.Owners = rapid.SliceOfN(anyOwner, count, count).Draw(t, "owners")
		}
		return o
	})
	anyHistory = rapid.Custom(func(t *rapid.T) history {
		// Slices of slices, because rapid keeps each one short.
		h := history{Seed: rapid.Uint64().Draw(t, "seed"), Collectors: rapid.IntRange(1, 2).Draw(t, "collectors"), SmallPages: rapid.Bool().Draw(t, "pages")}
		for range 8 {
			h.Ops = append(h.Ops, rapid.SliceOfN(anyOp, 0, 16).Draw(t, "ops")...)
		}
		return h
	})
)

// GoString is what rapid prints for a history that fails.
func (h history) GoString() string {
	var text strings.Builder
	fmt.Fprintf(&text, "history{Seed: %d, Collectors: %d, SmallPages: %t, Ops: []op{\n", h.Seed, h.Collectors, h.SmallPages)
	for _, o := range h.Ops {
		fmt.Fprintf(&text, "\t%s,\n", strings.ReplaceAll(fmt.Sprintf("%#v", o), "simulation.", ""))
	}
	return text.String() + "}}"
}
