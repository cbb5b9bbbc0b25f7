package dump

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/propagation"
)

// unknownKind is that of an object whose kind nothing tells.
const unknownKind = "Unknown"

// finish settles which kinds there are, and of which of them the dump can prove an absence.
func (r *reader) finish() {
	catalog := r.inv.Catalog
	catalog.Discovered = r.discovered
	if r.discovered {
		r.addKinds(r.described)
	} else {
		r.addKinds(builtinKinds(), r.described)
	}
	r.addSeenKinds()
	for _, k := range r.kindless {
		if k.node.Kind().Empty() {
			kind, certain := r.infer(k)
			r.setKind(k.node, kind, certain)
		}
	}
	r.addSeenKinds()

	for kind, seen := range r.seen {
		if file, ok := r.unfinished[kind]; ok {
			r.inv.Gaps = append(r.inv.Gaps, inventory.Gap{
				Group: kind.Group, Kind: kind.Kind, Cause: inventory.NotInDump, Reason: file + " is only one page of a longer list",
			})
		} else if seen.listed {
			r.inv.MarkListed(inventory.Scope{Kind: kind})
		}
	}
	if !r.discovered {
		r.aliasExtensions()
	}
	r.noteUnavailableAPIs()
	r.inv.Link()
	r.noteMissingKinds()
	r.inv.Finish(r.listed)
}

// aliasExtensions follows the clusters before 1.22, which served one object
// both in the group "extensions" and in the group that its kind has today.
func (r *reader) aliasExtensions() {
	const extensions = "extensions"
	for e := range r.inv.Unresolved() {
		referent := e.Referent()
		if other, ok := e.Mismatch(); ok && (referent.Kind.Group == extensions || other.Kind().Group == extensions) {
			id := other.Identity()
			id.Kind.Group = referent.Kind.Group
			if id == referent {
				r.inv.Graph.Alias(referent)
			}
		}
	}
}

func (r *reader) listed(owner graph.Identity) bool {
	return r.inv.Listed(inventory.Scope{Kind: owner.Kind, Namespace: owner.Namespace})
}

func (r *reader) addKinds(lists ...[]inventory.Kind) {
	for _, kind := range slices.Concat(lists...) {
		r.inv.Catalog.Add(kind)
	}
}

func (r *reader) addSeenKinds() {
	byName := func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) }
	for _, kind := range slices.SortedFunc(maps.Keys(r.seen), byName) {
		plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
		known := r.inv.Catalog.Add(inventory.Kind{Group: kind.Group, Kind: kind.Kind, Plural: plural.Resource})
		known.Namespaced = known.Namespaced || r.seen[kind].namespaced
	}
}

// noteUnavailableAPIs finds the APIs that whoever made the dump could not read.
func (r *reader) noteUnavailableAPIs() {
	for n := range r.inv.Graph.NodesOf(inventory.APIService) {
		if available, ok := r.inv.Facts(n).Condition("Available"); ok && available.Status == "False" {
			version, group, _ := strings.Cut(n.Identity().Name, ".")
			r.inv.Gaps = append(r.inv.Gaps, inventory.Gap{
				Group: group, Version: version, Cause: inventory.APIUnavailable,
				Reason: "its APIService was unavailable: " + available.Message,
			})
		}
	}
}

func (r *reader) noteMissingKinds() {
	noted := map[schema.GroupKind]bool{}
	for e := range r.inv.Unresolved() {
		owner := e.Referent()
		if noted[owner.Kind] || r.listed(owner) || propagation.StateOf(e) != propagation.Unknown {
			continue
		}
		noted[owner.Kind] = true
		r.inv.AddGap(inventory.Gap{
			Group: owner.Kind.Group, Kind: owner.Kind.Kind, Cause: inventory.NotInDump, Reason: "not in the dump",
		})
	}
}

// infer finds the kind of an object that states none. Only its selfLink is
// certain enough to count as the kind having been dumped.
func (r *reader) infer(k kindless) (_ schema.GroupVersionKind, certain bool) {
	if kind, ok := r.fromSelfLink(k.selfLink); ok {
		return kind, true
	}
	for e := range k.node.Mismatches() {
		if referent := e.Referent(); referent.Name == k.node.Identity().Name && (k.kind == "" || k.kind == referent.Kind.Kind) {
			return referent.Kind.WithVersion(""), false
		}
	}
	if k.kind != "" && k.kind != "PartialObjectMetadata" { // it lacks only the apiVersion
		if matches := r.inv.Catalog.Match(k.kind); len(matches) > 0 {
			return matches[0].GroupKind().WithVersion(""), true
		}
		return schema.GroupVersionKind{Kind: k.kind}, false
	}
	if kind := r.fromPath(k); kind != nil {
		return kind.GroupKind().WithVersion(""), false
	}
	return schema.GroupVersionKind{Kind: unknownKind}, false
}

// fromSelfLink reads /api/VERSION/…/RESOURCE/NAME and /apis/GROUP/VERSION/…/RESOURCE/NAME.
func (r *reader) fromSelfLink(link string) (schema.GroupVersionKind, bool) {
	parts := strings.Split(strings.Replace(strings.TrimSuffix(link, "/status"), "/api/", "/apis//", 1), "/")
	if len(parts) < 6 || parts[1] != "apis" {
		return schema.GroupVersionKind{}, false
	}
	kind := r.inv.Catalog.ByResource(schema.GroupResource{Group: parts[2], Resource: parts[len(parts)-2]})
	if kind == nil {
		return schema.GroupVersionKind{}, false
	}
	return kind.GroupKind().WithVersion(parts[3]), true
}

// fromPath looks at the file's name and at its folder's, as in "pods/shop.json",
// "core_v1_nodes.json" and "custom-resource-definitions.json".
func (r *reader) fromPath(k kindless) *inventory.Kind {
	if k.selfLink != "" { // which names a kind that the catalog lacks
		return nil
	}
	parts := strings.FieldsFunc(filepath.ToSlash(k.file), func(c rune) bool { return c == '/' || c == '!' })
	for i := len(parts) - 1; i >= max(0, len(parts)-2); i-- {
		name := strings.TrimSuffix(parts[i], extension(parts[i]))
		name = strings.ReplaceAll(name[strings.LastIndex(name, "_")+1:], "-", "")
		if name == k.node.Identity().Name {
			continue
		}
		for _, kind := range r.inv.Catalog.Match(name) {
			if kind.Namespaced == (k.node.Namespace() != "") {
				return kind
			}
		}
	}
	return nil
}
