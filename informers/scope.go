package informers

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cascadegc/cascadegc/internal/kube"
)

func (o Options) validate() error {
	for _, pattern := range o.Ignore {
		if len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimPrefix(pattern, "*.")))) > 0 {
			return fmt.Errorf("cannot ignore %q: write a resource as in widgets.example.com, or a group as in *.example.com", pattern)
		}
	}
	for _, namespace := range o.Namespaces {
		if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
			return fmt.Errorf("%q is not a namespace's name: %s", namespace, faults[0])
		}
	}
	if o.BarrierTimeout < 0 {
		return fmt.Errorf("the barrier timeout is negative: %s", o.BarrierTimeout)
	}
	return nil
}

// matches accepts a resource, a kind or a group. A resource of which only the
// group is known matches only as that group.
func matches(pattern string, r kube.Resource) bool {
	if r.Group != "" && strings.EqualFold(strings.TrimPrefix(pattern, "*."), r.Group) {
		return true
	}
	named := schema.ParseGroupResource(strings.ToLower(pattern))
	return named.Group == r.Group && (named.Resource == r.Resource || strings.EqualFold(named.Resource, r.Kind))
}

func (o Options) ignores(r kube.Resource, namespaced bool) bool {
	return len(o.Namespaces) > 0 && !namespaced || o.names(r) || kube.IgnoredByDefault(r.GroupKind())
}

// names reports whether the operator has asked for the resource to be left out.
func (o Options) names(r kube.Resource) bool {
	return slices.ContainsFunc(o.Ignore, func(pattern string) bool { return matches(pattern, r) })
}

// watchedNamespaces has one entry for each watch that a kind needs.
func (o Options) watchedNamespaces() []string {
	if len(o.Namespaces) == 0 {
		return []string{""}
	}
	return slices.Compact(slices.Sorted(slices.Values(o.Namespaces)))
}
