package kube

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const largestEvent = 16 << 20

func (c *restClient) Watch(ctx context.Context, r Resource, options WatchOptions, deliver func(WatchEvent)) error {
	return c.watch(ctx, r, options, acceptObject, func(what watch.EventType, body reply) error {
		o, err := body.object(r.GroupKind())
		if err == nil {
			deliver(WatchEvent{Type: what, Object: o})
		}
		return err
	})
}

func (c *restClient) watch(
	ctx context.Context, r Resource, options WatchOptions, accept string, deliver func(watch.EventType, reply) error,
) error {
	// The deadline is for a proxy that keeps a dead watch open.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(options.Seconds)*time.Second+requestTimeout)
	defer cancel()
	response, err := c.open(ctx, request{
		method: http.MethodGet, resource: r, namespace: options.Namespace, accept: accept,
		query: url.Values{
			"watch": {"true"}, "allowWatchBookmarks": {"true"},
			"resourceVersion": {options.Version}, "timeoutSeconds": {strconv.Itoa(options.Seconds)},
		},
	})
	if err != nil {
		return err
	}
	defer response.Body.Close()

	next := jsonEvents(response.Body)
	if isProtobuf(response) {
		next = protobufEvents(response.Body)
	}
	for {
		var raw metav1.WatchEvent
		if err := next(&raw); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w: %w", ErrInterrupted, err)
		}
		what, body := watch.EventType(raw.Type), reply{raw.Object.Raw, isProtobuf(response)}
		if what == watch.Error {
			status, _ := body.status()
			return &apierrors.StatusError{ErrStatus: status}
		}
		if err := deliver(what, body); err != nil {
			return err
		}
	}
}

// ErrInterrupted marks a watch that began well and was cut off, so that it can be resumed.
var ErrInterrupted = errors.New("the watch was cut off")

func jsonEvents(body io.Reader) func(*metav1.WatchEvent) error {
	decoder := json.NewDecoder(body)
	return func(event *metav1.WatchEvent) error { return decoder.Decode(event) }
}

// protobufEvents reads frames that each start with their length.
func protobufEvents(body io.Reader) func(*metav1.WatchEvent) error {
	var frame []byte
	var header [4]byte
	return func(event *metav1.WatchEvent) error {
		if _, err := io.ReadFull(body, header[:]); err != nil {
			return err
		}
		size := int(binary.BigEndian.Uint32(header[:]))
		if size > largestEvent {
			return fmt.Errorf("an event of %d bytes is too large", size)
		}
		frame = slices.Grow(frame[:0], size)[:size]
		if _, err := io.ReadFull(body, frame); err != nil {
			return fmt.Errorf("in the middle of an event: %s", err.Error()) // not an orderly end, even if it is EOF
		}
		return event.Unmarshal(frame)
	}
}
