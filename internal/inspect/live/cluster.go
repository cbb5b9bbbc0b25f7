// Package live reads a live cluster into an inventory, with the caller's rights. Its only writes are dry runs.
package live

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Cluster is a server whose kinds have been discovered.
type Cluster struct {
	Catalog *inventory.Catalog
	// Assumed overrides the features that the collector publishes.
	Assumed inventory.Assumed

	config *rest.Config
	client *kube.Connection
	kinds  []*inventory.Kind // those that a collector deletes, for their owners or with their namespace
	gaps   []inventory.Gap   // the groups that discovery could not read

	askFeatures sync.Once
	published   graph.Features
}

// Connect runs discovery. It uses no cache, which could hide a new kind's objects.
func Connect(ctx context.Context, config *rest.Config) (*Cluster, error) {
	client, err := kube.Connect(config)
	if err != nil {
		return nil, err
	}
	found, err := client.Discover(ctx)
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("ask %s what it serves: %w", config.Host, err)
	}
	c := &Cluster{Catalog: &inventory.Catalog{Discovered: true}, config: config, client: client}
	for version, err := range found.Failed {
		c.gaps = append(c.gaps, inventory.Gap{
			Group: version.Group, Version: version.Version, Cause: inventory.APIUnavailable, Reason: err.Error(),
		})
	}
	for _, served := range found.Resources {
		c.addResource(served)
	}
	return c, nil
}

func (c *Cluster) addResource(served kube.Served) {
	kind := c.Catalog.Add(inventory.Kind{
		Group: served.Group, Kind: served.Kind, Plural: served.Resource.Resource, Namespaced: served.Namespaced,
		Aliases: served.Aliases, Categories: served.Categories, Ignored: kube.IgnoredByDefault(served.GroupKind()),
	})
	if kind.GroupResource() != served.GroupResource() {
		return
	}
	kind.Versions = append(kind.Versions, served.Version)
	if len(kind.Versions) == 1 && !kind.Ignored && served.Deletable() {
		c.kinds = append(c.kinds, kind)
	}
}

// Close releases the connections.
func (c *Cluster) Close() { c.client.Close() }

// Undiscovered lists the API groups whose kinds the catalog lacks.
func (c *Cluster) Undiscovered() []inventory.Gap { return c.gaps }

// Metadata is a client on the cluster's connection.
func (c *Cluster) Metadata() metadata.Interface { return c.client.Metadata }

// Dynamic is a client on the cluster's connection.
func (c *Cluster) Dynamic() dynamic.Interface { return c.client.Dynamic }

// Connection has every client.
func (c *Cluster) Connection() *kube.Connection { return c.client }

// User is who the server takes the caller for. It is empty if the server does not say.
func (c *Cluster) User(ctx context.Context) string { return c.client.User(ctx) }

func preferred(kind *inventory.Kind) schema.GroupVersionResource {
	return kind.GroupResource().WithVersion(kind.Versions[0])
}

// Resource is where the objects of a kind are served, at its preferred version.
func (c *Cluster) Resource(kind schema.GroupKind) (schema.GroupVersionResource, error) {
	known := c.Catalog.ByKind(kind)
	if known == nil {
		return schema.GroupVersionResource{}, fmt.Errorf("the server does not serve %s", kind)
	}
	return preferred(known), nil
}

// Names lists some names of a kind, for shell completion.
func (c *Cluster) Names(ctx context.Context, kind *inventory.Kind, namespace string) ([]string, error) {
	if !kind.Namespaced {
		namespace = ""
	}
	list, err := c.Metadata().Resource(preferred(kind)).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: pageSize})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names, nil
}

// MayReadAll tells a caller who may look beyond a namespace from a tenant.
func (c *Cluster) MayReadAll(ctx context.Context) bool {
	_, err := c.Names(ctx, c.Catalog.ByKind(inventory.Pod), "")
	return !apierrors.IsForbidden(err)
}
