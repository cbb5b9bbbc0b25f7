package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cascadegc/cascadegc/internal/inventory"
	"github.com/cascadegc/cascadegc/internal/marks"
	"github.com/cascadegc/cascadegc/internal/scan"
	"github.com/cascadegc/cascadegc/internal/suspension"
)

const scopesUsage = " [TYPE/NAME... | TYPE NAME... | namespace/NAME | --all]"

// scoping is what suspend and resume have in common: the choice of scopes.
type scoping struct {
	*source
	all     bool
	cluster *scan.Cluster
	records suspension.Records
}

// choice is a scope, and for an object the roots of its subtree.
type choice struct {
	suspension.Scope
	roots []types.UID
}

func newScoping(cmd *cobra.Command) *scoping {
	s := &scoping{source: newSource(cmd).withTargets()}
	cmd.Flags().BoolVar(&s.all, "all", false, "the whole cluster, or with -n the whole namespace")
	return s
}

func newSuspendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend" + scopesUsage,
		Short: "Make the collector leave an object's tree, a namespace or the cluster alone",
		Long: `Make the collector change nothing in an object's tree, a namespace or the whole cluster.
The suspension is a Lease, so it survives restarts and the deletion of the object.

It does not hold the stock collector in kube-controller-manager, and it refuses nobody's DELETE.`,
		Example: `  gc suspend deploy/web --for=2h --reason="looking into the outage"
  gc suspend --all

  # Restore a backup
  gc suspend namespace/shop
  velero restore create --from-backup shop --wait
  gc repair -n shop --yes
  gc resume namespace/shop`,
	}
	s := newScoping(cmd)
	lasting := cmd.Flags().Duration("for", 0, "end by itself after this long (default: only by resume)")
	reason := cmd.Flags().String("reason", "", "why, for gc why to show")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case cmd.Flags().Changed("for") && *lasting <= 0:
			return errors.New("--for must be above zero")
		case len(*reason) > longestReason:
			return errLongReason
		}
		return s.suspend(cmd.Context(), args, *lasting, *reason)
	}
	return cmd
}

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume" + scopesUsage,
		Short: "End a suspension, or the breaker's hold",
		Long: `End the suspension that the same arguments began, even if the object is gone. All that it
held back is collected at once, so after a restore run repair first.

With no target it also ends the hold of a breaker that has tripped: the cluster's, or with -n
that of a collector for the namespace. It lists the suspensions that are left.`,
		Example: `  gc resume deploy/web
  gc resume --all
  gc resume`,
	}
	s := newScoping(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return s.resume(cmd.Context(), args) }
	return cmd
}

func (s *scoping) suspend(ctx context.Context, args []string, lasting time.Duration, reason string) error {
	chosen, err := s.choose(ctx, args, true)
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		return errors.New("nothing to suspend: name an object that exists or a namespace, or give --all")
	}
	terms, until := marks.Suspension{Reason: reason, Requester: s.cluster.User(ctx)}, "it is resumed"
	if lasting > 0 {
		terms.Until = time.Now().Add(s.clockOffset(ctx)).Add(lasting).UTC()
		until = terms.Until.Format(time.RFC3339)
	}
	for _, c := range chosen {
		terms.Roots = c.roots
		record, err := s.records.Suspend(ctx, c.Scope, terms)
		if err != nil {
			return fmt.Errorf("cannot suspend %s: %w", c, err)
		}
		s.say("Suspended %s until %s (Lease %s)", c, until, record.Lease)
		if c.Namespace != "" && record.Lease.Namespace != c.Namespace {
			s.note("The namespace %s is absent or terminating, so the record is in %s, which a collector started with --namespace does not read.", c.Namespace, record.Lease.Namespace)
		}
		if len(c.roots) > suspension.MostRoots {
			s.note("Warning: the record has room for the top %d of the tree's %d owners. What lies below the others is held only while they exist. Suspend the namespace to hold it all.",
				suspension.MostRoots, len(c.roots))
		}
	}
	s.note("This holds cascadegc alone, and not the stock collector in kube-controller-manager.")
	return nil
}

func (s *scoping) resume(ctx context.Context, args []string) error {
	chosen, err := s.choose(ctx, args, false)
	if err != nil {
		return err
	}
	ended := 0
	var unsuspended []choice
	for _, c := range chosen {
		switch found, err := s.records.Resume(ctx, c.Scope); {
		case err != nil:
			return fmt.Errorf("cannot resume %s: %w", c, err)
		case found:
			ended++
			s.say("Resumed %s", c)
		default:
			unsuspended = append(unsuspended, c)
		}
	}
	if len(args) == 0 {
		lifted, err := s.liftBreaker(ctx)
		if err != nil {
			return err
		}
		if !lifted && ended == 0 {
			s.say("Nothing to resume.")
		}
		s.listSuspensions(ctx)
		return nil
	}
	for _, c := range unsuspended {
		s.note("Nothing to resume: %s is not suspended by that name.", c)
	}
	if s.listSuspensions(ctx); len(unsuspended) > 0 && s.selector == "" {
		return exitCode(exitFindings)
	}
	return nil
}

// liftBreaker ends the hold of the cluster's breaker, or of a namespace's own.
func (s *scoping) liftBreaker(ctx context.Context) (bool, error) {
	lifted, err := s.records.LiftBreaker(ctx, s.connection.namespaceFlag())
	if err != nil {
		return false, fmt.Errorf("cannot end the breaker's hold: %w", err)
	}
	if lifted {
		s.say("Ended the breaker's hold")
	}
	return lifted, nil
}

func (s *scoping) listSuspensions(ctx context.Context) {
	namespace, _ := s.namespace()                 // it has worked before
	active, _ := s.records.Active(ctx, namespace) // who may not list them is not told
	for _, record := range active {
		what := cmp.Or(record.Target, "something")
		if record.Breaker {
			what = "what the breaker holds"
		}
		if !record.Until.IsZero() {
			what += " until " + record.Until.UTC().Format(time.RFC3339)
		}
		if record.Reason != "" && !record.Breaker {
			what += fmt.Sprintf(", with the reason %q", record.Reason)
		}
		s.say("Still suspended: %s (Lease %s)", what, record.Lease)
	}
}

// choose reads the arguments. It reads the cluster only if names alone will not
// do, since a namespace may be yet to come and an object may be gone.
func (s *scoping) choose(ctx context.Context, args []string, withRoots bool) (chosen []choice, err error) {
	targets, selector, err := s.parse(args)
	switch {
	case err != nil:
	case s.all && len(targets) > 0:
		err = errors.New("give either targets or --all, not both")
	case len(targets) > 0 || selector != nil:
		err = requireChoice(targets, selector != nil)
	case s.cmd.Flags().Changed("namespace"): // also if it is empty, which must not widen the choice
		targets = []inventory.Target{{Type: "namespaces", Name: s.connection.namespaceFlag()}}
	}
	if err == nil && slices.ContainsFunc(targets, isRelease) {
		err = errors.New("a release has no one root: name its namespace, or its objects")
	}
	if err != nil {
		return nil, err
	}
	if s.cluster, err = s.connect(ctx); err != nil {
		return nil, err
	}
	s.records = suspension.Records{Client: s.cluster.Dynamic()}
	switch {
	case len(targets) == 0 && (s.all || s.allNamespaces):
		return []choice{{}}, nil
	case selector != nil:
		return s.chooseExisting(ctx, args)
	}
	var existing []string
	for _, t := range targets {
		scope, named, err := s.scopeByName(t)
		switch {
		case err != nil:
			return nil, err
		case named && (!withRoots || scope.Name == ""):
			chosen = append(chosen, choice{Scope: scope})
		default:
			existing = append(existing, t.String())
		}
	}
	if len(existing) == 0 {
		return chosen, nil
	}
	more, err := s.chooseExisting(ctx, existing)
	return append(chosen, more...), err
}

func (s *scoping) scopeByName(t inventory.Target) (scope suspension.Scope, named bool, err error) {
	kinds := s.cluster.Catalog.Match(t.Type)
	switch {
	case len(kinds) == 0:
		return scope, false, nil
	case kinds[0].GroupKind() == inventory.Namespace:
		if faults := validation.IsDNS1123Label(t.Name); len(faults) > 0 {
			return scope, false, fmt.Errorf("%q is not the name of a namespace", t.Name)
		}
		return suspension.Scope{Namespace: t.Name}, true, nil
	case kinds[0].Namespaced:
		scope.Namespace, err = s.namespace()
	}
	scope.Kind, scope.Name = kinds[0].GroupKind(), t.Name
	return scope, !kinds[0].Namespaced || scope.Namespace != "", err
}

func (s *scoping) chooseExisting(ctx context.Context, args []string) (chosen []choice, err error) {
	v, err := s.load(ctx, args, needs{})
	if err != nil {
		return nil, err
	}
	for _, n := range v.targets {
		c := choice{Scope: suspension.ScopeOf(n.Identity())}
		if c.Name != "" {
			c.roots = suspension.Roots(n)
		}
		chosen = append(chosen, c)
	}
	return chosen, (&output{cmd: s.cmd}).warnIfPartial(v.inv.Partial())
}
