package propagation_test

import (
	"testing"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

func stopWithin(grace int) trait {
	return recorded(graph.Deletion{Deadline: in(grace), Grace: int64(grace)})
}

var (
	forceAfterAMinute = recorded(graph.Deletion{ForceAt: in(60)})
	mayForce          = propagation.Rules{ForceFinalizers: []string{hold}}
)

func TestWindDownOfADependent(t *testing.T) {
	// x is a grandchild of the root.
	below := func(record trait, traits ...trait) scene {
		return scene{waits("root", record), waits("a", ownedBy("root")), put("x", append(traits, ownedBy("a"))...)}
	}
	check(t, propagation.Rules.AsDependent, []row{
		{name: "the time that is left", scene: below(stopWithin(30)), seconds: 10, want: "delete Background grace=20 confirm=a"},
		{name: "past the deadline", scene: below(stopWithin(30)), seconds: 99, want: "delete Background grace=1 confirm=a"},
		{name: "zero", scene: below(stopWithin(0)), want: "delete Background grace=0 confirm=a"},
		{name: "at least", scene: below(stopWithin(0)), rules: propagation.Rules{MinGrace: 4500 * time.Millisecond}, want: "delete Background grace=5 confirm=a"},
		{name: "at most", scene: below(stopWithin(600)), rules: propagation.Rules{MaxGrace: time.Minute}, want: "delete Background grace=60 confirm=a"},
		{name: "a reason alone", scene: below(recorded(graph.Deletion{Reason: "why not"})), want: "delete Background confirm=a"},
		{name: "the strictest of two", scene: append(below(stopWithin(5)), waits("a", ownedBy("root"), stopWithin(30))), want: "delete Background grace=5 confirm=a"},
		{name: "a root that nobody deleted", scene: append(below(stopWithin(5)), put("root", stopWithin(5))), want: "delete Background confirm=a"},
		{name: "a survivor", scene: append(below(stopWithin(5), ownedBy("b"), stopping(300)), put("b")), want: "drop references [1] confirm=a,b"},

		{
			name: "shortened from its own DELETE", scene: below(stopWithin(30), stopping(300)), seconds: 10, want: "shorten grace grace=30 confirm=a",
			reason: "its tree is being stopped with a shorter grace period",
		},
		{name: "asked 10 s after its own DELETE", scene: below(recorded(graph.Deletion{Deadline: in(40), Grace: 30}), stopping(300)), seconds: 10, want: "shorten grace grace=40 confirm=a"},
		{
			name: "asked in the second of its own DELETE", want: "shorten grace grace=30 confirm=a",
			scene: below(recorded(graph.Deletion{Deadline: in(30).Add(time.Millisecond), Grace: 30}), stopping(300)),
		},
		{name: "cancelled long after its own DELETE", scene: below(recorded(graph.Deletion{Deadline: in(101), Grace: 1}), stopping(300)), seconds: 100, want: "shorten grace grace=1 confirm=a"},
		{name: "never lengthened", scene: below(stopWithin(30), stopping(30)), want: "none"},
		{name: "protected", scene: below(stopWithin(30), stopping(300), protected), want: "none hold=protected"},

		{name: "before the kill", scene: below(forceAfterAMinute, stopping(300)), seconds: 59, want: "none until=1m0s"},
		{name: "the kill", scene: below(forceAfterAMinute, stopping(300)), seconds: 60, want: "shorten grace grace=0 confirm=a"},
		{name: "no kill within the least grace", scene: below(forceAfterAMinute, stopping(300)), rules: propagation.Rules{MinGrace: 2 * time.Minute}, seconds: 60, want: "none until=2m0s"},
		{name: "an allowed finalizer", scene: below(forceAfterAMinute, deleted("example.com/other", hold)), rules: mayForce, seconds: 60, want: "remove finalizer example.com/hold confirm=a"},
		{name: "any other finalizer", scene: below(forceAfterAMinute, deleted("example.com/other")), rules: mayForce, seconds: 60, want: "none"},
		{name: "no kill unless asked", scene: below(stopWithin(1), deleted(hold)), rules: mayForce, seconds: 600, want: "none"},
	})
}

func TestWindDownOfARoot(t *testing.T) {
	above := func(record trait, traits ...trait) scene {
		return scene{waits("x", record), put("y", append(traits, ownedBy("x"), loosely)...)}
	}
	check(t, propagation.Rules.AsOwner, []row{
		{name: "stays for a dependent to be shortened", scene: above(stopWithin(30), stopping(300)), want: "none", reason: "its dependents are still winding down"},
		{name: "stays for a dependent to be killed", scene: above(forceAfterAMinute, stopping(300)), want: "none"},
		{name: "stays for a waiting dependent", scene: above(stopWithin(30), deleted(graph.FinalizerForeground)), want: "none"},
		{name: "goes once it is passed on", scene: above(stopWithin(30), stopping(30)), want: released},
		{name: "does not stay for its own owner", scene: scene{waits("x", stopWithin(30), ownedBy("y"), loosely), waits("y", ownedBy("x"), loosely)}, want: released},

		{name: "not deleted", scene: scene{put("x", forceAfterAMinute, with(hold))}, rules: mayForce, seconds: 60, want: "none"},
		{name: "before its own kill", scene: scene{put("x", forceAfterAMinute, stopping(300))}, want: "none until=1m0s"},
		{
			name: "its own kill", scene: scene{put("x", forceAfterAMinute, deleted(hold))}, rules: mayForce, seconds: 60, want: "remove finalizer example.com/hold",
			reason: "it outlived the time that its tree was given to stop",
		},
	})
}
