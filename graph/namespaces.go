package graph

import "slices"

// indexNamespace lets objects find their Namespace, but only where a rule will look for it.
func (g *Graph) indexNamespace(id nodeID, allowedBefore *Allowance) {
	n := Node{g, id}
	if n.Phase() == Live && !g.features.CrossNamespaceOwners {
		return
	}
	g.namespaceNodes[n.record().name] = id
	if !allowedBefore.equal(n.Marks().Allows) {
		g.relinkAnnotated()
	}
}

func (g *Graph) unindexNamespace(id nodeID) {
	if name := g.nodes.at(id).name; g.namespaceNodes[name] == id {
		delete(g.namespaceNodes, name)
	}
}

// InTerminatingNamespace reports whether the graph holds the object's Namespace, and that has been deleted.
func (n Node) InTerminatingNamespace() bool {
	id, known := n.g.namespaceNodes[n.Namespace()]
	return known && n.g.nodes.at(id).phase != Live
}

// Reach is where the object's barrier has to read: its namespace, or with "" the whole cluster.
func (n Node) Reach() string {
	g, namespace := n.g, n.Namespace()
	if g.needs.fromCluster[namespace] > 0 || n.orderedFromAbove() {
		return ""
	}
	if g.features.CrossNamespaceOwners {
		if id, known := g.namespaceNodes[namespace]; !known || (Node{g, id}).Marks().Allows != nil {
			return ""
		}
	}
	return namespace
}

// Context is what a copy of a part of the graph needs, besides the object's owners, for the rules to decide on
// the object as they do here: its users, those of its missing owners, and the Namespaces that its annotations bring in.
func (n Node) Context() (others []Node) {
	addNamespace := func(name string) {
		if id, known := n.g.namespaceNodes[name]; known {
			others = append(others, Node{n.g, id})
		}
	}
	if len(n.Needs()) > 0 {
		addNamespace(n.Namespace())
	}
	for _, entry := range n.Marks().Owners.entries() {
		addNamespace(entry.Namespace)
	}
	if len(n.g.needs.users) == 0 {
		return others
	}
	others = slices.AppendSeq(others, n.g.UsersOf(n.Identity().Named()))
	for e := range n.Owners() {
		if _, exists := e.Owner(); !exists {
			others = slices.AppendSeq(others, n.g.UsersOf(e.Referent().Named()))
		}
	}
	return others
}
