package simulation

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// A history is everything that users and faults do. Its numbers pick among
// whatever exists at the time, so any part of a history is a history too.
type history struct {
	Seed  uint64 // for latencies and random errors
	Setup setup
	Ops   []op
}

// A setup is how the collectors are started. The zero value is one, with the default options.
type setup struct {
	TwoCollectors bool
	Election      bool
	SmallPages    bool // lists come two objects at a time, so every kind is a large one

	Namespaces      []string
	Tenant          bool // it has no rights outside Namespaces
	Ignored         []string
	IgnoreForbidden bool
	Forbidden       string // a resource that it has no right to
	KeepNamespaces  bool

	CrossNamespace  bool
	Allows          bool // the namespaces let dependents elsewhere hold up their deletions
	ConfigDependsOn bool

	MaxQPS      float64
	Workers     int
	MaxDangling int
	RestoreHold time.Duration
}

type op struct {
	Verb    verb
	Object  int // counted back from the newest
	Kind    int
	Variant int
	Count   int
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
	wrongUID  flaw = "wrongUID"
	wrongName flaw = "wrongName"
	wrongKind flaw = "wrongKind"
)

type verb string

// What users do.
const (
	create          verb = "create"
	createBrood     verb = "createBrood"  // an owner, and Count dependents
	createShared    verb = "createShared" // Count owners and one dependent, whose owners' deletion then begins
	adopt           verb = "adopt"
	disown          verb = "disown"
	createAcross    verb = "createAcross" // with annotated owners
	adoptAcross     verb = "adoptAcross"
	need            verb = "need"          // the object comes to depend on its Owners
	createOrdered   verb = "createOrdered" // an owner, and Count dependents of which some depend on others
	remove          verb = "remove"
	restore         verb = "restore"
	stop            verb = "stop"
	release         verb = "release"
	churn           verb = "churn"
	protect         verb = "protect"
	suspend         verb = "suspend"
	resume          verb = "resume"
	releaseBreaker  verb = "releaseBreaker"
	deleteNamespace verb = "deleteNamespace"
	define          verb = "define"
	undefine        verb = "undefine"
)

// What goes wrong.
const (
	lag       verb = "lag"
	expire    verb = "expire"
	breakKind verb = "breakKind"
	forbid    verb = "forbid"
	flaky     verb = "flaky"
	slow      verb = "slow"
	mend      verb = "mend"
	crash     verb = "crash"
	pause     verb = "pause" // of the leader, for Count seconds
)

var (
	zeroField     = regexp.MustCompile(`\w+:(0|false|""|\[\][\w.]+\(nil\))(, |\b|\B)`)
	namedConstant = regexp.MustCompile(`(Verb|Flaw):"(\w+)"`)
	typeNames     = strings.NewReplacer(
		"simulation.op", "", "{simulation.owner{", "{{", ", simulation.owner{", ", {", "simulation.", "", ", }", "}")
)

// GoString is the history as it can be pasted into a test.
func (h history) GoString() string {
	var text strings.Builder
	fmt.Fprintf(&text, "history{Seed: %d, Setup: %#v, Ops: []op{\n", h.Seed, h.Setup)
	for _, o := range h.Ops {
		fmt.Fprintf(&text, "\t%#v,\n", o)
	}
	brief := namedConstant.ReplaceAllString(zeroField.ReplaceAllString(text.String(), ""), "$1:$2")
	return typeNames.Replace(brief) + "}}"
}
