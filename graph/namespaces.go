package graph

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
