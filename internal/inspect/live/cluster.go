// Package live reads a live cluster into an inventory, with the caller's rights.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

const (
	requestTimeout = 35 * time.Second // just over the longest that a webhook may take
	parallelism    = 16
)

// Cluster is a server whose kinds have been discovered.
type Cluster struct {
	Catalog *inventory.Catalog

	metadata    metadata.Interface
	dynamic     dynamic.Interface
	collectable []*inventory.Kind
	gaps        []inventory.Gap // the groups that discovery could not read
}

// Connect runs discovery. It uses no cache, which could hide a new kind's objects.
func Connect(ctx context.Context, config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, cmp.Or(config.Timeout, requestTimeout)
	config.WarningHandler, config.WarningHandlerWithContext = rest.NoWarnings{}, nil
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return impatient{next} })
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Catalog: &inventory.Catalog{Discovered: true}}
	if c.metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	server, err := discovery.NewDiscoveryClientForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	if err := c.discover(ctx, server); err != nil {
		return nil, fmt.Errorf("ask %s what it serves: %w", config.Host, err)
	}
	return c, nil
}

// impatient keeps client-go from sleeping through ten Retry-After replies,
// which is how a dead conversion webhook answers for as long as it is dead.
type impatient struct{ next http.RoundTripper }

func (t impatient) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	if err == nil {
		response.Header.Del("Retry-After")
	}
	return response, err
}

// insist repeats a read for a short while if the server is busy.
func insist[T any](read func() (T, error)) (result T, err error) {
	busy := func(err error) bool { return apierrors.IsTooManyRequests(err) && !conversionFailed(err) }
	err = retry.OnError(wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 5}, busy, func() error {
		result, err = read()
		return err
	})
	return result, err
}

func (c *Cluster) discover(ctx context.Context, server *discovery.DiscoveryClient) error {
	groups, lists, err := server.ServerGroupsAndResourcesWithContext(ctx)
	if partial := (*discovery.ErrGroupDiscoveryFailed)(nil); errors.As(err, &partial) {
		for version, err := range partial.Groups {
			if errors.As(err, &discovery.StaleGroupVersionError{}) {
				err = errors.New("its APIService does not answer")
			}
			c.gaps = append(c.gaps, inventory.Gap{
				Group: version.Group, Version: version.Version, Cause: inventory.APIUnavailable, Reason: err.Error(),
			})
		}
	} else if err != nil {
		return err
	}
	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	if resources["v1"] == nil {
		return errors.New("it does not list the core API group")
	}
	for _, group := range groups {
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			for _, r := range resources[version.GroupVersion] {
				c.addResource(group.Name, version.Version, r)
			}
		}
	}
	return nil
}

func (c *Cluster) addResource(group, version string, r metav1.APIResource) {
	if strings.Contains(r.Name, "/") {
		return
	}
	kind := c.Catalog.Add(inventory.Kind{
		Group: group, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced, Categories: r.Categories,
		Aliases: slices.DeleteFunc(append(r.ShortNames, r.SingularName), func(name string) bool { return name == "" || strings.EqualFold(name, r.Kind) }),
		Ignored: r.Kind == "Event" && (group == "" || group == "events.k8s.io"),
	})
	if kind.Plural != r.Name || slices.Contains(kind.Versions, version) {
		return
	}
	kind.Versions = append(kind.Versions, version)
	if len(kind.Versions) == 1 && !kind.Ignored && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") {
		c.collectable = append(c.collectable, kind)
	}
}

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
	list, err := c.metadata.Resource(preferred(kind)).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: pageSize})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names, nil
}

// conversionFailed has only the message to go by: the server gives it no reason of its own.
func conversionFailed(err error) bool { return strings.Contains(err.Error(), "conversion webhook") }

func gapFor(kind *inventory.Kind, err error) inventory.Gap {
	gap := inventory.Gap{Group: kind.Group, Version: kind.Versions[0], Kind: kind.Kind, Cause: inventory.ReadFailed, Reason: err.Error()}
	switch {
	case apierrors.IsForbidden(err):
		gap.Cause, gap.Reason = inventory.Forbidden, "you are not allowed to read it"
	case conversionFailed(err):
		gap.Cause = inventory.ConversionFailed
	case apierrors.IsServiceUnavailable(err):
		gap.Cause = inventory.APIUnavailable
	}
	return gap
}
