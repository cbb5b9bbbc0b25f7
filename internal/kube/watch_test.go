package kube

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
)

func frame(t *testing.T, contentType string, eventType watch.EventType, o runtime.Object) []byte {
	event := &metav1.WatchEvent{Type: string(eventType), Object: runtime.RawExtension{Raw: encode(t, contentType, o)}}
	if contentType == jsonType {
		return encode(t, jsonType, event)
	}
	message, err := event.Marshal()
	require.NoError(t, err)
	var framed bytes.Buffer
	_, err = protobuf.LengthDelimitedFramer.NewFrameWriter(&framed).Write(message)
	require.NoError(t, err)
	return framed.Bytes()
}

func watchAll(t *testing.T, client Client) (events []WatchEvent, _ error) {
	err := client.Watch(t.Context(), widgets, WatchOptions{Version: "6", Seconds: 60}, func(e WatchEvent) { events = append(events, e) })
	return events, err
}

func TestWatchDeliversEachEventHoweverItIsSplit(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, contentType string) {
		stream := bytes.Join([][]byte{
			frame(t, contentType, watch.Deleted, item(fullMeta)),
			frame(t, contentType, watch.Added, item(plainMeta)),
			frame(t, contentType, watch.Bookmark, item(metav1.ObjectMeta{ResourceVersion: "12"})),
		}, nil)
		events, err := watchAll(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "allowWatchBookmarks=true&resourceVersion=6&timeoutSeconds=60&watch=true", r.URL.RawQuery)
			w.Header().Set("Content-Type", contentType+";stream=watch")
			for _, b := range stream {
				_, _ = w.Write([]byte{b})
				_ = http.NewResponseController(w).Flush()
			}
		}))
		require.NoError(t, err)
		require.Len(t, events, 3)
		assert.Equal(t, []WatchEvent{{watch.Deleted, full}, {watch.Added, plain}}, events[:2])
		assert.Equal(t, watch.Bookmark, events[2].Type)
		assert.Equal(t, "12", events[2].Object.Version)
	})
}

func TestAWatchThatIsCutOffAnywhereSaysSo(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, contentType string) {
		one := frame(t, contentType, watch.Added, item(plainMeta))
		for _, cut := range []int{1, 3, 4, 5, len(one) / 2, len(one) - 1} {
			events, err := watchAll(t, serve(t, answer(http.StatusOK, contentType, append(bytes.Clone(one), one[:cut]...))))
			assert.ErrorIs(t, err, ErrInterrupted, "after %d bytes", cut)
			assert.Equal(t, []WatchEvent{{watch.Added, plain}}, events)
		}
		_, err := watchAll(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			answer(http.StatusOK, contentType, one)(w, r)
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}))
		assert.ErrorIs(t, err, ErrInterrupted, "between two events")
	})
}

func TestAnErrorEventEndsTheWatch(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, contentType string) {
		expired := frame(t, contentType, watch.Error, statusOf(apierrors.NewResourceExpired("too old").ErrStatus))
		events, err := watchAll(t, serve(t, answer(http.StatusOK, contentType, append(expired, frame(t, contentType, watch.Added, item(plainMeta))...))))
		assert.True(t, apierrors.IsResourceExpired(err), err)
		assert.NotErrorIs(t, err, ErrInterrupted)
		assert.Empty(t, events)
	})
}

func TestAFrameOfAbsurdSizeIsNotAllocated(t *testing.T) {
	_, err := watchAll(t, serve(t, answer(http.StatusOK, protobufType, []byte("<html>"))))
	assert.ErrorContains(t, err, "too large")
}
