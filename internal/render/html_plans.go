package render

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// planBudget bounds the work of all a page's plans. Trees stay far below it,
// but a chain's plans grow with the square of its length.
const planBudget = 600_000

type pageChoice struct {
	Title   string     `json:"title"`
	Targets []int      `json:"targets"`
	Plans   []pagePlan `json:"plans"`
}

type pagePlan struct {
	Tally    int      `json:"tally"`
	Outcomes [][4]int `json:"outcomes"`          // object, fate, reason, step
	Effects  [][4]int `json:"effects,omitempty"` // object, effect, reason, the object that causes it
	Warnings []int    `json:"warnings,omitempty"`
}

// pageEffect is a kind of effect.
type pageEffect struct {
	Tag   string `json:"tag"`
	Title string `json:"title"`
	Harm  bool   `json:"harm,omitempty"`
}

// The indexes of pageEffects, the gravest first.
const (
	dataDestroyed = iota
	breaks
	hangs
	dataUnknown
	dataKept
	comesBack
	leftBehind
)

var pageEffects = []pageEffect{
	dataDestroyed: {"data lost", "Data that is destroyed", true},
	breaks:        {"breaks", "Stays, and breaks", true},
	hangs:         {"hangs", "Will hang", true},
	dataUnknown:   {"data at stake", "Data at stake", true},
	dataKept:      {"data kept", "Data that is kept", false},
	comesBack:     {"comes back", "Comes back", false},
	leftBehind:    {"left behind", "Left behind", false},
}

// addPlans plans for the objects that the page has so far, and not for those that the plans add.
func (b *pageBuilder) addPlans(ctx context.Context, preview *plan.Plan) error {
	objects := slices.Clone(b.Objects)
	if preview != nil {
		if err := b.addOpening(ctx, preview); err != nil {
			return err
		}
	}
	limit := b.planner.Work() + planBudget
	for _, o := range objects {
		// What lies outside the namespace that was read may own more than the graph has.
		if !o.inGraph || o.Beside && !b.inv.Covers(o.node) || b.planner.Work() > limit {
			continue
		}
		previews, err := b.planner.EachPolicy(ctx, []graph.Node{o.node})
		if err != nil {
			return err
		}
		o.Plans = b.plans(previews)
	}
	return nil
}

func (b *pageBuilder) addOpening(ctx context.Context, preview *plan.Plan) error {
	b.Policy, b.Opening = preview.Policy, &pageChoice{Title: printable.Text(targetsOf(preview)), Targets: []int{}}
	var targets []graph.Node
	for _, id := range preview.Targets {
		i := b.object(id, "")
		targets, b.Opening.Targets = append(targets, b.Objects[i].node), append(b.Opening.Targets, i)
	}
	previews, err := b.planner.EachPolicy(ctx, targets)
	if err != nil {
		return err
	}
	previews[slices.Index(b.Policies, preview.Policy)] = preview // which may know more, as of a Helm release
	b.Opening.Plans = b.plans(previews)
	return nil
}

// plans gives only one if that holds for every policy.
func (b *pageBuilder) plans(previews []*plan.Plan) (plans []pagePlan) {
	if !slices.ContainsFunc(previews, func(p *plan.Plan) bool { return p != previews[0] }) {
		previews = previews[:1]
	}
	for _, preview := range previews {
		plans = append(plans, b.plan(preview))
	}
	return plans
}

// plan puts each object that it counts on the page.
func (b *pageBuilder) plan(preview *plan.Plan) pagePlan {
	p := pagePlan{Tally: b.text(tally(preview)), Outcomes: [][4]int{}}
	steps := map[types.UID]int{}
	if len(preview.Blocked) > 0 {
		for _, item := range preview.Deleted {
			steps[item.UID] = item.Step
		}
	}
	for item, fate := range preview.Fates() {
		step := max(item.Step, steps[item.UID])
		p.Outcomes = append(p.Outcomes, [4]int{b.object(item.ID, ""), slices.Index(b.Fates, fate), b.text(item.Reason), step})
	}
	p.Effects = b.effects(preview)
	for _, w := range undescribed(preview) {
		p.Warnings = append(p.Warnings, b.text(w.Short()+": "+w.Reason))
	}
	if len(preview.DeleteFirst) > 0 {
		var first []string
		for _, id := range preview.DeleteFirst {
			first = append(first, id.String())
		}
		p.Warnings = append(p.Warnings, b.text(orderTitle+" "+phrase.Some(first, mostFirst)))
	}
	return p
}

func (b *pageBuilder) effects(preview *plan.Plan) (effects [][4]int) {
	add := func(effect int, id, cause inventory.ID, reason string) {
		entry := [4]int{b.object(id, ""), effect, b.text(reason), none}
		if cause.Name != "" {
			entry[3] = b.object(cause, "")
		}
		effects = append(effects, entry)
	}
	for _, v := range described(preview.Volumes) {
		effect := map[plan.DataFate]int{plan.DataDestroyed: dataDestroyed, plan.DataKept: dataKept,
			plan.DataUnknown: dataUnknown}[v.Data]
		add(effect, v.ID, v.BoundTo, strings.TrimLeft(v.Size+", "+v.Policy+"; "+v.Reason, ",; "))
	}
	for effect, list := range [][]plan.Effect{
		breaks: preview.Breaks, hangs: preview.Hangs, comesBack: preview.Recreated, leftBehind: preview.LeftBehind,
	} {
		for _, e := range list {
			add(effect, e.ID, e.Cause, explained(e))
		}
	}
	return effects
}
