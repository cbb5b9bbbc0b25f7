// Package kube is the one API client: the few requests that collection needs, on metadata
// alone, for a real cluster or one in memory, and the [Connection] that commands use.
package kube

import (
	"context"
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/graph"
)

// Client is a cluster. It is safe for concurrent use. No method retries or
// sleeps, and each but Watch has a deadline. An empty namespace means a
// cluster-scoped object, or every namespace.
type Client interface {
	Discover(ctx context.Context) (Discovery, error)
	// CRD reads a CustomResourceDefinition.
	CRD(ctx context.Context, name string) (CRD, error)

	// List reads one page. A list is a consistent read, unless it sets NotOlderThan.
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

// ListOptions selects a page.
type ListOptions struct {
	Namespace string
	Labels    string
	Limit     int
	Continue  string
	// NotOlderThan lets the server answer from its cache, once that has reached this version. It is for a first page.
	NotOlderThan string
}

// Page is a part of a list.
type Page struct {
	Objects   []graph.Object
	Version   string
	Continue  string // empty on the last page
	Remaining int    // zero if the server does not say
}

// NextLimit is the size of the next page of a list of metadata. The server walks all the remaining objects
// for each page, so pages of a fixed size would cost it the square of their number.
func NextLimit(limit, remaining int) int {
	const mostPages, largest = 20, 20_000
	return max(limit, min(remaining/mostPages, largest))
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
