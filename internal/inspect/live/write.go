package live

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

func (c *Cluster) clientFor(id inventory.ID) (metadata.ResourceInterface, error) {
	resource, err := c.Resource(id.GroupKind())
	if err != nil {
		return nil, err
	}
	return c.metadata.Resource(resource).Namespace(id.Namespace), nil
}

// TryDelete sends a DELETE as a server dry run, which changes nothing.
func (c *Cluster) TryDelete(ctx context.Context, id inventory.ID) error {
	return c.delete(ctx, id, []string{metav1.DryRunAll})
}

// Delete removes exactly that object.
func (c *Cluster) Delete(ctx context.Context, id inventory.ID) error { return c.delete(ctx, id, nil) }

func (c *Cluster) delete(ctx context.Context, id inventory.ID, dryRun []string) error {
	client, err := c.clientFor(id)
	if err != nil {
		return err
	}
	return client.Delete(ctx, id.Name, metav1.DeleteOptions{
		DryRun: dryRun, Preconditions: &metav1.Preconditions{UID: &id.UID}, PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
}

// TryPatch sends a patch as a server dry run, which changes nothing.
func (c *Cluster) TryPatch(ctx context.Context, id inventory.ID, patch kube.Patch) error {
	return c.patch(ctx, id, patch, []string{metav1.DryRunAll})
}

// Patch changes an object.
func (c *Cluster) Patch(ctx context.Context, id inventory.ID, patch kube.Patch) error {
	return c.patch(ctx, id, patch, nil)
}

func (c *Cluster) patch(ctx context.Context, id inventory.ID, patch kube.Patch, dryRun []string) error {
	client, err := c.clientFor(id)
	if err != nil {
		return err
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, id.Name, types.JSONPatchType, body, metav1.PatchOptions{DryRun: dryRun, FieldManager: "cascadegc"})
	return err
}

// Current reads an object again. It is an error if its name now has another UID.
func (c *Cluster) Current(ctx context.Context, id inventory.ID) (graph.Object, error) {
	client, err := c.clientFor(id)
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
	return kube.ObjectOf(id.GroupKind(), found), nil
}

// WebhookConfiguration finds what declares an admission webhook, as a target for kubectl.
func (c *Cluster) WebhookConfiguration(ctx context.Context, webhook string) (string, bool) {
	for _, resource := range []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"} {
		list, err := c.dynamic.Resource(schema.GroupVersionResource{Group: "admissionregistration.k8s.io", Version: "v1", Resource: resource}).
			List(ctx, metav1.ListOptions{})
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
