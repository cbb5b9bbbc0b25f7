package kube

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	largestEvent   = 16 << 20
	longestSilence = 5 * time.Minute // and up to as much again, so that silent watches do not all end together
)

// LongWatch is the seconds to ask for when a watch is to go on: the API server's own default. They vary, so that
// the watches do not all end together. With a thousand kinds, resuming them is most of what an idle collector asks.
func LongWatch() int { return 1800 + rand.IntN(1800) }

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
	// A proxy can keep a dead watch open. A live one has a bookmark each minute, or else loses nothing by being resumed.
	patience := min(time.Duration(options.Seconds)*time.Second+requestTimeout, wait.Jitter(longestSilence, 1))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()
	response, err := c.open(ctx, request{
		method: http.MethodGet, resource: r, namespace: options.Namespace, accept: accept,
		query: url.Values{
			"watch": {"true"}, "allowWatchBookmarks": {"true"},
			"resourceVersion": {options.Version}, "timeoutSeconds": {strconv.Itoa(options.Seconds)},
		},
	})
	if err != nil {
		if cause := context.Cause(ctx); errors.Is(cause, context.DeadlineExceeded) {
			return fmt.Errorf("%w: %w", ErrUnreachable, cause)
		}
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
		silence.Reset(patience)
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
