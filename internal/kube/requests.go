package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

const (
	jsonType     = "application/json"
	protobufType = "application/vnd.kubernetes.protobuf"

	asObject     = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1,"
	asList       = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,"
	acceptObject = protobufType + asObject + jsonType + asObject + jsonType
	acceptList   = protobufType + asList + jsonType + asList + jsonType
)

func (c *restClient) List(ctx context.Context, r Resource, options ListOptions) (page Page, err error) {
	query := url.Values{}
	if options.Limit > 0 {
		query.Set("limit", strconv.Itoa(options.Limit))
	}
	if options.Continue != "" {
		query.Set("continue", options.Continue)
	}
	if options.NotOlderThan != "" {
		query.Set("resourceVersion", options.NotOlderThan)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchNotOlderThan))
	}
	if options.Labels != "" {
		query.Set("labelSelector", options.Labels)
	}
	list := request{method: http.MethodGet, resource: r, namespace: options.Namespace, query: query, accept: acceptList}
	err = c.do(ctx, list, func(body reply) (err error) {
		page, err = body.page(r.GroupKind())
		return err
	})
	return page, err
}

func (c *restClient) Get(ctx context.Context, r Resource, namespace, name string) (graph.Object, error) {
	if name == "" {
		return graph.Object{}, errors.New("an object's name cannot be empty")
	}
	o, err := c.object(ctx, request{method: http.MethodGet, resource: r, namespace: namespace, name: name})
	if AbsentOnGet(err, r, namespace, name) {
		return o, apierrors.NewNotFound(r.GroupResource(), name) // as Absent knows it
	}
	return o, err
}

func (c *restClient) Delete(
	ctx context.Context, r Resource, namespace, name string, options metav1.DeleteOptions,
) (left *graph.Object, err error) {
	if name == "" { // which would delete the whole collection
		return nil, errors.New("an object's name cannot be empty")
	}
	remove := request{method: http.MethodDelete, resource: r, namespace: namespace, name: name, accept: acceptObject}
	remove, err = withJSON(remove, options)
	if err != nil {
		return nil, err
	}
	err = c.do(ctx, remove, func(body reply) error {
		if status, ok := body.status(); ok && status.Status != metav1.StatusFailure {
			return nil
		}
		// Some kinds answer with the last state of the object that is gone.
		o, err := body.object(r.GroupKind())
		if err == nil && o.Name != name {
			return fmt.Errorf("the reply to the DELETE of %s %s is neither a success nor that object", r, name)
		}
		if !o.Deadline.IsZero() {
			left = &o
		}
		return err
	})
	return left, err
}

func (c *restClient) Patch(ctx context.Context, r Resource, namespace, name string, patch Patch) (graph.Object, error) {
	change, err := withJSON(request{
		method: http.MethodPatch, resource: r, namespace: namespace, name: name, contentType: string(types.JSONPatchType),
	}, patch)
	if err != nil {
		return graph.Object{}, err
	}
	return c.object(ctx, change)
}

func (c *restClient) Create(ctx context.Context, r Resource, meta metav1.ObjectMeta) (graph.Object, error) {
	create, err := withJSON(request{method: http.MethodPost, resource: r, namespace: meta.Namespace}, metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: r.GroupVersion().String(), Kind: r.Kind}, ObjectMeta: meta,
	})
	if err != nil {
		return graph.Object{}, err
	}
	return c.object(ctx, create)
}

func (c *restClient) object(ctx context.Context, r request) (o graph.Object, err error) {
	r.accept = acceptObject
	err = c.do(ctx, r, func(body reply) (err error) {
		o, err = body.object(r.resource.GroupKind())
		if err == nil && o.Name == "" {
			return fmt.Errorf("the reply for %s %s is not an object", r.resource, r.name)
		}
		return err
	})
	return o, err
}

func (c *restClient) RecordEvent(ctx context.Context, event Event) error {
	const longestMessage = 1024
	about, now := event.About, metav1.Now()
	stored := corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "cascadegc-", Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: event.APIVersion, Kind: about.Kind.Kind, Namespace: about.Namespace, Name: about.Name, UID: about.UID,
		},
		Type: corev1.EventTypeNormal, Reason: event.Reason,
		Message: strings.ToValidUTF8(event.Message[:min(len(event.Message), longestMessage)], ""),
		Source:  corev1.EventSource{Component: "cascadegc"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if event.Warning {
		stored.Type = corev1.EventTypeWarning
	}
	create := request{method: http.MethodPost, resource: events, namespace: stored.Namespace, accept: acceptObject}
	create, err := withJSON(create, stored)
	if err != nil {
		return err
	}
	return c.do(ctx, create, func(reply) error { return nil })
}
