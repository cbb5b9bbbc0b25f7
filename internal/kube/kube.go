// Package kube is the few requests that collection needs, on metadata alone.
// It is the one seam between cascadegc and a cluster, real or in memory.
package kube

import (
	"context"
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// Client is a cluster. It is safe for concurrent use. No method retries or
// sleeps, and each but Watch has a deadline. An empty namespace means a
// cluster-scoped object, or every namespace.
type Client interface {
	Discover(ctx context.Context) (Discovery, error)
	// CRD reads a CustomResourceDefinition.
	CRD(ctx context.Context, name string) (CRD, error)

	// List reads one page. A list is always a consistent read.
	List(ctx context.Context, r Resource, options ListOptions) (Page, error)
	// Watch calls deliver for each event, bookmarks included, until the watch ends.
	// It returns nil if the server ended it in good order.
	Watch(ctx context.Context, r Resource, options WatchOptions, deliver func(WatchEvent)) error
	Get(ctx context.Context, r Resource, namespace, name string) (graph.Object, error)
	// MayList asks the server's authorizer, with a SelfSubjectAccessReview.
	MayList(ctx context.Context, r Resource, namespace string) (bool, error)

	// Delete returns the object if it is still there, and nil if it is gone.
	Delete(ctx context.Context, r Resource, namespace, name string, options metav1.DeleteOptions) (*graph.Object, error)
	Patch(ctx context.Context, r Resource, namespace, name string, patch Patch) (graph.Object, error)
	// Create makes an object that has nothing but metadata.
	Create(ctx context.Context, r Resource, meta metav1.ObjectMeta) (graph.Object, error)
	// RecordEvent records a Kubernetes Event.
	RecordEvent(ctx context.Context, event Event) error

	// Namespace and UpdateNamespace are the only requests on a whole object.
	Namespace(ctx context.Context, name string) (*corev1.Namespace, error)
	UpdateNamespace(ctx context.Context, namespace *corev1.Namespace, part NamespacePart) (*corev1.Namespace, error)

	// Close releases the connections.
	Close()
}

// Resource is where the objects of a kind are served.
type Resource struct {
	schema.GroupVersionResource
	Kind string
}

// GroupKind is the kind of the resource's objects.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// String is the name that kubectl uses, as in "deployments.apps".
func (r Resource) String() string { return r.GroupResource().String() }

// The resources that say which other resources there are.
var (
	CRDs        = Resource{schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}, "CustomResourceDefinition"}
	APIServices = Resource{schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}, "APIService"}
)

// ListOptions selects a page.
type ListOptions struct {
	Namespace string
	Labels    string
	Limit     int
	Continue  string
}

// Page is a part of a list.
type Page struct {
	Objects   []graph.Object
	Version   string
	Continue  string // empty on the last page
	Remaining int    // zero if the server does not say
}

// WatchOptions says where a watch starts and how long it lasts.
type WatchOptions struct {
	Namespace string
	Version   string
	Seconds   int
}

// WatchEvent is one change. A bookmark's object has only a version.
type WatchEvent struct {
	Type   watch.EventType
	Object graph.Object
}

// Event is the content of a Kubernetes Event.
type Event struct {
	About      graph.Identity
	APIVersion string
	Warning    bool
	Reason     string
	Message    string
}

// ObjectOf keeps what collection needs of an object.
func ObjectOf(kind schema.GroupKind, meta metav1.Object) graph.Object {
	o := graph.Object{
		Identity: graph.Identity{Kind: kind, Namespace: meta.GetNamespace(), Name: meta.GetName(), UID: meta.GetUID()},
		Version:  meta.GetResourceVersion(), Finalizers: meta.GetFinalizers(), Marks: annotations.Read(kind, meta),
	}
	if deadline := meta.GetDeletionTimestamp(); deadline != nil {
		o.Deadline = deadline.UTC()
		if grace := meta.GetDeletionGracePeriodSeconds(); grace != nil {
			o.Grace = *grace
		}
	}
	for _, ref := range meta.GetOwnerReferences() {
		o.Owners = append(o.Owners, graph.Reference{
			Kind: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), Name: ref.Name, UID: ref.UID,
			Blocking: ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion,
		})
	}
	return o
}

// New connects to the cluster that config names. It ignores config's rate limit:
// a caller that has one waits for it, before whatever it checks or times.
func New(config *rest.Config) (Client, error) {
	if config == nil {
		return nil, errors.New("no client configuration")
	}
	if local, ok := config.Transport.(inProcess); ok {
		return local.Client, nil
	}
	return newREST(config)
}

// InProcess returns a configuration for which New gives client, so that the
// public packages need no second way to name a cluster.
func InProcess(client Client) *rest.Config {
	return &rest.Config{Host: "in-process", Transport: inProcess{client}}
}

type inProcess struct{ Client }

func (inProcess) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("an in-process cluster does not speak HTTP")
}
