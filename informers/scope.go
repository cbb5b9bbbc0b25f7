package informers

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cascadegc/cascadegc/internal/kube"
)

func (o Options) validate() error {
	for _, pattern := range o.Ignore {
		if err := kube.CheckPattern(pattern); err != nil {
			return err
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

func (o Options) ignores(r kube.Resource, namespaced bool) bool {
	return len(o.Namespaces) > 0 && !namespaced || o.names(r) || kube.IgnoredByDefault(r.GroupKind())
}

// names reports whether the operator has asked for the resource to be left out.
func (o Options) names(r kube.Resource) bool {
	return slices.ContainsFunc(o.Ignore, r.Matches)
}

// watchedNamespaces has one entry for each watch that a kind needs.
func (o Options) watchedNamespaces() []string {
	if len(o.Namespaces) == 0 {
		return []string{""}
	}
	return slices.Compact(slices.Sorted(slices.Values(o.Namespaces)))
}
