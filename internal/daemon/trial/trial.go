// Package trial compares what an observing collector would do with what then happens.
// A watch does not say who made a change, so it judges only those that a collector had a reason to make.
package trial

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/internal/model/resourceversion"
	"github.com/cascadegc/cascadegc/propagation"
)

const (
	// patience is how long stock has for a step before it counts as left.
	patience = 30 * time.Second
	// watchLag is how long the end of a dependent may be reported after that of its owner.
	watchLag    = 10 * time.Second
	reviewEvery = 2 * time.Second // within the five seconds for which stock leaves a terminating namespace alone
	logEvery    = 10 * time.Minute

	// These bound the memory.
	mostFollowed = 50_000
	mostBlockers = 16
	mostCases    = 1000
)

// View lends the graph, as a collector's View does.
type View func(func(*graph.Graph))

// Trial is safe for concurrent use. Make it with New.
type Trial struct {
	log *slog.Logger

	mu          sync.Mutex // taken after the graph's lock
	verdict     Verdict    // without the steps that are still due
	logged      int        // how many of its cases
	due         map[types.UID]dueStep
	blockers    map[types.UID]*earlyEnd
	terminating map[string]types.UID // namespaces
}

// A dueStep is one that the collector would have taken.
type dueStep struct {
	Case
	action    propagation.Action
	finalizer string
	owners    int
}

// An earlyEnd is an owner that went while the graph showed blockers, whose watch may only have lagged.
type earlyEnd struct {
	Case
	owner   graph.Object
	counted bool
	open    int // blockers that may yet show it
}

// New begins a trial.
func New(log *slog.Logger) *Trial {
	return &Trial{
		log: log, verdict: Verdict{Since: time.Now().UTC()},
		due: map[types.UID]dueStep{}, blockers: map[types.UID]*earlyEnd{},
	}
}

// Record is for [collector.Options.OnRecord].
func (t *Trial) Record(r collector.Record) {
	if r.Type != collector.Stepped || !r.Observed || r.Action == propagation.Shorten { // stock never shortens
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	earlier, followed := t.due[r.Object.UID]
	switch {
	case followed && earlier.action == r.Action:
	case !followed && len(t.due) >= mostFollowed:
		t.verdict.Unjudged++
	default:
		reason := "cascadegc would " + r.Action.String() + ": " + r.Reason
		t.due[r.Object.UID] = dueStep{newCase(Left, r.Object.Identity, reason), r.Action, r.Finalizer, len(r.Object.Owners)}
	}
}

// Gone is for [collector.Options.OnGone].
func (t *Trial) Gone(g *graph.Graph, n graph.Node, step propagation.Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.judgeAsDependent(g, n, step)
	t.judgeAsOwner(n)
	if end := t.blockers[n.UID()]; end != nil {
		o := n.Object()
		t.settle(n.UID(), end, blocks(o, end.owner) && newer(g, o, end.owner))
	}
	delete(t.due, n.UID())
}

func (t *Trial) judgeAsDependent(g *graph.Graph, n graph.Node, step propagation.Step) {
	if namespace, emptied := t.terminating[n.Namespace()]; emptied {
		if kept := namespaces.Guard(g, n.Object(), namespace, time.Now()); kept.Hold != propagation.NotHeld {
			t.disagree(newCase(Deleted, n.Identity(), "it went with its namespace, but "+kept.Reason))
		} else {
			t.verdict.Agreed.Deleted++
		}
		return
	}
	var has [propagation.Unresolvable + 1]bool
	for e := range n.Owners() {
		has[propagation.StateOf(e)] = true
	}
	_, suspended := propagation.SuspensionOf(n, time.Now())
	// A quarantine that runs out only delays the same step.
	held := step.Hold != propagation.NotHeld && (step.Hold != propagation.Quarantined || step.Until.IsZero())
	switch {
	case has[propagation.Present], has[propagation.Unresolvable], has[propagation.Orphaning]: // no collector did this
	case has[propagation.Unknown]:
		t.verdict.Unjudged++
	case has[propagation.Orphaned], held:
		t.disagree(newCase(Deleted, n.Identity(), step.Reason()))
	case !has[propagation.Absent] && !has[propagation.Waiting]:
	case suspended: // it was terminating by now, so that the rules had no step to hold
		t.disagree(newCase(Deleted, n.Identity(), step.Reason()+", but collection is suspended"))
	default:
		t.verdict.Agreed.Deleted++
	}
}

func (t *Trial) judgeAsOwner(n graph.Node) {
	switch {
	case !n.Phase().Cascading():
	case n.Phase() == graph.Orphaning && n.HasDependents(): // if that costs them their lives, each is a case
	case n.Phase() == graph.Orphaning, n.Blockers() == 0, n.InCycle():
		t.verdict.Agreed.Finished++
	default:
		end := &earlyEnd{Case: newCase(EndedEarly, n.Identity(), ""), owner: n.Object()}
		for e := range n.Dependents() {
			uid := e.Dependent().UID()
			if e.Blocking() && t.blockers[uid] == nil && len(t.blockers) < mostFollowed {
				t.blockers[uid] = end
				end.open++
			}
			if end.open == mostBlockers {
				break
			}
		}
		if end.open == 0 {
			t.verdict.Unjudged++
		}
	}
}

// settle takes in whether one blocker outlived the owner.
func (t *Trial) settle(blocker types.UID, end *earlyEnd, outlived bool) {
	delete(t.blockers, blocker)
	end.open--
	switch {
	case end.counted:
	case outlived:
		end.counted, end.Reason = true, "its foreground deletion ended while a dependent still blocked it"
		t.disagree(end.Case)
	case end.open == 0:
		t.verdict.Agreed.Finished++
	}
}

func blocks(dependent, owner graph.Object) bool {
	return slices.ContainsFunc(dependent.Owners, func(r graph.Reference) bool { return r.UID == owner.UID && r.Blocking })
}

// newer reports whether a's version is known to be later than b's. That of an object that is gone dates its end.
func newer(g *graph.Graph, a, b graph.Object) bool {
	order, ok := resourceversion.Compare(a.Version, b.Version)
	return ok && order > 0 && !g.Kind(a.Kind).Aggregated && !g.Kind(b.Kind).Aggregated
}

func (t *Trial) disagree(c Case) {
	t.verdict.Disagreed.count(c.Type)
	if len(t.verdict.Cases) < mostCases {
		t.verdict.Cases = append(t.verdict.Cases, c)
	}
}

// review catches up with what changed without an object's end. The caller holds both locks.
func (t *Trial) review(g *graph.Graph) {
	t.terminating = map[string]types.UID{}
	for n := range g.NodesOf(kube.Namespaces.GroupKind()) {
		if n.Phase() != graph.Live {
			t.terminating[n.Identity().Name] = n.UID()
		}
	}
	for uid, end := range t.blockers {
		if n, exists := g.Node(uid); !exists || time.Since(end.Time) >= watchLag {
			t.settle(uid, end, exists && blocks(n.Object(), end.owner))
		}
	}
	for uid, step := range t.due {
		if n, exists := g.Node(uid); !exists || !t.stillDue(step, n) {
			delete(t.due, uid)
		}
	}
}

// stillDue counts a step that was taken, unless the object's end will count it.
func (t *Trial) stillDue(step dueStep, n graph.Node) bool {
	switch step.action {
	case propagation.DropReferences:
		if len(n.Object().Owners) >= step.owners {
			return true
		}
		t.verdict.Agreed.Freed++
	case propagation.RemoveFinalizer:
		if n.HasFinalizer(step.finalizer) {
			return true
		}
		t.verdict.Agreed.Finished++
	default: // an owner or a guard may have come since
		_, emptied := t.terminating[n.Namespace()]
		return n.Phase() == graph.Live && (emptied || propagation.Rules{}.AsDependent(n, time.Now()).Action == step.action)
	}
	return false
}

// Run reviews until ctx ends. It logs each case once it is certain, and the sums now and then.
func (t *Trial) Run(ctx context.Context, view View) {
	for summed := time.Now(); kube.Sleep(ctx, reviewEvery); {
		view(func(g *graph.Graph) {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.review(g)
		})
		t.logNewCases()
		if time.Since(summed) >= logEvery {
			summed = time.Now()
			t.Verdict(view).logSums(t.log, "verdict so far")
		}
	}
}

func (t *Trial) logNewCases() {
	t.mu.Lock()
	cases := t.verdict.Cases[t.logged:]
	t.logged += len(cases)
	t.mu.Unlock()
	for _, c := range cases {
		c.log(t.log, "stock disagreed")
	}
}
