//go:build go1.25

package kube

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// watchThrough returns how long an hour's watch lasted, and how it ended.
func watchThrough(t *testing.T, transport roundTripper) (time.Duration, error) {
	client, err := New(&rest.Config{Host: "http://cluster.invalid", Transport: transport})
	require.NoError(t, err)
	began := time.Now()
	err = client.Watch(t.Context(), widgets, WatchOptions{Version: "6", Seconds: 3600}, func(WatchEvent) {})
	return time.Since(began), err
}

func TestAWatchIsCutOffOnceItFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bookmark := frame(t, jsonType, watch.Bookmark, item(metav1.ObjectMeta{ResourceVersion: "7"}))
		lasted, err := watchThrough(t, func(r *http.Request) (*http.Response, error) {
			body, sent := io.Pipe()
			context.AfterFunc(r.Context(), func() { sent.CloseWithError(r.Context().Err()) })
			go func() {
				for range 20 {
					Sleep(r.Context(), time.Minute)
					_, _ = sent.Write(bookmark)
				}
			}()
			return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
		})
		require.ErrorIs(t, err, ErrInterrupted)
		assert.GreaterOrEqual(t, lasted, 25*time.Minute)
		assert.LessOrEqual(t, lasted, 30*time.Minute)
	})
}

func TestAWatchThatNeverOpensTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lasted, err := watchThrough(t, func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.LessOrEqual(t, lasted, 10*time.Minute)
	})
}
