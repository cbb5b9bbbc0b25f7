package live

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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

// TryPatch sends a patch as a server dry run, which changes nothing, and returns what the object would become.
func (c *Cluster) TryPatch(ctx context.Context, id inventory.ID, patch kube.Patch) (graph.Object, error) {
	client, err := c.ClientFor(id)
	if err != nil {
		return graph.Object{}, err
	}
	body, _ := json.Marshal(patch) // strings always encode
	patched, err := client.Patch(ctx, id.Name, types.JSONPatchType, body, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return graph.Object{}, err
	}
	return objectmeta.Convert(id.GroupKind(), patched), nil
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
