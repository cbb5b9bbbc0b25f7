package target

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/printable"
	"github.com/cascadegc/cascadegc/propagation"
)

// Missing says which of the targets do not exist.
func (v *View) Missing() (notes []string) {
	for _, missing := range v.missing {
		notes = append(notes, printable.Lines(missing)...)
	}
	var names []string
	for _, id := range v.missingManifests {
		names = append(names, id.String())
	}
	if len(names) > 0 {
		notes = append(notes, "Not found: "+phrase.Some(names, mostMissingNamed)+".")
	}
	return notes
}

// LooseEnds finds what may be left of the targets that are gone already. The notes say which those are.
func (v *View) LooseEnds() (ends []graph.Edge, notes []string, err error) {
	inv, notes := v.Inventory, v.Missing()
	var gone []inventory.Target
	for _, missing := range v.missing {
		gone = append(gone, missing.Target)
	}
	switch {
	case v.Manifests != nil:
		ends = v.looseEndsOfManifests()
	case v.Targets[0].Name != "":
	case len(v.Objects) == 0:
		gone = v.Targets
	case v.Selector != nil: // some of what it would have matched may be gone
		ends = looseEnds(inv, func(e graph.Edge) bool { return inNamespace(v.Namespace)(e) && inv.Selected(e.Dependent(), v.Selector) })
	}
	for _, t := range gone {
		ends = append(ends, looseEnds(inv, mayBeLeftOf(t, inv.Catalog, v.Namespace))...)
	}
	for _, r := range v.Releases {
		if len(r.Unread) > 0 {
			return nil, notes, fmt.Errorf("cannot tell when the release is gone: %s could not be read", r.Unread[0])
		}
		ends = append(ends, r.LooseEnds...)
		if r.Uninstalled {
			notes = append(notes, fmt.Sprintf("helm/%s is not installed in namespace %s", r.Name, r.Namespace))
		}
	}
	if len(ends) > 0 {
		notes = append(notes, "Objects whose owners are gone may be part of the tree, so the wait includes them.")
	}
	return ends, notes, nil
}

// RequireTargets fails if a target does not exist, or if nothing was chosen.
func (v *View) RequireTargets() error {
	for _, r := range v.Releases {
		if r.Uninstalled {
			return fmt.Errorf("helm/%s is not installed in namespace %s", r.Name, r.Namespace)
		}
	}
	if len(v.Objects)+len(v.Releases) == 0 {
		return errors.New("nothing matches in " + v.Scope())
	}
	return nil
}

// Garbage lists what earlier deletions have left in the namespace.
func (v *View) Garbage() []graph.Node {
	return Doomed(v.Inventory, looseEnds(v.Inventory, inNamespace(v.Namespace)))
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

func inNamespace(namespace string) func(graph.Edge) bool {
	return func(e graph.Edge) bool { return namespace == "" || e.Dependent().Namespace() == namespace }
}

// looseEnds lists the matching references to owners that are gone.
func looseEnds(inv *inventory.Inventory, match func(graph.Edge) bool) (ends []graph.Edge) {
	for e := range inv.Unresolved() {
		_, misnamed := e.Mismatch()
		if !misnamed && propagation.StateOf(e) == propagation.Absent && inv.Covers(e.Dependent()) && match(e) {
			ends = append(ends, e)
		}
	}
	return ends
}

// Doomed lists the objects at the loose ends that nothing but a suspension keeps.
func Doomed(inv *inventory.Inventory, ends []graph.Edge) (doomed []graph.Node) {
	for _, e := range ends {
		n := e.Dependent()
		step := inventory.Rules().AsDependent(n, inv.Now)
		if n.Phase() != graph.Live || step.Action == propagation.Delete || step.Dangling {
			doomed = append(doomed, n)
		}
	}
	slices.SortFunc(doomed, inventory.Compare)
	return slices.Compact(doomed)
}
