package kube

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// CheckPattern refuses what [Resource.Matches] could never match.
func CheckPattern(pattern string) error {
	if len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimPrefix(pattern, "*.")))) > 0 {
		return fmt.Errorf("cannot ignore %q: write a resource as in widgets.example.com, or a group as in *.example.com", pattern)
	}
	return nil
}

// Matches accepts a resource, a kind or a group. A resource of which only the
// group is known matches only as that group.
func (r Resource) Matches(pattern string) bool {
	if r.Group != "" && strings.EqualFold(strings.TrimPrefix(pattern, "*."), r.Group) {
		return true
	}
	named := schema.ParseGroupResource(strings.ToLower(pattern))
	return named.Group == r.Group && (named.Resource == r.Resource || strings.EqualFold(named.Resource, r.Kind))
}
