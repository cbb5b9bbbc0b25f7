package check

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/propagation"
)

// reference is all that is known of one owner reference.
type reference struct {
	graph.Edge
	index int
	inventory.Reference
}

// reference returns the reference's gravest fault, or a finding with no type.
func (c *checker) reference(r reference) Finding {
	if owner, resolves := r.Owner(); resolves {
		return c.version(r, owner)
	}
	referent, state := r.Referent(), propagation.StateOf(r.Edge)
	other, mismatched := r.Mismatch()
	switch invalid := propagation.InvalidNamespace(r.Edge); {
	case propagation.ImpossibleName(r.Edge):
		reason := fmt.Sprintf("it names its owner %q, which no %s can be called", referent.Name, referent.Kind)
		if mismatched {
			reason += "; the UID is that of " + other.Identity().String()
		}
		return Finding{Type: ImpossibleName, Reason: reason}
	case invalid && r.Dependent().Namespace() == "":
		return Finding{Type: NamespacedOwner, Reason: fmt.Sprintf("it is cluster-scoped, and its owner %s is namespaced", referent)}
	case invalid:
		reason := fmt.Sprintf("its owner %s is in another namespace, and so counts as gone", other.Identity())
		return Finding{Type: CrossNamespace, Reason: reason}
	case mismatched:
		return c.mismatch(r, other)
	case !r.OwnerKind().Served:
		return Finding{Type: KindNotServed, Reason: fmt.Sprintf("its owner %s is of a kind that is not served", referent)}
	case state != propagation.Absent:
		return Finding{}
	}
	if namesakes := c.namesakes[withoutUID(referent)]; len(namesakes) > 0 {
		return c.restored(r, namesakes)
	}
	f := Finding{Type: Dangling, Reason: fmt.Sprintf("its owner %s does not exist", referent)}
	if !c.inv.Catalog.Discovered {
		f.Reason = fmt.Sprintf("its owner %s is not in the dump, although that kind is", referent)
	}
	return f
}

func (c *checker) mismatch(r reference, other graph.Node) Finding {
	referent, actual := r.Referent(), other.Identity()
	f := Finding{Type: WrongKind, Reason: fmt.Sprintf("it names its owner %s, but the UID is that of %s", referent, actual)}
	switch {
	case referent.Kind == actual.Kind:
		f.Type = WrongName
	case referent.Kind.Kind != actual.Kind.Kind || referent.Name != actual.Name:
	case !r.OwnerKind().Served:
		f.Type = KindNotServed
		f.Reason = fmt.Sprintf("it names its owner by %s, which is not served; the owner is now %s", r.APIVersion, actual)
		f.Repair = c.repair(r, other)
	case propagation.StateOf(r.Edge) == propagation.Unknown:
		return Finding{} // some servers have one object in two groups, and the other was not read
	}
	return f
}

func (c *checker) restored(r reference, namesakes []graph.Node) Finding {
	// A dump that was taken over time can have several, and then any choice is a guess.
	owner := namesakes[0]
	f := Finding{Type: Restored, Reason: fmt.Sprintf("its owner %s exists with another UID, as after a restore", r.Referent())}
	switch dependent := r.Dependent(); {
	case len(namesakes) > 1:
		f.Reason += "; several objects have had that name"
	case owner.Phase() != graph.Live:
		f.Reason += "; it is being deleted"
	case dependent.Phase() != graph.Live:
	case owner == dependent || refersTo(dependent, owner):
		f.Reason += "; the object already refers to it, or is that owner"
	default:
		f.Repair = c.repair(r, owner)
	}
	return f
}

func refersTo(dependent, owner graph.Node) bool {
	return slices.ContainsFunc(dependent.Object().Owners, func(ref graph.Reference) bool { return ref.UID == owner.UID() })
}

func withoutUID(id graph.Identity) graph.Identity {
	id.UID = ""
	return id
}

// findNamesakes indexes only the names that are missed, to keep a large dump's check small.
func (c *checker) findNamesakes() {
	c.namesakes = map[graph.Identity][]graph.Node{}
	for e := range c.inv.Unresolved() {
		c.namesakes[withoutUID(e.Referent())] = nil
	}
	for n := range c.inv.Graph.Nodes() {
		name := withoutUID(n.Identity())
		if found, missed := c.namesakes[name]; missed {
			c.namesakes[name] = append(found, n)
		}
	}
}

func (c *checker) version(r reference, owner graph.Node) Finding {
	problem := c.notServed(r, owner)
	if problem == "" {
		return Finding{}
	}
	return Finding{
		Type: VersionNotServed, Reason: fmt.Sprintf("it names its owner %s by %s, which %s", r.Referent(), r.APIVersion, problem),
		Collector: "cascadegc ignores the version; the stock collector cannot look the owner up, and never collects the object",
		Repair:    c.repair(r, owner),
	}
}

type typeName struct{ apiVersion, kind string }

// notServed is empty unless the reference's version is known not to be served.
func (c *checker) notServed(r reference, owner graph.Node) string {
	name := typeName{r.APIVersion, r.Referent().Kind.Kind}
	named := schema.FromAPIVersionAndKind(name.apiVersion, name.kind)
	if kind := c.inv.Catalog.ByKind(named.GroupKind()); kind != nil && kind.Versions != nil {
		unread := func(g inventory.Gap) bool { return g.Group == named.Group && g.Version == named.Version }
		if slices.Contains(kind.Versions, named.Version) || slices.ContainsFunc(c.inv.Gaps, unread) {
			return ""
		}
		return "is not served"
	}
	// A dump does not say what was served, but Kubernetes says what it has removed.
	version := c.inv.Version(owner)
	if version == "" || named == owner.Kind().WithVersion(version) || c.removal(c.typeOf(owner)) != "" {
		return ""
	}
	return c.removal(name)
}

func (c *checker) removal(name typeName) string {
	if _, known := c.removed[name]; !known {
		c.removed[name] = ""
		empty, _ := scheme.Scheme.New(schema.FromAPIVersionAndKind(name.apiVersion, name.kind)) // nil if it is not built in
		if lifecycle, ok := empty.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
			major, minor := lifecycle.APILifecycleRemoved()
			c.removed[name] = fmt.Sprintf("is not served since Kubernetes %d.%d", major, minor)
		}
	}
	return c.removed[name]
}

// typeOf is how a new reference would name the object. Its version is empty if nothing tells it.
func (c *checker) typeOf(n graph.Node) typeName {
	version := c.inv.Version(n)
	if kind := c.inv.Catalog.ByKind(n.Kind()); kind != nil && len(kind.Versions) > 0 && !slices.Contains(kind.Versions, version) {
		version = kind.Versions[0]
	}
	if version == "" {
		return typeName{}
	}
	return typeName{schema.GroupVersion{Group: n.Kind().Group, Version: version}.String(), n.Kind().Kind}
}
