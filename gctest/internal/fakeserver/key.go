package fakeserver

import (
	"cmp"
	"regexp"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A key is where an object is stored. With no name, it is a collection.
type key struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// The fake clients guess plurals such as "gatewaies" and "sandboxs".
var (
	wrongIES = regexp.MustCompile(`([aeou])ies$`)
	wrongS   = regexp.MustCompile(`(x|z|ch|sh)s$`)
)

// keyFor is the same for a guessed plural and for the real one.
func keyFor(resource schema.GroupVersionResource, namespace, name string) key {
	resource.Resource = wrongS.ReplaceAllString(wrongIES.ReplaceAllString(resource.Resource, "${1}ys"), "${1}es")
	return key{resource, namespace, name}
}

func keyOf(o *object) key {
	return keyFor(guessResource(o.GroupVersionKind()), o.GetNamespace(), o.GetName())
}

func guessResource(kind schema.GroupVersionKind) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return resource
}

// holds is for a collection, which spans all namespaces if it names none.
func (k key) holds(member key) bool {
	return member.resource == k.resource && (k.namespace == "" || member.namespace == k.namespace)
}

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.resource.Group, other.resource.Group), cmp.Compare(k.resource.Resource, other.resource.Resource),
		cmp.Compare(k.resource.Version, other.resource.Version),
		cmp.Compare(k.namespace, other.namespace), cmp.Compare(k.name, other.name))
}
