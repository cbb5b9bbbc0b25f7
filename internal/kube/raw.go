package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// Raw is a Client that also reads objects as the JSON that the server sent, for a caller that stores them.
type Raw struct {
	Client
	rest *restClient
}

// NewRaw is [New] for a real server.
func NewRaw(config *rest.Config) (*Raw, error) {
	c, err := newREST(config)
	return &Raw{c, c}, err
}

// RawListOptions selects a page.
type RawListOptions struct {
	Namespace string
	// Version, unless empty, is the exact moment to list.
	Version  string
	Limit    int
	Continue string
	// Whole asks for more than the metadata.
	Whole bool
}

// RawPage is a part of a list. The items of a built-in kind do not state their kind.
type RawPage struct {
	Kind     string            `json:"kind"`
	Metadata metav1.ListMeta   `json:"metadata"`
	Items    []json.RawMessage `json:"items"`
}

// ListRaw reads one page.
func (c *Raw) ListRaw(ctx context.Context, r Resource, options RawListOptions) (page RawPage, _ error) {
	query := url.Values{"limit": {strconv.Itoa(options.Limit)}}
	if options.Continue != "" {
		query.Set("continue", options.Continue)
	} else if options.Version != "" {
		query.Set("resourceVersion", options.Version)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	list := request{method: http.MethodGet, resource: r, namespace: options.Namespace, query: query, accept: jsonType}
	if !options.Whole {
		list.accept = jsonType + asList + jsonType
	}
	err := c.rest.do(ctx, list, func(body reply) error { return json.Unmarshal(body.data, &page) })
	if err == nil && !strings.HasSuffix(page.Kind, "List") { // anything else would pass for an empty list
		err = fmt.Errorf("the reply to a list of %s is of kind %q", r, page.Kind)
	}
	return page, err
}

// WatchRaw is [Client.Watch], of whole objects or of their metadata. It ends with the first error of deliver.
func (c *Raw) WatchRaw(
	ctx context.Context, r Resource, options WatchOptions, whole bool, deliver func(watch.EventType, []byte) error,
) error {
	accept := jsonType
	if !whole {
		accept = jsonType + asObject + jsonType
	}
	return c.rest.watch(ctx, r, options, accept, func(what watch.EventType, body reply) error { return deliver(what, body.data) })
}

// Expired reports that the server no longer has the version that was asked for.
func Expired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

// OldestWatchable is where a watch that has [Expired] can start. A watch cache says so, and for etcd it is zero.
func OldestWatchable(err error) (oldest uint64) {
	var refusal *apierrors.StatusError
	if errors.As(err, &refusal) {
		var refused uint64
		_, _ = fmt.Sscanf(refusal.Error(), "too old resource version: %d (%d)", &refused, &oldest) // else it stays zero
	}
	return oldest
}
