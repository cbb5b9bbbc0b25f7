package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait (TYPE/NAME... | TYPE [NAME...] | helm/NAME)",
		Short: "Wait until objects are gone, and all that goes with them",
		Long: `Wait until objects are gone, and all that goes with them, under any policy. It deletes
nothing, and may start before the deletion or after it.

If a target is gone already or a selector matches nothing, nothing links it to what is left further
down. It then waits for every object in the namespace whose owner is gone.
On a timeout it says why, and exits with 1.`,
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
	if errors.As(err, new(*live.NoNamespaceError)) {
		s.say("Nothing to wait for: %s.", err)
		return nil
	} else if err != nil {
		return err
	}
	looseEnds, err := s.looseEnds(v, args)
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
func (s *source) looseEnds(v *view, args []string) (ends []graph.Edge, err error) {
	namespace, err := s.namespace()
	if err != nil {
		return nil, err
	}
	targets, selector, err := s.parse(args)
	if err != nil {
		return nil, err
	}
	var gone []inventory.Target
	for _, missing := range v.missing {
		s.note("%s", missing)
		gone = append(gone, missing.Target)
	}
	switch {
	case targets[0].Name != "":
	case len(v.targets) == 0:
		gone = targets
	case selector != nil: // some of what it would have matched may be gone
		ends = deletion.LooseEnds(v.inv, func(e graph.Edge) bool {
			return inNamespace(namespace)(e) && v.inv.Selected(e.Dependent(), selector)
		})
	}
	for _, t := range gone {
		ends = append(ends, deletion.LooseEnds(v.inv, mayBeLeftOf(t, v.inv.Catalog, namespace))...)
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

// mayBeLeftOf matches the references that may lead up to a target that is gone.
// In a whole cluster something is always stuck, so there only a direct one counts.
func mayBeLeftOf(t inventory.Target, catalog *inventory.Catalog, namespace string) func(graph.Edge) bool {
	switch kinds := catalog.Match(t.Type); {
	case t.Type == "uid":
		return func(e graph.Edge) bool { return string(e.Referent().UID) == t.Name }
	case len(kinds) > 0 && !kinds[0].Namespaced:
		return func(e graph.Edge) bool {
			return e.Referent().Kind == kinds[0].GroupKind() && (t.Name == "" || e.Referent().Name == t.Name)
		}
	}
	return inNamespace(namespace)
}
