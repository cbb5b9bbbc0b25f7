package kube

import "k8s.io/apimachinery/pkg/runtime/schema"

// Resource is where the objects of a kind are served.
type Resource struct {
	schema.GroupVersionResource
	Kind string
}

// GroupKind is the kind of the resource's objects.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// String is the name that kubectl uses, as in "deployments.apps".
func (r Resource) String() string { return r.GroupResource().String() }

// The built-in resources that cascadegc knows by name.
var (
	Pods        = v1("", "pods", "Pod")
	Namespaces  = v1("", "namespaces", "Namespace")
	Leases      = v1("coordination.k8s.io", "leases", "Lease")
	CRDs        = v1("apiextensions.k8s.io", "customresourcedefinitions", "CustomResourceDefinition")
	APIServices = v1("apiregistration.k8s.io", "apiservices", "APIService")

	events        = v1("", "events", "Event")
	accessReviews = v1("authorization.k8s.io", "selfsubjectaccessreviews", "SelfSubjectAccessReview")
)

func v1(group, resource, kind string) Resource {
	return Resource{schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, kind}
}

// IgnoredByDefault reports whether collectors leave a kind out unasked. An empty Kind is a whole group.
// Events own nothing and are many. The metrics groups store nothing and are often broken.
func IgnoredByDefault(kind schema.GroupKind) bool {
	switch kind.Group {
	case "", "events.k8s.io":
		return kind.Kind == events.Kind
	case "metrics.k8s.io", "custom.metrics.k8s.io", "external.metrics.k8s.io":
		return true
	}
	return false
}
