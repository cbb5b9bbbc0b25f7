package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
)

// waiting is a watch of a tree, and what a person sees of it.
type waiting struct {
	*source
	*deletion.Watch
	view    *view
	display *waitProgress
	hurried int
	// unacknowledged is the requests that the person was told no collector has taken on.
	unacknowledged []deletion.Receipt
}

func (s *source) follow(ctx context.Context, v *view, tree deletion.Tree) (*waiting, error) {
	config, err := s.connection.config()
	if err != nil {
		return nil, err
	}
	watch, err := deletion.Follow(ctx, config, tree)
	if err != nil {
		return nil, err
	}
	return &waiting{source: s, Watch: watch, view: v}, nil
}

var errInterrupted = errors.New("interrupted; a deletion that has begun goes on in the cluster")

func (w *waiting) await(ctx context.Context, windDowns []deletion.Receipt, timeout time.Duration) error {
	w.display = newWaitProgress(w.cmd.ErrOrStderr())
	began := time.Now()
	err := w.Await(ctx, windDowns, timeout, w)
	w.display.clear()
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case errors.Is(err, deletion.ErrTimeout):
		if w.unacknowledged == nil && len(w.Outstanding(windDowns)) > 0 {
			w.note("Warning: no collector has acknowledged the request yet. This command stands in for one only after %s.", deletion.AcknowledgementTimeout)
		}
		return w.explainTimeout(ctx, timeout)
	case err != nil:
		return err
	}
	if unreadable := w.Unreadable(); len(unreadable) > 0 {
		w.note("Warning: a part of the tree may be left in what could not be read: %s", strings.Join(unreadable, ", "))
	}
	w.say("Done: %s gone after %s.", phrase.Count(w.Progress().Gone, "object"), time.Since(began).Round(100*time.Millisecond))
	return nil
}

func (w *waiting) handOver(ctx context.Context, windDowns []deletion.Receipt) error {
	err := w.HandOver(ctx, windDowns, w)
	if ctx.Err() != nil {
		return errInterrupted
	}
	if w.hurried > 0 {
		w.note("Gave the grace period to %s. Only with --wait does that reach later ones too.", phrase.Count(w.hurried, "object"))
	}
	if slices.ContainsFunc(w.unacknowledged, func(r deletion.Receipt) bool { return !r.Record.ForceAt.IsZero() }) {
		w.note("Warning: with no collector, the hard kill happens only while this command runs, so it needs --wait.")
	}
	if errors.Is(err, deletion.ErrUnwatched) { // the request stands, and nobody asked to see its end
		w.note("Warning: %s, so it is not known whether a collector has taken on the request.", err)
		return nil
	}
	return err
}

func (w *waiting) explainTimeout(ctx context.Context, timeout time.Duration) error {
	progress := w.Progress()
	w.note("%s: timed out after %s: %s", w.cmd.Root().DisplayName(), timeout, describeProgress(progress))
	inv, err := w.view.cluster.Read(ctx, live.Options{Namespace: w.view.inv.Namespace, Facts: true})
	if err != nil {
		return err
	}
	var left []graph.Node
	for _, id := range progress.Pending {
		if n, ok := inv.Graph.Node(id.UID); ok {
			left = append(left, n)
		}
	}
	now := &view{inv: inv, cluster: w.view.cluster}
	for _, r := range w.view.releases {
		now.releases = append(now.releases, &release{Release: r.Release, Objects: r.Find(inv)})
	}
	if err := (&output{cmd: w.cmd}).text().Why(w.explain(ctx, now, left)); err != nil {
		return err
	}
	return exitCode(exitFindings)
}

func (w *waiting) Progressed(p deletion.Progress) {
	if w.display != nil {
		w.display.show(p)
	}
}

func (w *waiting) interject(format string, args ...any) {
	if w.display != nil {
		w.display.clear()
	}
	w.note(format, args...)
}

func (w *waiting) Unacknowledged(windDowns []deletion.Receipt) {
	w.unacknowledged = windDowns
	var roots []string
	then := ""
	for _, receipt := range windDowns {
		roots = append(roots, receipt.Root.String())
		if !receipt.Record.Deadline.IsZero() || !receipt.Record.ForceAt.IsZero() {
			then = " Applying the grace period from here, with your rights."
		}
	}
	w.interject("Warning: no collector has acknowledged the request on %s in %s.%s", phrase.Some(roots, 3), deletion.AcknowledgementTimeout, then)
}

func (w *waiting) Hurried(id graph.Identity, err error) {
	if err != nil {
		w.interject("Warning: cannot give %s its grace period: %s", id, err)
	} else {
		w.hurried++
	}
}

func (w *waiting) Withheld() {
	w.interject("Warning: collection may be suspended, and you may not read the Leases that would say so. Only what a collector has deleted gets the grace period.")
}
