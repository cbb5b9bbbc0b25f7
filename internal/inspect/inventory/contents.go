package inventory

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// The kinds whose objects mean more than their owner references say.
var (
	Namespace  = kube.Namespaces.GroupKind()
	Pod        = kube.Pods.GroupKind()
	PVC        = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	PV         = schema.GroupKind{Kind: "PersistentVolume"}
	Secret     = schema.GroupKind{Kind: "Secret"}
	ConfigMap  = schema.GroupKind{Kind: "ConfigMap"}
	Node       = schema.GroupKind{Kind: "Node"}
	CRD        = kube.CRDs.GroupKind()
	APIService = kube.APIServices.GroupKind()
)

// The finalizers with which the server keeps a container until it is empty. A
// namespace's is in its spec.
const (
	NamespaceFinalizer = "kubernetes"
	CRDFinalizer       = apiserver.CRDFinalizer
)

// IsContainer reports whether the kind is that of namespaces or of CRDs.
func IsContainer(kind schema.GroupKind) bool { return kind == Namespace || kind == CRD }

// Holds returns what a namespace or a CRD contains. Deleting it deletes
// those objects, whoever owns them.
func (inv *Inventory) Holds(n graph.Node) (Scope, bool) {
	switch id := n.Identity(); id.Kind {
	case Namespace:
		return Scope{Namespace: id.Name}, true
	case CRD:
		if kind := inv.Catalog.ByResource(schema.ParseGroupResource(id.Name)); kind != nil {
			return Scope{Kind: kind.GroupKind()}, true
		}
	}
	return Scope{}, false
}

// Contents lists the objects that a namespace or a CRD holds.
func (inv *Inventory) Contents(container graph.Node) []graph.Node {
	scope, ok := inv.Holds(container)
	if !ok {
		return nil
	}
	return inv.index()[scope]
}

// Containers lists the object's namespace and CRD, as far as they were read.
func (inv *Inventory) Containers(n graph.Node) []graph.Node {
	var found []graph.Node
	if namespace, ok := inv.Named(Namespace, n.Namespace()); ok {
		found = append(found, namespace)
	}
	if kind := inv.Catalog.ByKind(n.Kind()); kind != nil {
		if crd, ok := inv.Named(CRD, kind.GroupResource().String()); ok {
			found = append(found, crd)
		}
	}
	return found
}

// Named finds a cluster-scoped object.
func (inv *Inventory) Named(kind schema.GroupKind, name string) (graph.Node, bool) {
	return inv.NodeOf(NameID(kind, "", name))
}

// NodeOf finds an object in the graph: by its UID, or by its name if id has none.
func (inv *Inventory) NodeOf(id ID) (graph.Node, bool) {
	if id.UID != "" {
		return inv.Graph.Node(id.UID)
	}
	nodes := inv.nodesIn(Scope{Kind: id.GroupKind(), Namespace: id.Namespace})
	i, found := slices.BinarySearchFunc(nodes, id, func(n graph.Node, id ID) int {
		return cmp.Or(strings.Compare(n.Namespace(), id.Namespace), strings.Compare(n.Identity().Name, id.Name))
	})
	if !found {
		return graph.Node{}, false
	}
	return nodes[i], true
}

func (inv *Inventory) nodesIn(scope Scope) []graph.Node {
	return inNamespace(inv.index()[Scope{Kind: scope.Kind}], scope.Namespace, graph.Node.Namespace)
}

// index is built on demand, since a check of a large dump has no use for it.
func (inv *Inventory) index() map[Scope][]graph.Node {
	if inv.contents != nil {
		return inv.contents
	}
	inv.contents = map[Scope][]graph.Node{}
	for _, n := range Sorted(inv.Graph.Nodes()) {
		id := n.Identity()
		kind, namespace := Scope{Kind: id.Kind}, Scope{Namespace: id.Namespace}
		inv.contents[kind] = append(inv.contents[kind], n)
		if id.Namespace != "" {
			inv.contents[namespace] = append(inv.contents[namespace], n)
		}
	}
	return inv.contents
}

// ForeignFinalizers lists those that neither a collector nor the emptying of a container removes.
func ForeignFinalizers(o graph.Object) []string {
	var foreign []string
	for _, f := range o.Finalizers {
		if f != graph.FinalizerOrphan && f != graph.FinalizerForeground && (f != CRDFinalizer || o.Kind != CRD) {
			foreign = append(foreign, f)
		}
	}
	return foreign
}
