package inventory

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is what is known of one kind. Snapshots store it.
type Kind struct {
	Group      string   `json:"group,omitempty"`
	Kind       string   `json:"kind"`
	Plural     string   `json:"plural"`
	Namespaced bool     `json:"namespaced,omitempty"`
	Versions   []string `json:"versions,omitempty"` // all that are served, the preferred first; empty if not known
	Aliases    []string `json:"aliases,omitempty"`  // the singular and the short names
	Categories []string `json:"categories,omitempty"`
	Ignored    bool     `json:"ignored,omitempty"` // by collectors
}

// GroupKind is how owner references name the kind.
func (k *Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// GroupResource is how URLs name the kind.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Plural}
}

// Catalog is a set of kinds. The zero value is an empty one.
type Catalog struct {
	// Kinds is in order of precedence, for names that several groups use.
	Kinds []*Kind
	// Discovered means that a server listed the kinds, so that no other is served.
	Discovered bool

	byKind     map[schema.GroupKind]*Kind
	byResource map[schema.GroupResource]*Kind
}

// Add returns the catalog's entry for the kind, which is k unless it had one.
func (c *Catalog) Add(k Kind) *Kind {
	if known := c.ByKind(k.GroupKind()); known != nil {
		return known
	}
	if c.byKind == nil {
		c.byKind, c.byResource = map[schema.GroupKind]*Kind{}, map[schema.GroupResource]*Kind{}
	}
	c.Kinds, c.byKind[k.GroupKind()], c.byResource[k.GroupResource()] = append(c.Kinds, &k), &k, &k
	return &k
}

// ByKind returns nil for a kind that the catalog lacks.
func (c *Catalog) ByKind(kind schema.GroupKind) *Kind { return c.byKind[kind] }

// ByResource returns nil for a resource that the catalog lacks.
func (c *Catalog) ByResource(resource schema.GroupResource) *Kind { return c.byResource[resource] }

// Match lists the kinds that a type such as "deploy", "Deployment" or
// "deployments.v1.apps" may mean, the likeliest first.
func (c *Catalog) Match(typeName string) []*Kind {
	name, qualifier, _ := strings.Cut(strings.ToLower(typeName), ".")
	version, group, _ := strings.Cut(qualifier, ".")
	var byName, byAlias []*Kind
	for _, k := range c.Kinds {
		versioned := group == k.Group && (slices.Contains(k.Versions, version) || k.Versions == nil && looksLikeVersion(version))
		if qualifier != "" && !versioned && !strings.HasPrefix(k.Group+".", qualifier+".") {
			continue
		}
		if name == k.Plural || strings.EqualFold(name, k.Kind) {
			byName = append(byName, k)
		} else if slices.Contains(k.Aliases, name) {
			byAlias = append(byAlias, k)
		}
	}
	return append(byName, byAlias...)
}

// Spellings lists the types that [Catalog.Match] takes for the kind, and its categories, for a search that runs without gc.
// A dump may not say which versions are served, and so the one that an object was read at counts too.
func (k *Kind) Spellings(version string) []string {
	qualifiers := []string{""}
	for group := "." + k.Group; len(group) > 1; group = group[:strings.LastIndexByte(group, '.')] {
		qualifiers = append(qualifiers, group)
	}
	for _, v := range append([]string{version}, k.Versions...) {
		if v != "" {
			qualifiers = append(qualifiers, "."+v+"."+k.Group)
		}
		if v != "" && k.Group == "" {
			qualifiers = append(qualifiers, "."+v)
		}
	}
	spellings := slices.Clone(k.Categories)
	for _, name := range append([]string{strings.ToLower(k.Kind), k.Plural}, k.Aliases...) {
		for _, qualifier := range qualifiers {
			spellings = append(spellings, name+qualifier)
		}
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

func looksLikeVersion(s string) bool { return len(s) > 1 && s[0] == 'v' && '0' <= s[1] && s[1] <= '9' }

// category lists the kinds that a name such as "all" stands for.
func (c *Catalog) category(name string) []*Kind {
	return slices.DeleteFunc(slices.Clone(c.Kinds), func(k *Kind) bool { return !slices.Contains(k.Categories, name) })
}

func (c *Catalog) unknownType(typeName string) error {
	var names []string
	for _, k := range c.Kinds {
		names = append(append(names, k.Plural, strings.ToLower(k.Kind)), k.Aliases...)
	}
	name, _, _ := strings.Cut(strings.ToLower(typeName), ".")
	subject := "there is"
	if !c.Discovered {
		subject = "the dump has"
	}
	return didYouMean(fmt.Sprintf("%s no resource type %q", subject, typeName), nearest(name, names))
}
