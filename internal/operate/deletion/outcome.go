package deletion

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
)

// Outcome is what came of a deletion or a wait, for a program to read. An object is in at most one of Gone, Left and Stayed.
type Outcome struct {
	State   State          `json:"state"`
	Targets []inventory.ID `json:"targets"`
	// Stages is the order that --ordered showed at the start.
	Stages []plan.Stage `json:"stages,omitempty"`
	// Gone was seen to be gone.
	Gone []inventory.ID `json:"gone"`
	// Left is due to go, and was not seen to.
	Left []plan.Item `json:"left"`
	// Stayed is what the deletion reaches and does not take.
	Stayed   []plan.Item    `json:"stayed"`
	Warnings []plan.Warning `json:"warnings"`
	// Objections is why the state is Refused, Why why it is TimedOut, and Error why it is Failed.
	Objections []string        `json:"objections,omitempty"`
	Why        *why.Report     `json:"why,omitempty"`
	Error      string          `json:"error,omitempty"`
	Partial    []inventory.Gap `json:"partial,omitempty"`
}

// State is how far a command got.
type State string

// The states.
const (
	Nothing  State = "nothing" // there was nothing to delete or to wait for
	Refused  State = "refused" // --fail-on or the user said no, so nothing was deleted
	Begun    State = "begun"   // the server accepted the deletion, and nobody waited for it
	Done     State = "done"
	TimedOut State = "timed-out"
	Failed   State = "failed"
)

// NewOutcome has lists that are not null in JSON.
func NewOutcome() *Outcome {
	return &Outcome{
		State: Nothing, Targets: []inventory.ID{}, Gone: []inventory.ID{}, Left: []plan.Item{}, Stayed: []plan.Item{},
		Warnings: []plan.Warning{},
	}
}

// Conclude takes in the error with which the command ends.
func (o *Outcome) Conclude(err error) {
	var stuck *StuckError
	switch {
	case err == nil, o.State == Refused:
	case errors.As(err, &stuck):
		o.State, o.Why = TimedOut, stuck.Report
	default:
		o.State, o.Error = Failed, err.Error()
	}
}

func (o *Outcome) aimAt(targets []graph.Node) {
	for _, n := range targets {
		o.Targets = append(o.Targets, inventory.IDOf(n))
	}
}

// expect takes in the plan of a deletion that has begun.
func (o *Outcome) expect(preview *plan.Plan) {
	waits := map[types.UID]plan.Item{}
	for _, item := range preview.Blocked {
		waits[item.UID] = item
	}
	for _, item := range preview.Deleted {
		if blocked, is := waits[item.UID]; is {
			item.Reason, item.Finalizers = blocked.Reason, blocked.Finalizers
		}
		o.Left = append(o.Left, item)
	}
	o.Stayed = append(append(o.Stayed, preview.Orphaned...), preview.Kept...)
}

// correct replaces what was expected with what the watch has seen.
func (w *Watch) correct(o *Outcome, finished bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	gone := map[types.UID]bool{}
	for member := range w.members.gone(w.graph) {
		if !w.unseen(member.Identity) && w.vouchesFor(member.Identity) {
			gone[member.UID] = true
		}
	}
	for _, id := range w.tree.Departed {
		delete(gone, id.UID)
	}
	for uid := range gone {
		o.Gone = append(o.Gone, inventory.IDFrom(w.members[uid].Identity))
	}
	slices.SortFunc(o.Gone, inventory.ID.Compare)

	placed := map[types.UID]bool{}
	for _, item := range slices.Concat(o.Left, o.Stayed) {
		placed[item.UID] = true
	}
	for _, id := range w.survey().Pending {
		if !placed[id.UID] {
			o.Left = append(o.Left, plan.Item{ID: inventory.IDFrom(id), Reason: "the deletion waits for it"})
		}
	}
	isGone := func(item plan.Item) bool { return gone[item.UID] }
	o.Left, o.Stayed = slices.DeleteFunc(o.Left, isGone), slices.DeleteFunc(o.Stayed, isGone)
	if finished {
		for _, item := range o.Left {
			o.Stayed = append(o.Stayed, plan.Item{ID: item.ID, Reason: w.whySpared(item.UID)})
		}
		o.Left = []plan.Item{}
	}
}

// vouchesFor reports whether the absence of an object from the graph means anything.
func (w *Watch) vouchesFor(id graph.Identity) bool {
	_, withNamespace := w.poll.roots[namespaceOf(id)]
	return withNamespace || w.sees(id.Kind) && !w.unwatchable[id.Kind]
}

// whySpared is for an object that was expected to go, and has outlived the deletion.
func (w *Watch) whySpared(uid types.UID) string {
	if n, there := w.graph.Node(uid); there && n.Marks().Protected {
		return "it is protected"
	}
	return "it no longer refers to an owner that went"
}
