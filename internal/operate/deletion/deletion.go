package deletion

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// Deletion is one request on the objects of a view: Preview it, ask the user, and Run it.
type Deletion struct {
	Waiter
	Request
	Verb string // as in "Deleting"
	Wait bool

	sent  []inventory.ID
	begun []graph.Node // those, and the targets that were gone already
}

// NoteUndo spells the commands that undo what Run sent. The UID keeps one from undoing a later deletion of the name.
func (d *Deletion) NoteUndo() {
	const most = 5
	for _, id := range d.sent[:min(len(d.sent), most)] {
		d.Note("To undo this within the next few minutes: %s", d.Speller.GC(kubectl.On("undo", id, "--uid="+string(id.UID))...))
	}
	if len(d.sent) > most {
		d.Note("%s deleted lists the other %d.", d.Speller.Program, len(d.sent)-most)
	}
}

// Preview plans the deletion. It refuses all of it if one target is protected.
func (d *Deletion) Preview(ctx context.Context, policy plan.Policy) (*plan.Plan, error) {
	const protected = "nothing was deleted: %s is protected by the annotation %s. To delete it, remove that first"
	d.Outcome.aimAt(d.View.Objects)
	var refusals []error
	for _, n := range d.View.Objects {
		if n.Marks().Protected {
			unprotect := d.Speller.Kubectl(kubectl.On("annotate", inventory.IDOf(n), annotations.Protect+"-")...)
			refusals = append(refusals, printable.WithLines(fmt.Errorf(protected, n.Identity(), annotations.Protect), "  "+unprotect))
		}
	}
	if len(refusals) > 0 {
		return nil, errors.Join(refusals...)
	}
	return d.View.Plan(ctx, policy)
}

// NoteNothing keeps a second try after a timeout from passing for the end of the first.
func (d *Deletion) NoteNothing() {
	d.Note("Nothing to delete in %s.", d.View.Scope())
	if left := d.View.Garbage(); d.Wait && len(left) > 0 {
		d.Note("Warning: an earlier deletion has left %s, such as %s. To wait for that, use %s wait.",
			phrase.Count(len(left), "object"), left[0].Identity(), d.Speller.Program)
	}
}

// Run sends the request with the preview's policy, and stays as long as Wait or a wind-down needs it.
func (d *Deletion) Run(ctx context.Context, preview *plan.Plan) error {
	d.Policy = preview.Policy.Propagation()
	tree := Planned(d.View.Inventory, preview)
	if !d.Wait && !d.WindDown {
		_, err := d.send(ctx, tree)
		d.recordSent(ctx, preview)
		return err
	}
	w, err := d.follow(ctx, tree)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.Unwatched(); err != nil && d.Wait {
		return fmt.Errorf("nothing was deleted: %w; --wait=false deletes without that", err)
	}
	receipts, refused := d.send(ctx, tree)
	d.recordSent(ctx, preview)
	if d.Wait && refused == nil {
		return w.await(ctx, receipts)
	}
	return errors.Join(refused, w.handOver(ctx, receipts))
}

// recordSent plans again if the server refused a target, since its tree then stays.
func (d *Deletion) recordSent(ctx context.Context, preview *plan.Plan) {
	d.Outcome.State, d.Outcome.Warnings = Begun, preview.Warnings
	if len(d.begun) < len(d.View.Objects) {
		var err error
		preview, err = plan.NewPlanner(d.View.Inventory).Cascade(context.WithoutCancel(ctx), d.begun, preview.Policy)
		if err != nil {
			return // the command fails for the refusal in any case
		}
		reached := map[inventory.ID]bool{}
		for item := range preview.Fates() {
			reached[item.ID] = true
		}
		d.Outcome.Stayed = slices.DeleteFunc(d.Outcome.Stayed, func(item plan.Item) bool { return reached[item.ID] })
	}
	d.Outcome.expect(preview)
}

// Rehearse sends each target's DELETE as a dry run, so that the server's authorization and admission have their say.
func (d *Deletion) Rehearse(ctx context.Context, policy plan.Policy) (refused error) {
	for _, n := range d.View.Objects {
		id := n.Identity()
		resource, err := d.View.Cluster.Resource(id.Kind)
		if err != nil {
			return err
		}
		err = d.View.Cluster.Metadata().Resource(resource).Namespace(id.Namespace).Delete(ctx, id.Name, metav1.DeleteOptions{
			DryRun: []string{metav1.DryRunAll}, PropagationPolicy: ptr.To(policy.Propagation()),
			GracePeriodSeconds: d.Grace, Preconditions: &metav1.Preconditions{UID: &id.UID},
		})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			refused = errors.Join(refused, fmt.Errorf("the server would not delete %s: %w", id, err))
		default:
			d.Note("%s %s (server dry run)", d.Verb, id)
		}
	}
	return refused
}

// send goes on after a target that is refused, as kubectl does. It returns the
// receipts that a collector should acknowledge, which a suspended one does not.
func (d *Deletion) send(ctx context.Context, tree Tree) (receipts []Receipt, refused error) {
	d.Requester = d.View.Cluster.User(ctx)
	if d.WindDown {
		d.ClockOffset = d.Session.ClockOffset(ctx)
	}
	overruled := d.WindDown && d.Grace != nil &&
		slices.ContainsFunc(tree.Expected, func(o graph.Object) bool { return 0 < o.Grace && o.Grace < *d.Grace })
	for _, n := range d.View.Objects {
		if ctx.Err() != nil {
			return receipts, errors.Join(refused, fmt.Errorf("interrupted before %s", n.Identity()))
		}
		resource, err := d.View.Cluster.Resource(n.Kind())
		if err != nil {
			return receipts, errors.Join(refused, err)
		}
		switch receipt, err := d.Send(ctx, d.View.Cluster.Metadata(), resource, n.Identity()); {
		case errors.Is(err, ErrGone): // perhaps with an earlier target
			d.Say("%s is gone already", n.Identity())
			d.begun = append(d.begun, n)
		case err != nil:
			refused = errors.Join(refused, fmt.Errorf("cannot delete %s: %w", n.Identity(), err))
			d.Outcome.Stayed = append(d.Outcome.Stayed, plan.Item{ID: inventory.IDOf(n), Reason: err.Error()})
		default:
			d.Say("%s %s", d.Verb, n.Identity())
			d.warnOfReceipt(receipt)
			d.sent, d.begun = append(d.sent, inventory.IDOf(n)), append(d.begun, n)
			overruled = overruled || receipt.Overruled
			if d.WindDown && !suspended(n, d.View.Inventory) {
				receipts = append(receipts, receipt)
			}
		}
	}
	if overruled {
		d.Note("Warning: a grace period can only be shortened, so what is terminating with a shorter one keeps that.")
	}
	return receipts, refused
}

// warnOfReceipt says what follows if no collector can learn of a request, or answer it.
func (d *Deletion) warnOfReceipt(r Receipt) {
	forceUnattended := !r.Record.ForceAt.IsZero() && !d.Wait
	switch {
	case r.Unrecorded != nil && (d.WindDown || d.Reason != ""):
		d.Note("Warning: the request could not be recorded on it, so no collector knows its reason or its grace period: %s",
			r.Unrecorded)
		if forceUnattended {
			d.Note("Warning: the hard kill then happens only while this command runs, so it needs --wait.")
		}
	case forceUnattended && !annotations.CanAcknowledge(r.Root.Kind):
		d.Note("Warning: a collector cannot acknowledge a request on a %s. If none is running, the hard kill needs --wait.",
			r.Root.Kind.Kind)
	}
}
