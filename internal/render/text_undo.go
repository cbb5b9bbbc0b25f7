package render

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/operate/undo"
)

// Undo writes the plan that undoes a deletion, or what came of it.
func (t Text) Undo(plan *undo.Plan, commands kubectl.Speller) error {
	p := t.page()
	p.section(span{bold, "Undo the deletion of " + plan.Root.String()})
	p.table("  ", p.undoRows(plan))
	p.pastGaps(plan.Gaps)
	p.section()
	p.undoOutcome(plan, commands)
	if plan.Suspended && plan.Obstacle != undo.StillRunning {
		p.line(span{plain, "cascadegc is suspended in this tree for an hour, or until an undo of it succeeds."})
	}
	if plan.Saved != "" {
		p.line(span{plain, "The deleted objects are saved in " + plan.Saved + ", with any Secrets in the clear."})
		if plan.Obstacle == undo.StillRunning || plan.Failed() > 0 || plan.Obstacle == "" && !plan.Applied && plan.Writes() {
			p.line(span{plain, "This goes on from there, also after the server has forgotten them:"})
			p.line(span{cyan, "  " + commands.GC("undo", "-f", plan.Saved, "--yes")})
		}
	}
	return p.finish(nil)
}

// undoRows folds each long run of steps that differ only in their names.
func (p *page) undoRows(plan *undo.Plan) (rows [][]cell) {
	var where namespaces
	for _, s := range plan.Steps {
		if s.Object.Namespace != "" {
			where.see(s.Object)
		}
	}
	for steps := plan.Steps; len(steps) > 0; {
		first := steps[0]
		run := slices.IndexFunc(steps, func(s *undo.Step) bool {
			return s.Object.Kind != first.Object.Kind || verbOf(s) != verbOf(first) || s.Error != first.Error ||
				!slices.Equal(s.Notes, first.Notes) || !slices.Equal(s.Warnings, first.Warnings)
		})
		if run < 0 {
			run = len(steps)
		}
		shown := p.most(run, longestRun)
		for _, s := range steps[:shown] {
			rows = append(rows, []cell{{verbOf(s)}, where.cell(s.Object), nameOf(s.Object), remarksOn(s)})
		}
		if shown < run {
			rows = append(rows, []cell{nil, nil, styled(faint, fmt.Sprintf("… and %d more", run-shown))})
		}
		steps = steps[run:]
	}
	return rows
}

func verbOf(s *undo.Step) span {
	switch {
	case s.Error != "":
		return span{red, "failed"}
	case s.Done && s.Action == undo.Relink:
		return span{green, "relinked"}
	case s.Done:
		return span{green, "restored"}
	case s.Action == undo.Create:
		return span{green, "restore"}
	case s.Action.Writes():
		return span{green, string(s.Action)}
	case s.Action == undo.NameTaken:
		return span{yellow, "name taken"}
	case s.Action == undo.Wait:
		return span{yellow, "wait for"}
	}
	return span{faint, string(s.Action)}
}

func remarksOn(s *undo.Step) (remarks cell) {
	add := func(style style, texts ...string) {
		for _, text := range texts {
			if len(remarks) > 0 {
				remarks = append(remarks, span{faint, "; "})
			}
			remarks = append(remarks, span{style, text})
		}
	}
	if s.Error != "" {
		return styled(red, s.Error)
	}
	var owners []string
	for _, owner := range s.Owners {
		owners = append(owners, owner.Short())
	}
	if len(owners) > 0 {
		add(faint, "owned by "+phrase.Some(owners, 3))
	}
	if s.Action == undo.Wait {
		add(plain, "it is still terminating")
	}
	if len(s.Finalizers) > 0 {
		add(plain, "its finalizers are "+strings.Join(s.Finalizers, ", "))
	}
	add(plain, s.Notes...)
	add(yellow, s.Warnings...)
	return remarks
}

func (p *page) undoOutcome(plan *undo.Plan, commands kubectl.Speller) {
	restored, relinked := 0, 0
	for _, s := range plan.Steps {
		switch {
		case !s.Action.Writes() || plan.Applied && !s.Done:
		case s.Action == undo.Relink:
			relinked++
		default:
			restored++
		}
	}
	work := phrase.Count(restored, "object")
	written := "Nothing was restored."
	if plan.Applied {
		written = fmt.Sprintf("Restored %s, and relinked %d.", work, relinked)
	}
	switch plan.Obstacle {
	case undo.NoNamespace:
		p.line(span{yellow, written + " The namespace " + plan.Root.Namespace + " is gone or going, and has to be back first:"})
		p.line(span{cyan, "  " + commands.GC("undo", "namespace/"+plan.Root.Namespace)})
	case undo.Incomplete:
		p.line(span{yellow, written + " A part of the past cannot be read, so this deletion may have taken more."})
		p.line(span{plain, "Where the window has closed, a backup or an etcd snapshot may have the rest."})
		p.line(span{plain, "To restore what is listed, add --partial --yes."})
	case undo.NoContent:
		p.line(span{yellow, written + " The trash has only the names of some objects, and the lines above say why."})
		p.line(span{plain, "To restore the rest without them, add --partial --yes."})
	case undo.StillRunning:
		p.line(span{yellow, written + " The deletion is still running, and what is terminating has to go before it can come back."})
		p.stillRunning(plan, commands)
	default:
		switch {
		case !plan.Writes():
			p.line(span{plain, "There is nothing to restore."})
		case plan.Applied:
			p.line(span{plain, written})
		default:
			p.line(span{plain, fmt.Sprintf("Nothing was written. To restore %s and relink %d, add --yes.", work, relinked)})
		}
	}
}

func (p *page) stillRunning(plan *undo.Plan, commands kubectl.Speller) {
	first := plan.Steps[slices.IndexFunc(plan.Steps, func(s *undo.Step) bool { return s.Action == undo.Wait })]
	p.line(span{plain, "This says what holds it:"})
	p.line(span{cyan, "  " + commands.GC(kubectl.On("why", first.Object)...)})
	if plan.Doomed == 0 {
		return
	}
	left := phrase.Count(plan.Doomed, "object")
	if !plan.Suspended {
		p.line(span{plain, "It has yet to take " + left + ". With --yes and the right to write Leases, cascadegc is suspended there."})
		return
	}
	p.line(span{plain, "It has yet to take " + left + ", so cascadegc is suspended there for an hour. That does not hold stock."})
	for _, s := range plan.Steps {
		if slices.Contains(s.Finalizers, metav1.FinalizerDeleteDependents) {
			p.line(span{plain, "To let " + s.Object.Short() + " go without its dependents:"})
			p.line(span{cyan, "  " + commands.Patch(s.Object, withoutWaiting(s.Object, s.Finalizers))})
		}
	}
	p.line(span{plain, "To let the deletion run to its end, which a namespace must:"})
	p.line(span{cyan, "  " + commands.GC(kubectl.On("resume", plan.Root)...)})
}

func withoutWaiting(id inventory.ID, finalizers []string) kube.Patch {
	o := graph.Object{Identity: graph.Identity{UID: id.UID}, Finalizers: finalizers}
	return kube.RemoveFinalizer(o, metav1.FinalizerDeleteDependents)
}
