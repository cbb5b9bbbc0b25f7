package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// Discovery is what a server says it serves.
type Discovery struct {
	// Resources has each version of each resource, a group's preferred version first.
	Resources []Served
	// Versions has the versions that were read, even those with no resources.
	Versions []schema.GroupVersion
	// Failed has the versions that could not be read.
	Failed map[schema.GroupVersion]error
}

// Served is a resource at one version, and what can be done with it.
type Served struct {
	Resource
	Namespaced bool
	Verbs      []string
	Aliases    []string // the short names and the singular
	Categories []string
}

// Allows reports whether the resource has all the verbs.
func (s Served) Allows(verbs ...string) bool {
	return !slices.ContainsFunc(verbs, func(verb string) bool { return !slices.Contains(s.Verbs, verb) })
}

// Collectable reports whether the resource's objects can be followed and deleted.
func (s Served) Collectable() bool { return s.Allows("list", "watch", "delete") }

// Deletable reports whether the resource's objects can be found and deleted when their namespace is.
func (s Served) Deletable() bool { return s.Allows("list", "delete") }

// CRD is what matters here of a CustomResourceDefinition.
type CRD struct {
	Namespaced bool
	Storage    string // the version that needs no conversion
	Accepted   bool   // its objects can exist
	Served     bool   // at some version
}

func (c *restClient) Discover(ctx context.Context) (Discovery, error) {
	ctx, cancel := context.WithTimeout(ctx, c.discoveryTimeout)
	defer cancel()
	client, err := c.discoveryClient(ctx)
	if err != nil {
		return Discovery{}, err
	}
	groups, lists, err := client.ServerGroupsAndResources()
	var found Discovery
	if partial := (*discovery.ErrGroupDiscoveryFailed)(nil); errors.As(err, &partial) {
		found.Failed = partial.Groups
		for version, err := range found.Failed {
			if errors.As(err, &discovery.StaleGroupVersionError{}) {
				found.Failed[version] = errors.New("its APIService does not answer")
			}
		}
	} else if err != nil {
		return Discovery{}, transportError(err)
	}

	byVersion := map[string]*metav1.APIResourceList{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list
	}
	if byVersion["v1"] == nil { // client-go takes a 404 there for a server without that group
		return Discovery{}, errors.New("the server does not list the core API group")
	}
	for _, group := range groups {
		found.add(group.Name, group.PreferredVersion.Version, byVersion[group.PreferredVersion.GroupVersion])
		for _, version := range group.Versions {
			if version != group.PreferredVersion {
				found.add(group.Name, version.Version, byVersion[version.GroupVersion])
			}
		}
	}
	return found, nil
}

func (d *Discovery) add(group, version string, list *metav1.APIResourceList) {
	if list == nil {
		return
	}
	d.Versions = append(d.Versions, schema.GroupVersion{Group: group, Version: version})
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") {
			resource := Resource{schema.GroupVersionResource{Group: group, Version: version, Resource: r.Name}, r.Kind}
			aliases := slices.DeleteFunc(append(r.ShortNames, r.SingularName), func(name string) bool {
				return name == "" || strings.EqualFold(name, r.Kind)
			})
			d.Resources = append(d.Resources, Served{resource, r.Namespaced, r.Verbs, aliases, r.Categories})
		}
	}
}

func (c *restClient) CRD(ctx context.Context, name string) (CRD, error) {
	var crd struct {
		Spec struct {
			Scope    string
			Versions []struct {
				Name            string
				Storage, Served bool
			}
		}
		Status struct {
			Conditions []struct{ Type, Status string }
		}
	}
	err := c.do(ctx, request{method: http.MethodGet, resource: CRDs, name: name, accept: jsonType}, func(body reply) error {
		return json.Unmarshal(body.data, &crd)
	})
	if err != nil {
		return CRD{}, fmt.Errorf("read the CRD %s: %w", name, err)
	}
	d := CRD{Namespaced: crd.Spec.Scope == "Namespaced"}
	for _, version := range crd.Spec.Versions {
		d.Served = d.Served || version.Served
		if version.Storage {
			d.Storage = version.Name
		}
	}
	for _, condition := range crd.Status.Conditions {
		accepts := condition.Type == "Established" || condition.Type == "NamesAccepted"
		d.Accepted = d.Accepted || accepts && condition.Status == "True"
	}
	return d, nil
}
