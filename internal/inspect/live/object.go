package live

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/objectmeta"
)

// ClientFor is the client for an object's kind and namespace.
func (c *Cluster) ClientFor(id inventory.ID) (metadata.ResourceInterface, error) {
	resource, err := c.Resource(id.GroupKind())
	if err != nil {
		return nil, err
	}
	return c.Metadata().Resource(resource).Namespace(id.Namespace), nil
}

// TryDelete sends a DELETE as a server dry run, which changes nothing.
func (c *Cluster) TryDelete(ctx context.Context, id inventory.ID) error {
	client, err := c.ClientFor(id)
	if err != nil {
		return err
	}
	return client.Delete(ctx, id.Name, metav1.DeleteOptions{
		DryRun: []string{metav1.DryRunAll}, Preconditions: &metav1.Preconditions{UID: &id.UID},
		PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
}

// TryPatch sends a patch as a server dry run, which changes nothing.
func (c *Cluster) TryPatch(ctx context.Context, id inventory.ID, patch kube.Patch) error {
	client, err := c.ClientFor(id)
	if err != nil {
		return err
	}
	return patch.Send(ctx, client, id.Name, metav1.DryRunAll)
}

// Current reads an object again. It is an error if its name now has another UID.
func (c *Cluster) Current(ctx context.Context, id inventory.ID) (graph.Object, error) {
	client, err := c.ClientFor(id)
	if err != nil {
		return graph.Object{}, err
	}
	found, err := client.Get(ctx, id.Name, metav1.GetOptions{})
	if err != nil {
		return graph.Object{}, err
	}
	if found.UID != id.UID {
		return graph.Object{}, fmt.Errorf("%s has been replaced", id)
	}
	return objectmeta.Convert(id.GroupKind(), found), nil
}

// WebhookConfiguration finds what declares an admission webhook, as a target for kubectl.
func (c *Cluster) WebhookConfiguration(ctx context.Context, webhook string) (string, bool) {
	version := schema.GroupVersion{Group: "admissionregistration.k8s.io", Version: "v1"}
	for _, resource := range []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"} {
		list, err := c.Dynamic().Resource(version.WithResource(resource)).List(ctx, metav1.ListOptions{})
		if err != nil {
			continue
		}
		for _, configuration := range list.Items {
			webhooks, _, _ := unstructured.NestedSlice(configuration.Object, "webhooks")
			for _, entry := range webhooks {
				if fields, ok := entry.(map[string]any); ok && fields["name"] == webhook {
					return strings.TrimSuffix(resource, "s") + "/" + configuration.GetName(), true
				}
			}
		}
	}
	return "", false
}
