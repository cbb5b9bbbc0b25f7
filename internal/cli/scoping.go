package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/operate/suspension"
)

const scopesUsage = " [TYPE/NAME... | TYPE NAME... | namespace/NAME | --all]"

// scoping is what suspend and resume have in common: the choice of scopes.
type scoping struct {
	*source
	all     bool
	cluster *live.Cluster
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

// recordsOf names a hold's records, as in "Lease shop/hold".
func recordsOf(hold suspension.Hold) string {
	names := make([]string, len(hold.Leases))
	for i, lease := range hold.Leases {
		names[i] = "Lease " + lease.String()
	}
	return strings.Join(names, " and ")
}
