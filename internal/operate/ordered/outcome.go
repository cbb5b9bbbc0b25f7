package ordered

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
)

// expect counts the objects of all stages as left, so that an outcome also names what no stage has reached.
func expect(o *deletion.Outcome, preview *plan.Plan) {
	o.State, o.Stages, o.Warnings = deletion.Begun, preview.Stages, preview.Warnings
	o.Left, o.Stayed = append(o.Left, preview.Deleted...), append(append(o.Stayed, preview.Orphaned...), preview.Kept...)
}

// takeInStage lets what a stage has seen of an object replace what was expected.
func takeInStage(o, stage *deletion.Outcome) {
	seen := map[inventory.ID]bool{}
	for _, id := range stage.Gone {
		seen[id] = true
	}
	for _, item := range stage.Left {
		seen[item.ID] = true
	}
	isSeen := func(item plan.Item) bool { return seen[item.ID] }
	o.Left = append(slices.DeleteFunc(o.Left, isSeen), stage.Left...)
	o.Stayed = slices.DeleteFunc(o.Stayed, isSeen)
	o.Gone = append(o.Gone, stage.Gone...)
}

// takeInReading finds the objects that have gone with no stage watching.
func takeInReading(o *deletion.Outcome, inv *inventory.Inventory) {
	o.Left = slices.DeleteFunc(o.Left, func(item plan.Item) bool {
		_, there := inv.NodeOf(item.ID)
		gone := !there && !hidden(inv, item.ID)
		if gone {
			o.Gone = append(o.Gone, item.ID)
		}
		return gone
	})
}

// finish is for when the last stage is over, so that whatever is left has been spared.
func finish(o *deletion.Outcome) {
	for _, item := range o.Left {
		o.Stayed = append(o.Stayed, plan.Item{ID: item.ID, Reason: "it has outlived the last stage"})
	}
	o.State, o.Left = deletion.Done, []plan.Item{}
	slices.SortFunc(o.Gone, inventory.ID.Compare)
}

func targetsAreGone(o *deletion.Outcome) bool { return sets.New(o.Gone...).HasAll(o.Targets...) }
