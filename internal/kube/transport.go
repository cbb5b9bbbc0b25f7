package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

type request struct {
	method          string
	resource        Resource
	namespace, name string
	subresource     string
	query           url.Values
	accept          string
	contentType     string
	body            []byte
}

// reply is a body, good only during the call that it is passed to.
type reply struct {
	data     []byte
	protobuf bool
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// do sends a request with a deadline and hands a successful reply to read.
func (c *restClient) do(ctx context.Context, r request, read func(reply) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.requestTimeout)
	defer cancel()
	response, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(response.Body); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return read(reply{buffer.Bytes(), isProtobuf(response)})
}

// open returns the response if it is a success.
func (c *restClient) open(ctx context.Context, r request) (*http.Response, error) {
	target, err := c.url(r)
	if err != nil {
		return nil, err
	}
	message, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	message.Header.Set("Accept", r.accept)
	if r.body != nil {
		message.Header.Set("Content-Type", cmp.Or(r.contentType, jsonType))
	}
	response, err := c.http.Do(message)
	if err != nil {
		return nil, transportError(err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, refusal(r, response)
	}
	return response, nil
}

func (c *restClient) url(r request) (string, error) {
	segments := []string{strings.TrimSuffix(c.base.Path, "/"), "apis", r.resource.Group, r.resource.Version}
	if r.resource.Group == "" {
		segments = append(segments[:1], "api", r.resource.Version)
	}
	if r.namespace != "" {
		segments = append(segments, "namespaces", r.namespace)
	}
	segments = append(segments, r.resource.Resource)
	if r.name != "" {
		segments = append(segments, r.name)
	}
	if r.subresource != "" {
		segments = append(segments, r.subresource)
	}
	// An owner reference can name anything, and must not steer the request elsewhere.
	for _, segment := range []string{r.namespace, r.name} {
		if faults := rest.IsValidPathSegmentName(segment); len(faults) > 0 {
			return "", fmt.Errorf("%q cannot be a name: it %s", segment, faults[0])
		}
	}
	target := c.base
	target.Path, target.RawPath, target.RawQuery = strings.Join(segments, "/"), "", r.query.Encode()
	return target.String(), nil
}

func transportError(err error) error {
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		if LoginRefused(failed.Err) {
			return failed.Err
		}
		return fmt.Errorf("%w: %w", ErrUnreachable, failed.Err)
	}
	return err
}

func isProtobuf(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), protobufType)
}

func refusal(r request, response *http.Response) error {
	data, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // a part of it is enough for the message
	wait, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	status, ok := reply{data, isProtobuf(response)}.status()
	if !ok || status.Status != metav1.StatusFailure {
		text := strings.TrimSpace(string(data[:min(len(data), 200)]))
		return apierrors.NewGenericServerResponse(response.StatusCode, r.method, r.resource.GroupResource(), "", text, wait, true)
	}
	status.Code = int32(response.StatusCode)
	if wait > 0 {
		status.Details = cmp.Or(status.Details, &metav1.StatusDetails{})
		status.Details.RetryAfterSeconds = int32(min(wait, 3600))
	}
	return &apierrors.StatusError{ErrStatus: status}
}

func withJSON[Body any](r request, body Body) (request, error) {
	var err error
	r.body, err = json.Marshal(body)
	return r, err
}
