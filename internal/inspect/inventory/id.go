package inventory

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// ID is a [graph.Identity] as reports print it.
type ID struct {
	UID       types.UID `json:"uid"`
	Group     string    `json:"group"`
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
}

// IDOf names an object.
func IDOf(n graph.Node) ID { return IDFrom(n.Identity()) }

// IDFrom converts an identity.
func IDFrom(id graph.Identity) ID {
	return ID{UID: id.UID, Group: id.Kind.Group, Kind: id.Kind.Kind, Namespace: id.Namespace, Name: id.Name}
}

// NameID names an object whose UID is not known.
func NameID(kind schema.GroupKind, namespace, name string) ID {
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// GroupKind is the object's kind.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// String is the form that the rules use too, as in "Deployment.apps shop/web".
func (id ID) String() string {
	return graph.Identity{Kind: id.GroupKind(), Namespace: id.Namespace, Name: id.Name}.String()
}

// ShortKind leaves out the groups of Kubernetes itself.
func (id ID) ShortKind() string {
	if isBuiltIn(id.Group) {
		return id.Kind
	}
	return id.GroupKind().String()
}

func isBuiltIn(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
}

// Short is a form that works as a target, as in "Deployment/web".
func (id ID) Short() string { return id.ShortKind() + "/" + id.Name }

// Compare orders by namespace, kind and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(
		strings.Compare(id.Namespace, other.Namespace), strings.Compare(id.Kind, other.Kind), strings.Compare(id.Group, other.Group),
		strings.Compare(id.Name, other.Name), cmp.Compare(id.UID, other.UID))
}
