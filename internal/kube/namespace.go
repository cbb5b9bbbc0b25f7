package kube

import (
	"context"
	"encoding/json"
	"net/http"

	corev1 "k8s.io/api/core/v1"
)

// NamespacePart is a subresource of a namespace.
type NamespacePart string

// The parts that end a namespace: its conditions, and its spec.finalizers.
const (
	NamespaceStatus   NamespacePart = "status"
	NamespaceFinalize NamespacePart = "finalize"
)

func (c *restClient) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	return c.namespace(ctx, request{method: http.MethodGet, name: name})
}

func (c *restClient) UpdateNamespace(ctx context.Context, ns *corev1.Namespace, part NamespacePart) (*corev1.Namespace, error) {
	update, err := withJSON(request{method: http.MethodPut, name: ns.Name, subresource: string(part)}, ns)
	if err != nil {
		return nil, err
	}
	return c.namespace(ctx, update)
}

func (c *restClient) namespace(ctx context.Context, r request) (*corev1.Namespace, error) {
	r.resource, r.accept = Namespaces, jsonType
	var namespace corev1.Namespace
	return &namespace, c.do(ctx, r, func(body reply) error { return json.Unmarshal(body.data, &namespace) })
}
