package check

import (
	"fmt"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/propagation"
)

func (c *checker) add(n graph.Node, t Type, reason, collector string) {
	c.report.Findings = append(c.report.Findings, Finding{Type: t, ID: inventory.IDOf(n), Reason: reason, Collector: collector})
}

// dependsOn passes over what a user that is due has lost: that is how a deletion by hand, or a cycle, ends.
func (c *checker) dependsOn(n graph.Node) {
	needs := n.Marks().Needs
	if needs == nil {
		return
	}
	for _, fault := range needs.Faults {
		c.add(n, DependsOnInvalid, fault, "ignores that entry, and honours the others")
	}
	for _, name := range needs.Names {
		if absence := c.absence(name); absence != "" && !inventory.Rules().Due(n, c.inv.Now) {
			c.add(n, DependsOnMissing, fmt.Sprintf("it depends on %s, %s", name, absence), "holds nothing until an object has that name")
		}
	}
}

// absence says how it is known that no object has the name. It is empty if one has, or may have.
func (c *checker) absence(name graph.Name) string {
	switch kind, discovered := c.inv.Catalog.ByKind(name.Kind), c.inv.Catalog.Discovered; {
	case !c.unmet[name] || c.inv.Hidden(name.Kind):
	case kind == nil && discovered:
		return "whose kind is not served"
	case kind == nil:
	case kind.Namespaced && name.Namespace == "":
		return "but that kind is namespaced"
	case !kind.Namespaced && name.Namespace != "" && discovered:
		return "but that kind is cluster-scoped"
	case !c.inv.Listed(inventory.Scope{Kind: name.Kind, Namespace: name.Namespace}):
	case discovered:
		return "which does not exist"
	default:
		return "which is not in the dump, although that kind is"
	}
	return ""
}

// annotatedOwners passes over the copy on an object that has a controller, which would only write it again.
func (c *checker) annotatedOwners(n graph.Node, controlled bool) {
	switch owners := n.Marks().Owners; {
	case owners == nil:
		return
	case owners.Fault != "":
		c.add(n, OwnersInvalid, owners.Fault, "keeps the object, whatever becomes of its owners")
	case owners.Copied && !controlled:
		c.add(n, OwnersCopied, "its "+annotations.OwnersKey+" was written for another object, as after a restore",
			"ignores those owners, until gc own gives them again")
	}
	for e := range n.Owners() {
		if !e.Annotated() {
			continue
		}
		c.report.Summary.count(e)
		if t := annotatedFault(e); t != "" {
			c.addAbout(e, Finding{Type: t, Reason: "its annotated " + propagation.Describe(e)})
		}
	}
}

func annotatedFault(e graph.Edge) Type {
	switch state := propagation.StateOf(e); {
	case state == propagation.Absent:
		return Dangling
	case state != propagation.Unresolvable || e.OwnerKind().Ignored:
		return ""
	case propagation.Unvouched(e):
		return OwnerNotSeen
	case !e.OwnerKind().Served:
		return KindNotServed
	}
	return OwnersInvalid
}
