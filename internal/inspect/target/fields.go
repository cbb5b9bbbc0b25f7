package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

func hasName(t inventory.Target) bool { return t.Name != "" }

// WithAll is the choice of every object of its types.
func (c Choice) WithAll() (Choice, error) {
	if c.Selector != nil || c.Fields != nil {
		return Choice{}, errors.New("give either --all or a selector, not both")
	}
	c.All = true
	return c, c.requireTypes("--all")
}

// WithFields narrows the choice by a field selector.
func (c Choice) WithFields(selector string) (Choice, error) {
	parsed, err := fields.ParseSelector(selector)
	if err != nil {
		return Choice{}, fmt.Errorf("--field-selector: %w", err)
	}
	if parsed.Empty() { // an unset shell variable must not widen the choice
		return Choice{}, errors.New("--field-selector: the selector is empty")
	}
	c.Fields = parsed
	return c, c.requireTypes("--field-selector")
}

func (c Choice) requireTypes(flag string) error {
	switch {
	case len(c.Targets) == 0:
		return fmt.Errorf("%s needs a type, such as pods", flag)
	case slices.ContainsFunc(c.Targets, hasName):
		return fmt.Errorf("give either names or %s, not both", flag)
	}
	return nil
}

// askAboutFields keeps the objects that the server says match, as only it knows the fields of each kind.
func (v *View) askAboutFields(ctx context.Context) error {
	if v.Fields == nil {
		return nil
	}
	matching := map[schema.GroupKind]map[types.UID]bool{}
	for _, n := range v.Objects {
		if matching[n.Kind()] != nil {
			continue
		}
		kind := v.Inventory.Catalog.ByKind(n.Kind())
		uids, err := v.Cluster.Matching(ctx, kind, v.Namespace, v.Fields)
		if err != nil {
			return fmt.Errorf("--field-selector on %s: %w", kind.GroupResource(), err)
		}
		matching[n.Kind()] = uids
	}
	v.Objects = slices.DeleteFunc(v.Objects, func(n graph.Node) bool { return !matching[n.Kind()][n.UID()] })
	return nil
}

// matchFields stands in for a server, with the two fields that every kind has.
func (v *View) matchFields() error {
	if v.Fields == nil {
		return nil
	}
	for _, required := range v.Fields.Requirements() {
		if !commonFields(graph.Identity{}).Has(required.Field) {
			const format = "--field-selector: only a cluster can match %q; in a dump, use metadata.name or metadata.namespace"
			return fmt.Errorf(format, required.Field)
		}
	}
	v.Objects = slices.DeleteFunc(v.Objects, func(n graph.Node) bool { return !v.Fields.Matches(commonFields(n.Identity())) })
	return nil
}

func commonFields(id graph.Identity) fields.Set {
	return fields.Set{"metadata.name": id.Name, "metadata.namespace": id.Namespace}
}
