// Package target turns a command's arguments into objects: it reads as much of
// a cluster as they need, and finds them there or in a dump.
package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/gitops"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
)

// Choice is what arguments and a selector ask for. The zero value chooses nothing.
type Choice struct {
	Targets  []inventory.Target
	Selector labels.Selector
	All      bool
	Fields   fields.Selector
	// Manifests, unless nil, names the objects in place of Targets.
	Manifests *Manifests
}

// Parse reads the arguments, and the selector unless it is nil.
func Parse(args []string, selector *string) (Choice, error) {
	targets, err := inventory.ParseTargets(args)
	if err != nil || selector == nil {
		return Choice{Targets: targets}, err
	}
	if slices.ContainsFunc(targets, hasName) {
		return Choice{}, errors.New("give either names or -l, not both")
	}
	parsed, err := labels.Parse(*selector)
	if err != nil {
		return Choice{}, fmt.Errorf("-l: %w", err)
	}
	if parsed.Empty() { // an unset shell variable must not widen the choice
		return Choice{}, errors.New("-l: the selector is empty")
	}
	return Choice{Targets: targets, Selector: parsed}, nil
}

// Chosen reports whether arguments or a selector were given, although they may match nothing.
func (c Choice) Chosen() bool { return len(c.Targets) > 0 || c.Selector != nil || c.Manifests != nil }

// RequireNames keeps a forgotten name from standing for every object of a type.
func (c Choice) RequireNames() error {
	narrowed := c.Selector != nil || c.Fields != nil || c.All
	if c.Manifests != nil || len(c.Targets) > 0 && (narrowed || hasName(c.Targets[0])) {
		return nil
	}
	return errors.New("name the objects, as in deploy/web, or give a type and choose with -l, --field-selector or --all")
}

// Needs is what a command wants read, beyond its targets.
type Needs struct {
	Facts          bool // for why
	Metadata       bool
	Details        bool // for uses, or any other [inventory.Detail]
	Pruned         bool // what Flux or Argo CD would delete with a target, in any namespace
	IgnoreNotFound bool // leave out a named target that does not exist
	Probe          bool // find a namespace that the caller may delete and not get, by a dry run
	Remnants       bool // of a Helm release that is uninstalled, take what is still being deleted
}

// View is what a command works on: a choice, and what was read and found for it.
type View struct {
	Choice
	Namespace string        // where names are looked up; empty for everywhere
	Cluster   *live.Cluster // nil for a dump
	Inventory *inventory.Inventory
	Objects   []graph.Node // each once
	Releases  []*Release

	missing          []*inventory.NotFoundError // the targets that IgnoreNotFound left out
	missingManifests []graph.Identity           // the same, of the manifests
}

// Reader reads a cluster with its holds. It may show its progress.
type Reader func(context.Context, *live.Cluster, live.Options) (*inventory.Inventory, error)

// InCluster reads the namespace, or the whole cluster if the choice reaches beyond it, and finds the choice there.
func (c Choice) InCluster(ctx context.Context, cluster *live.Cluster, read Reader, namespace string, needs Needs) (*View, error) {
	v := &View{Choice: c, Namespace: namespace, Cluster: cluster}
	if err := v.loadReleases(ctx, needs); err != nil {
		return nil, err
	}
	beyond, err := cluster.Catalog.ReachesBeyondNamespace(withoutReleases(c.Targets))
	if err != nil {
		return nil, err
	}
	options := live.Options{Namespace: namespace, KeepMetadata: needs.Metadata || c.Selector != nil, Facts: needs.Facts}
	options.Dependents = c.Chosen() || needs.Facts
	if beyond || needWholeCluster(ctx, cluster, v.Releases) {
		options.Namespace, options.Fallback = "", namespacesMeant(cluster.Catalog, namespace, c.Targets)
	}
	if needs.Probe {
		options.Sought = namespacesMeant(cluster.Catalog, "", c.Targets)
	}
	if c.Manifests != nil {
		options.Namespace, options.Fallback = c.Manifests.reach(cluster.Catalog, namespace)
	}
	if err := v.readAndFind(ctx, read, options, needs); err != nil {
		return nil, err
	}
	if needs.Pruned && options.Namespace != "" && gitops.MayPrune(v.Objects) && cluster.MayReadAll(ctx) {
		v = &View{Choice: c, Namespace: namespace, Cluster: cluster, Releases: v.Releases}
		options.Namespace, options.Fallback = "", []string{options.Namespace}
		return v, v.readAndFind(ctx, read, options, needs)
	}
	return v, nil
}

func (v *View) readAndFind(ctx context.Context, read Reader, options live.Options, needs Needs) (err error) {
	v.Inventory, err = read(ctx, v.Cluster, options)
	if err != nil {
		return err
	}
	if err := v.find(needs); err != nil {
		return err
	}
	return v.askAboutFields(ctx)
}

// InDump finds the choice in a dump, and narrows the dump to the namespace unless that is empty.
func (c Choice) InDump(inv *inventory.Inventory, namespace string, needs Needs) (*View, error) {
	inv.Namespace = namespace
	if namespace != "" {
		known := NamespacesOf(inv)
		if _, exists := inv.Named(inventory.Namespace, namespace); !exists && !slices.Contains(known, namespace) {
			return nil, fmt.Errorf("the dump has nothing of namespace %q%s", namespace, inventory.Hint(namespace, known))
		}
	}
	v := &View{Choice: c, Namespace: namespace, Inventory: inv}
	if err := v.find(needs); err != nil {
		return nil, err
	}
	return v, v.matchFields()
}

// find lets a selector with no type choose among all kinds.
func (v *View) find(needs Needs) error {
	inv := v.Inventory
	if v.Manifests != nil {
		return v.findManifests(needs)
	}
	if len(v.Targets) == 0 && v.Selector != nil {
		v.Objects = slices.DeleteFunc(inventory.Sorted(inv.Objects()), func(n graph.Node) bool { return !inv.Selected(n, v.Selector) })
	}
	for _, t := range withoutReleases(v.Targets) {
		found, err := inv.Find(t, v.Namespace, v.Selector)
		var missing *inventory.NotFoundError
		if errors.As(err, &missing) && needs.IgnoreNotFound {
			v.missing = append(v.missing, missing)
		} else if err != nil {
			return err
		}
		v.Objects = append(v.Objects, found...)
	}
	err := v.addReleases(needs)
	seen := map[graph.Node]bool{}
	v.Objects = slices.DeleteFunc(v.Objects, func(n graph.Node) bool {
		again := seen[n]
		seen[n] = true
		return again
	})
	return err
}

// PartialForDeletion is the gaps that bear on sending a deletion, or on waiting for it.
// A namespace ends only when it is empty, so there the rest of the cluster does not.
func (v *View) PartialForDeletion() []inventory.Gap {
	var namespaces []string
	for _, n := range v.Objects {
		if n.Kind() != inventory.Namespace {
			return v.Inventory.Partial()
		}
		namespaces = append(namespaces, n.Identity().Name)
	}
	if len(namespaces) == 0 && len(namespacesMeant(v.Inventory.Catalog, "", v.Targets)) != max(len(v.Targets), 1) {
		return v.Inventory.Partial()
	}
	return v.Inventory.PartialWithin(namespaces)
}

// Scope says in words where a command looked.
func (v *View) Scope() string {
	switch {
	case v.Inventory.Namespace != "":
		return "namespace " + v.Inventory.Namespace
	case v.Cluster == nil:
		return "the dump"
	}
	return "the cluster"
}

// namespacesMeant lists the present namespace and those that are targets.
func namespacesMeant(catalog *inventory.Catalog, present string, targets []inventory.Target) []string {
	names := []string{present}
	for _, t := range targets {
		if kinds := catalog.Match(t.Type); len(kinds) > 0 && kinds[0].GroupKind() == inventory.Namespace {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// NamespacesOf lists those that objects lie in.
func NamespacesOf(inv *inventory.Inventory) []string {
	names := map[string]bool{}
	for n := range inv.Graph.Nodes() {
		names[n.Namespace()] = true
	}
	delete(names, "")
	return slices.Collect(maps.Keys(names))
}
