// Package ordered carries out a deletion in stages, from the client. It needs no collector but stock, and keeps
// no state: each stage is planned from what the cluster then holds, so a second run goes on where the first ended.
package ordered

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
)

// mostSetbacks is how many stages may end with no fewer left than before, as when a controller makes an object again.
const mostSetbacks = 3

// Teardown is a deletion in stages: Preview it, ask the user, and Run it. Its timeout is for all stages together.
type Teardown struct {
	*deletion.Deletion
	// Reread finds the same choice in the cluster as it is now.
	Reread func(context.Context) (*target.View, error)

	parts []*deletion.Deletion
}

// Preview plans the stages. It refuses all of them if a guard covers anything that they would take.
func (t *Teardown) Preview(ctx context.Context) (*plan.Plan, error) {
	for _, n := range t.View.Objects {
		t.Outcome.Targets = append(t.Outcome.Targets, inventory.IDOf(n))
	}
	preview, err := t.plan(ctx, t.View)
	if err != nil {
		return nil, fmt.Errorf("nothing was deleted: %w", err)
	}
	return preview, nil
}

func (t *Teardown) plan(ctx context.Context, v *target.View) (*plan.Plan, error) {
	preview, err := plan.NewPlanner(v.Inventory).InStages(ctx, v.Objects)
	if err != nil {
		return nil, err
	}
	return preview, checkGuards(t.Speller, v.Inventory, preview)
}

// Run returns when the last stage is gone.
func (t *Teardown) Run(ctx context.Context, preview *plan.Plan) error {
	expect(t.Outcome, preview)
	began, v, setbacks := time.Now(), t.View, 0
	for done := 0; len(preview.Stages) > 0; done++ {
		stage, left := preview.Stages[0], len(preview.Stages)
		timeout := time.Duration(0)
		if t.Timeout > 0 {
			timeout = (t.Timeout - time.Since(began)).Round(time.Millisecond)
			if timeout <= 0 {
				t.Note("%s: timed out after %s, before stage %d. %s", t.Speller.Program, t.Timeout, done+1, goOn)
				return &deletion.StuckError{}
			}
		}
		t.Note("Stage %d of %d: %s", done+1, done+left, namesOf(stage))
		if err := t.runStage(ctx, v, stage, timeout); err != nil {
			t.Note("Stage %d of %d is not over, and no later one has begun. %s", done+1, done+left, goOn)
			return err
		}
		if left == 1 && targetsAreGone(t.Outcome) { // else one has outlived the owner that was to take it
			break
		}
		var err error
		v, preview, err = t.replan(ctx)
		if err != nil {
			return fmt.Errorf("stopped after stage %d: %w", done+1, err)
		}
		takeInReading(t.Outcome, v.Inventory)
		if len(preview.Stages) >= left {
			setbacks++
		}
		if setbacks == mostSetbacks {
			return fmt.Errorf("stopped after stage %d: something keeps making objects that have to go first, such as %s",
				done+1, namesOf(preview.Stages[0]))
		}
	}
	finish(t.Outcome)
	return nil
}

// Rehearse sends the DELETEs of all stages as dry runs.
func (t *Teardown) Rehearse(ctx context.Context, preview *plan.Plan) error {
	var objects []graph.Node
	for _, stage := range preview.Stages {
		for _, o := range stage.Objects {
			if n, _ := t.View.Inventory.NodeOf(o.ID); !o.Awaited {
				objects = append(objects, n)
			}
		}
	}
	return t.part(t.View, objects).Rehearse(ctx, plan.Background)
}

// NoteUndo begins with the last stage, which has what the earlier ones need.
func (t *Teardown) NoteUndo() {
	for _, part := range slices.Backward(t.parts) {
		part.NoteUndo()
	}
}

// part is the deletion of some objects of a view.
func (t *Teardown) part(v *target.View, objects []graph.Node) *deletion.Deletion {
	part := *t.Deletion
	part.View, part.Outcome = &target.View{Inventory: v.Inventory, Cluster: v.Cluster, Objects: objects}, deletion.NewOutcome()
	return &part
}

const goOn = "The same command goes on from here."

// replan keeps to the targets that the user saw, although a name or a selector may match others by now.
func (t *Teardown) replan(ctx context.Context) (*target.View, *plan.Plan, error) {
	v, err := t.Reread(ctx)
	if ctx.Err() != nil {
		return nil, nil, errors.New("interrupted")
	} else if err != nil {
		return nil, nil, err
	}
	v.Objects = nil
	for _, seen := range t.View.Objects {
		n, there := v.Inventory.Graph.Node(seen.UID())
		if there {
			v.Objects = append(v.Objects, n)
		} else if hidden(v.Inventory, inventory.IDOf(seen)) {
			return nil, nil, fmt.Errorf("cannot tell whether %s is gone, as its kind could not be read", seen.Identity())
		}
	}
	preview, err := t.plan(ctx, v)
	return v, preview, err
}

// hidden reports whether a reading would lack the object even if it existed.
func hidden(inv *inventory.Inventory, id inventory.ID) bool {
	return !inv.Listed(inventory.Scope{Kind: id.GroupKind(), Namespace: id.Namespace}) &&
		slices.ContainsFunc(inv.Partial(), func(gap inventory.Gap) bool { return gap.Hides(id.GroupKind()) })
}

// runStage sends the DELETEs of a stage, and waits for all that they take.
func (t *Teardown) runStage(ctx context.Context, v *target.View, stage plan.Stage, timeout time.Duration) error {
	named := map[types.UID]bool{}
	for _, n := range v.Objects {
		named[n.UID()] = true
	}
	var all, plain, orphaning []graph.Node
	for _, o := range stage.Objects {
		n, _ := v.Inventory.NodeOf(o.ID)
		all = append(all, n)
		switch {
		case o.Awaited:
		case !named[o.UID] && n.HasFinalizer(graph.FinalizerOrphan): // a cascade would honour that, and the plan has
			orphaning = append(orphaning, n)
		default:
			plain = append(plain, n)
		}
	}
	send := func(objects, awaited []graph.Node, policy plan.Policy, wait bool) error {
		preview, err := plan.NewPlanner(v.Inventory).Cascade(ctx, awaited, policy)
		if err != nil {
			return err
		}
		part := t.part(v, objects)
		part.Wait, part.Timeout, t.parts = wait, timeout, append(t.parts, part)
		defer takeInStage(t.Outcome, part.Outcome)
		return part.Run(ctx, preview)
	}
	if len(orphaning) > 0 {
		if err := send(orphaning, orphaning, plan.Orphan, false); err != nil {
			return err
		}
	}
	return send(plain, all, plan.Background, true)
}

func namesOf(stage plan.Stage) string {
	names := make([]string, len(stage.Objects))
	for i, o := range stage.Objects {
		names[i] = o.String()
	}
	return phrase.Some(names, 3)
}
