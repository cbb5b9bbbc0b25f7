package deletion

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
	"github.com/cascadegc/cascadegc/internal/operate"
)

// Waiter follows the deletion of a view's objects for a user.
type Waiter struct {
	operate.Session
	View    *target.View
	Timeout time.Duration // zero is none
	Display Display
	Outcome *Outcome // is filled in on the way
}

// Display shows the progress of a wait.
type Display interface {
	Show(Progress)
	Clear()
}

// StuckError is a wait that timed out, and why. Report is nil if the caller may not read what is left.
type StuckError struct{ Report *why.Report }

func (*StuckError) Error() string { return ErrTimeout.Error() }

// Await waits for a deletion that somebody else has sent or will send. The loose ends are those of the view.
func (r Waiter) Await(ctx context.Context, looseEnds []graph.Edge) error {
	if len(r.View.Objects)+len(looseEnds) == 0 {
		r.Say("Nothing to wait for.")
		return nil
	}
	tree, preview, err := Awaited(ctx, r.View.Inventory, r.View.Objects, looseEnds)
	if err != nil {
		return err
	}
	r.Outcome.aimAt(r.View.Objects)
	r.Outcome.expect(preview)
	w, err := r.follow(ctx, tree)
	if err != nil {
		return err
	}
	defer w.Close()
	return w.await(ctx, nil)
}

// waiting is a watch of a tree, and what the user has been told of it.
type waiting struct {
	Waiter
	*Watch
	toTheEnd bool
	hurried  int
	untaken  []Receipt // the requests that no collector has acknowledged
}

func (r Waiter) follow(ctx context.Context, tree Tree) (*waiting, error) {
	watch, err := Follow(ctx, r.Config, tree, r.View.Cluster.NamespaceUID)
	return &waiting{Waiter: r, Watch: watch}, err
}

var errInterrupted = errors.New("interrupted; a deletion that has begun goes on in the cluster")

func (w *waiting) await(ctx context.Context, windDowns []Receipt) error {
	w.toTheEnd = true
	began := time.Now()
	err := w.Watch.Await(ctx, windDowns, w.Timeout, w)
	w.Display.Clear()
	w.correct(w.Outcome, err == nil)
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case errors.Is(err, ErrTimeout):
		if w.untaken == nil && len(w.Outstanding(windDowns)) > 0 {
			w.Note("Warning: no collector has acknowledged the request yet. This command stands in for one only after %s.",
				AcknowledgementTimeout)
		}
		return w.explainTimeout(ctx)
	case err != nil:
		return err
	}
	if unreadable := w.Unreadable(); len(unreadable) > 0 {
		w.Note("Warning: a part of the tree may be left in what could not be read: %s", strings.Join(unreadable, ", "))
	}
	w.Outcome.State = Done
	w.Say("Done: %s gone after %s.", phrase.Count(w.Progress().Gone, "object"), time.Since(began).Round(100*time.Millisecond))
	return nil
}

func (w *waiting) handOver(ctx context.Context, windDowns []Receipt) error {
	err := w.HandOver(ctx, windDowns, w)
	if ctx.Err() != nil {
		return errInterrupted
	}
	if w.hurried > 0 {
		w.Note("Gave the grace period to %s. Only with --wait does that reach later ones too.", phrase.Count(w.hurried, "object"))
	}
	if slices.ContainsFunc(w.untaken, func(r Receipt) bool { return !r.Record.ForceAt.IsZero() }) {
		w.Note("Warning: with no collector, the hard kill happens only while this command runs, so it needs --wait.")
	}
	if errors.Is(err, ErrUnwatched) { // the request stands, and nobody asked to see its end
		w.Note("Warning: %s, so it is not known whether a collector has taken on the request.", err)
		return nil
	}
	return err
}

func (w *waiting) explainTimeout(ctx context.Context) error {
	progress := w.Progress()
	w.Note("%s: timed out after %s: %s", w.Speller.Program, w.Timeout, progress)
	namespaces := slices.Sorted(maps.Keys(w.poll.roots))
	options := live.Options{Namespace: w.View.Inventory.Namespace, Fallback: namespaces, Facts: true, Dependents: true}
	inv, err := w.View.Cluster.Read(ctx, options)
	if apierrors.IsForbidden(err) && len(namespaces) > 0 {
		return w.cannotExplain(namespaces)
	} else if err != nil {
		return err
	}
	inv.Accepted = w.View.Inventory.Accepted
	var left []graph.Node
	for _, id := range progress.Pending {
		if n, ok := inv.Graph.Node(id.UID); ok {
			left = append(left, n)
		}
	}
	if len(left) == 0 && len(namespaces) > 0 && !inv.Listed(inventory.Scope{Kind: inventory.Namespace}) {
		return w.cannotExplain(namespaces)
	}
	now := &target.View{Inventory: inv, Cluster: w.View.Cluster}
	for _, r := range w.View.Releases {
		now.Releases = append(now.Releases, &target.Release{Release: r.Release, Objects: r.Find(inv)})
	}
	return &StuckError{why.ExplainView(ctx, now, left, w.Speller)}
}

func (w *waiting) cannotExplain(namespaces []string) error {
	w.Note("The cause is hidden from you: you may not get namespace %s, or list what is in it. Someone who may can run: %s",
		phrase.Some(namespaces, 3), w.Speller.GC("why", "namespace/"+namespaces[0]))
	return &StuckError{}
}

func (w *waiting) Progressed(p Progress) {
	if w.toTheEnd {
		w.Display.Show(p)
	}
}

func (w *waiting) interject(format string, args ...any) {
	w.Display.Clear()
	w.Note(format, args...)
}

func (w *waiting) Unacknowledged(windDowns []Receipt) {
	w.untaken = windDowns
	var roots []string
	then := ""
	for _, receipt := range windDowns {
		roots = append(roots, receipt.Root.String())
		if !receipt.Record.Deadline.IsZero() || !receipt.Record.ForceAt.IsZero() {
			then = " Applying the grace period from here, with your rights."
		}
	}
	w.interject("Warning: no collector has acknowledged the request on %s in %s.%s",
		phrase.Some(roots, 3), AcknowledgementTimeout, then)
}

func (w *waiting) Hurried(id graph.Identity, err error) {
	if err != nil {
		w.interject("Warning: cannot give %s its grace period: %s", id, err)
	} else {
		w.hurried++
	}
}

func (w *waiting) Withheld() {
	w.interject("Warning: collection may be suspended, and you may not read the Leases that would say so. " +
		"Only what a collector has deleted gets the grace period.")
}

func (p Progress) String() string {
	text := fmt.Sprintf("%d of %d gone", p.Gone, p.Total)
	if len(p.Pending) == 0 {
		return text
	}
	first := slices.MinFunc(p.Pending, func(a, b graph.Identity) int {
		return inventory.IDFrom(a).Compare(inventory.IDFrom(b))
	})
	text += ", waiting for " + first.String()
	if len(p.Pending) > 1 {
		text += fmt.Sprintf(" and %d more", len(p.Pending)-1)
	}
	return text
}
