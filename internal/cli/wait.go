package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/deletion"
	"github.com/cascadegc/cascadegc/internal/scan"
	"github.com/cascadegc/cascadegc/internal/words"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait (TYPE/NAME... | TYPE [NAME...] | helm/NAME)",
		Short: "Wait until objects are gone, and all that goes with them",
		Long: `Wait until objects are gone, and all that goes with them, under any policy. It deletes
nothing, and may start before the deletion or after it.

If a target is gone already, nothing links it to what is left further down. It then waits for
every object in the namespace whose owner is gone. On a timeout it says why, and exits with 1.`,
		Example: `  kubectl delete deploy/web && gc wait deploy/web --timeout=5m
  helm uninstall shop && gc wait helm/shop`,
	}
	from := newSource(cmd).withTargets()
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this long and say why (default: no limit)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return from.wait(cmd.Context(), args, *timeout) }
	return cmd
}

func (s *source) wait(ctx context.Context, args []string, timeout time.Duration) error {
	switch {
	case len(args) == 0:
		return errors.New("name what to wait for, such as deploy/web")
	case timeout < 0:
		return errNegativeTimeout
	}
	v, err := s.load(ctx, args, needs{ignoreNotFound: true, remnants: true})
	if errors.As(err, new(*scan.NoNamespaceError)) {
		s.say("Nothing to wait for: %s.", err)
		return nil
	} else if err != nil {
		return err
	}
	looseEnds, err := s.looseEnds(v)
	if err != nil {
		return err
	}
	if err := (&output{cmd: s.cmd}).warnIfPartial(v.inv.Partial()); err != nil {
		return err
	}
	if len(v.targets)+len(looseEnds) == 0 {
		s.say("Nothing to wait for.")
		return nil
	}
	tree, err := deletion.Awaited(v.inv, v.targets, looseEnds)
	if err != nil {
		return err
	}
	w, err := s.follow(ctx, v, tree)
	if err != nil {
		return err
	}
	defer w.Close()
	return w.await(ctx, nil, timeout)
}

// looseEnds finds what may be left of the targets that are gone already.
func (s *source) looseEnds(v *view) (ends []graph.Edge, err error) {
	namespace, err := s.namespace()
	if err != nil {
		return nil, err
	}
	for _, missing := range v.missing {
		s.note("%s", missing)
		t, match := missing.Target, inNamespace(namespace)
		// In a whole cluster something is always stuck, so there only a direct reference counts.
		if kinds := v.inv.Catalog.Match(t.Type); len(kinds) == 0 {
			match = func(e graph.Edge) bool { return string(e.Claim().UID) == t.Name }
		} else if !kinds[0].Namespaced {
			match = func(e graph.Edge) bool { return e.Claim().Kind == kinds[0].GroupKind() && e.Claim().Name == t.Name }
		}
		ends = append(ends, deletion.LooseEnds(v.inv, match)...)
	}
	for _, r := range v.releases {
		if len(r.Unread) > 0 {
			return nil, errors.New("cannot tell when the release is gone: " + r.Unread[0].String() + " could not be read")
		}
		if ends = append(ends, r.looseEnds...); r.Uninstalled {
			s.note("helm/%s is not installed in namespace %s", r.Name, r.Namespace)
		}
	}
	if len(ends) > 0 {
		s.note("Objects whose owners are gone may be part of the tree, so the wait includes them.")
	}
	return ends, nil
}

// waiting is a watch of a tree, and what a person sees of it.
type waiting struct {
	*source
	*deletion.Watch
	view    *view
	display *waitProgress
	hurried int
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
		return w.explainTimeout(ctx, timeout)
	case err != nil:
		return err
	}
	if unreadable := w.Unreadable(); len(unreadable) > 0 {
		w.note("Warning: a part of the tree may be left in what could not be read: %s", strings.Join(unreadable, ", "))
	}
	w.say("Done: %s gone after %s.", words.Count(w.Progress().Gone, "object"), time.Since(began).Round(100*time.Millisecond))
	return nil
}

func (w *waiting) handOver(ctx context.Context, windDowns []deletion.Receipt) error {
	err := w.HandOver(ctx, windDowns, w)
	if ctx.Err() != nil {
		return errInterrupted
	}
	if w.hurried > 0 {
		w.note("Gave the grace period to %s. Only with --wait does that reach later ones too.", words.Count(w.hurried, "object"))
	}
	return err
}

func (w *waiting) explainTimeout(ctx context.Context, timeout time.Duration) error {
	progress := w.Progress()
	w.note("%s: timed out after %s: %s", w.cmd.Root().DisplayName(), timeout, describeProgress(progress))
	inv, err := w.view.cluster.Read(ctx, scan.Options{Namespace: w.view.inv.Namespace, Facts: true})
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
	var roots []string
	then := ""
	for _, receipt := range windDowns {
		roots = append(roots, receipt.Root.String())
		if !receipt.Record.Deadline.IsZero() || !receipt.Record.ForceAt.IsZero() {
			then = " Applying the grace period from here, with your rights."
		}
	}
	w.interject("Warning: no collector has acknowledged the request on %s in %s.%s", words.Some(roots, 3), deletion.AcknowledgementTimeout, then)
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
