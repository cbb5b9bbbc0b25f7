package memcluster

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// Client is the cluster as the collector sees it. Its changes carry the actor's name.
func (c *Cluster) Client(actor string) kube.Client { return client{c, actor} }

type client struct {
	*Cluster
	actor string
}

// notRouted is the 404 of a server that does not know the path.
func notRouted() error {
	const body = "404 page not found"
	return apierrors.NewGenericServerResponse(http.StatusNotFound, http.MethodGet, schema.GroupResource{}, "", body, 0, true)
}

var allVerbs = []string{"create", "delete", "get", "list", "patch", "watch"}

func (c client) Discover(context.Context) (found kube.Discovery, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.tables {
		found.Resources = append(found.Resources, kube.Served{Resource: t.Resource, Namespaced: t.Namespaced, Verbs: allVerbs})
		if !slices.Contains(found.Versions, t.GroupVersion()) {
			found.Versions = append(found.Versions, t.GroupVersion())
		}
	}
	return found, nil
}

func (c client) CRD(_ context.Context, name string) (kube.CRD, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.tables {
		if t.String() == name {
			return kube.CRD{Namespaced: t.Namespaced, Storage: t.Version, Accepted: true, Served: true}, nil
		}
	}
	return kube.CRD{}, apierrors.NewNotFound(crds.GroupResource(), name)
}

func (c client) List(_ context.Context, r kube.Resource, options kube.ListOptions) (kube.Page, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tables[r.GroupKind()]
	if t == nil {
		return kube.Page{}, notRouted()
	}
	page, continued := t.pages[options.Continue]
	switch {
	case continued:
		delete(t.pages, options.Continue)
	case options.Continue != "":
		return kube.Page{}, errExpired()
	case options.NotOlderThan != "":
		var err error
		if page, err = c.oldestList(t, options); err != nil {
			return kube.Page{}, err
		}
	default:
		selector, err := labels.Parse(options.Labels)
		if err != nil {
			return kube.Page{}, apierrors.NewBadRequest(err.Error())
		}
		page = kube.Page{Objects: t.list(options.Namespace), Version: c.version()}
		page.Objects = slices.DeleteFunc(page.Objects, func(o graph.Object) bool {
			return !selector.Matches(labels.Set(t.objects[o.Namespace][o.Name].meta.Labels))
		})
	}
	if options.Limit > 0 && len(page.Objects) > options.Limit {
		const mostOpenLists = 16 // the rest are lists that nobody went on with
		if len(t.pages) == mostOpenLists {
			clear(t.pages)
		}
		c.tokens++
		page.Continue, page.Remaining = strconv.Itoa(c.tokens), len(page.Objects)-options.Limit
		t.pages[page.Continue] = kube.Page{Objects: page.Objects[options.Limit:], Version: page.Version}
		page.Objects = page.Objects[:options.Limit]
	}
	return page, nil
}

func (c client) Get(_ context.Context, r kube.Resource, namespace, name string) (graph.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, s, err := c.find(r.GroupKind(), namespace, name)
	if err != nil {
		return graph.Object{}, err
	}
	return s.object, nil
}

func (client) MayList(context.Context, kube.Resource, string) (bool, error) { return true, nil }

func (c client) Delete(
	_ context.Context, r kube.Resource, namespace, name string, options metav1.DeleteOptions,
) (*graph.Object, error) {
	return c.delete(c.actor, r.GroupKind(), namespace, name, options)
}

func (c client) Patch(_ context.Context, r kube.Resource, namespace, name string, patch kube.Patch) (graph.Object, error) {
	return c.update(c.actor, r.GroupKind(), namespace, name, func(meta *metav1.ObjectMeta) error { return applyPatch(meta, patch) })
}

func (c client) Create(_ context.Context, r kube.Resource, meta metav1.ObjectMeta) (graph.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.create(c.actor, r.GroupKind(), meta, apiserver.TraitsOf(r.GroupKind()))
}

func (c client) RecordEvent(_ context.Context, event kube.Event) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, event)
	return nil
}

func (client) Close() {}
