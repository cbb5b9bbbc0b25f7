package kube

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

type received struct {
	method, contentType, body string
	url                       *url.URL
}

// recording answers alike to everything, below a path as some proxies have.
func recording(t *testing.T, body []byte) (Client, <-chan received) {
	requests := make(chan received, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		requests <- received{r.Method, r.Header.Get("Content-Type"), string(sent), r.URL}
		answer(http.StatusOK, jsonType, body)(w, r)
	}))
	t.Cleanup(server.Close)
	return connect(t, server.URL+"/clusters/a/"), requests
}

func TestAListIsAConsistentReadUnlessItNamesAVersion(t *testing.T) {
	client, requests := recording(t, encode(t, jsonType, listOf(metav1.ListMeta{})))
	_, err := client.List(t.Context(), widgets, ListOptions{Namespace: "shop", Limit: 5, Continue: "a&b", Labels: "!x"})
	require.NoError(t, err)
	assert.Equal(t, "/clusters/a/apis/example.com/v1/namespaces/shop/widgets?continue=a%26b&labelSelector=%21x&limit=5", (<-requests).url.String())
	_, err = client.List(t.Context(), Resource{corev1.SchemeGroupVersion.WithResource("nodes"), "Node"}, ListOptions{})
	require.NoError(t, err)
	assert.Equal(t, "/clusters/a/api/v1/nodes", (<-requests).url.String())
	_, err = client.List(t.Context(), widgets, ListOptions{NotOlderThan: "7"})
	require.NoError(t, err)
	assert.Equal(t, "resourceVersion=7&resourceVersionMatch=NotOlderThan", (<-requests).url.RawQuery)
}

func TestWritesCarryTheirConditions(t *testing.T) {
	client, requests := recording(t, encode(t, jsonType, item(fullMeta)))
	_, err := client.Delete(t.Context(), widgets, "shop", "full", metav1.DeleteOptions{
		GracePeriodSeconds: ptr.To(int64(0)), Preconditions: &metav1.Preconditions{UID: &full.UID, ResourceVersion: &full.Version},
	})
	require.NoError(t, err)
	assert.JSONEq(t, `{"gracePeriodSeconds":0,"preconditions":{"uid":"u2","resourceVersion":"8"}}`, (<-requests).body)

	_, err = client.Patch(t.Context(), widgets, "shop", "full", RemoveFinalizer(full, "foregroundDeletion"))
	require.NoError(t, err)
	patch := <-requests
	assert.Equal(t, "application/json-patch+json", patch.contentType)
	assert.JSONEq(t, `[{"op":"test","path":"/metadata/uid","value":"u2"},
		{"op":"test","path":"/metadata/finalizers/1","value":"foregroundDeletion"},{"op":"remove","path":"/metadata/finalizers/1"}]`, patch.body)
}

func TestANameCannotSteerARequest(t *testing.T) {
	client, requests := recording(t, encode(t, jsonType, item(plainMeta)))
	for _, at := range [][2]string{{"shop", ""}, {"shop", "."}, {"shop", ".."}, {"shop", "a/status"}, {"shop", "%2e%2e"}, {"..", "a"}, {"a/b", "c"}} {
		_, err := client.Get(t.Context(), widgets, at[0], at[1])
		assert.Error(t, err, at)
		assert.False(t, Absent(err, widgets, at[1]))
		_, err = client.Delete(t.Context(), widgets, at[0], at[1], metav1.DeleteOptions{})
		assert.Error(t, err, at)
	}
	require.Empty(t, requests)

	for _, name := range []string{"system:node", "a?watch=true", "a#b", "a b\n", "é"} {
		_, err := client.Get(t.Context(), widgets, "", name)
		require.NoError(t, err)
		sent := (<-requests).url
		assert.Equal(t, "/clusters/a/apis/example.com/v1/widgets/"+name, sent.Path)
		assert.Empty(t, sent.RawQuery)
	}
}

func TestOnlyA404ThatNamesTheObjectIsAbsence(t *testing.T) {
	notFound := func(resource, name string) *metav1.Status {
		return statusOf(apierrors.NewNotFound(schema.GroupResource{Resource: resource}, name).ErrStatus)
	}
	inBothEncodings(t, func(t *testing.T, contentType string) {
		status := func(code int, s *metav1.Status) http.HandlerFunc {
			return answer(code, contentType, encode(t, contentType, s))
		}
		for name, c := range map[string]struct {
			handler http.HandlerFunc
			absent  bool
		}{
			"by resource":    {status(http.StatusNotFound, notFound("widgets", "a")), true},
			"by kind":        {status(http.StatusNotFound, notFound("Widget", "a")), true},
			"another name":   {status(http.StatusNotFound, notFound("widgets", "b")), false},
			"its namespace":  {status(http.StatusNotFound, notFound("namespaces", "a")), false},
			"no details":     {status(http.StatusNotFound, statusOf(metav1.Status{Status: metav1.StatusFailure, Reason: metav1.StatusReasonNotFound})), false},
			"another code":   {status(http.StatusBadGateway, notFound("widgets", "a")), false},
			"as a success":   {status(http.StatusOK, notFound("widgets", "a")), false},
			"not yet routed": {http.NotFound, false},
			"no body":        {answer(http.StatusNotFound, contentType, nil), false},
		} {
			_, err := serve(t, c.handler).Get(t.Context(), widgets, "shop", "a")
			require.Error(t, err, name)
			assert.Equal(t, c.absent, Absent(err, widgets, "a"), name)
		}
	})
}

func TestDeleteSaysWhetherTheObjectIsLeft(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, contentType string) {
		for _, gone := range [][]byte{encode(t, contentType, statusOf(metav1.Status{Status: metav1.StatusSuccess})), encode(t, contentType, item(plainMeta))} {
			left, err := serve(t, answer(http.StatusOK, contentType, gone)).Delete(t.Context(), widgets, "shop", "plain", metav1.DeleteOptions{})
			require.NoError(t, err)
			assert.Nil(t, left)
		}
		client := serve(t, answer(http.StatusAccepted, contentType, encode(t, contentType, item(fullMeta))))
		left, err := client.Delete(t.Context(), widgets, "shop", "full", metav1.DeleteOptions{})
		require.NoError(t, err)
		assert.Equal(t, &full, left)
	})
}

// "Gone" is a proof of absence, on which the object's dependents are deleted.
func TestDeleteTakesNothingElseForGone(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"empty object":     answer(http.StatusOK, jsonType, []byte("{}")),
		"a login page":     answer(http.StatusOK, "text/html", []byte("<html>")),
		"a failure as 200": answer(http.StatusOK, jsonType, encode(t, jsonType, statusOf(metav1.Status{Status: metav1.StatusFailure}))),
		"a redirect, which turns it into a GET": func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodDelete {
				http.Redirect(w, r, "/moved", http.StatusMovedPermanently)
			} else {
				answer(http.StatusOK, jsonType, encode(t, jsonType, item(plainMeta)))(w, r)
			}
		},
	} {
		_, err := serve(t, handler).Delete(t.Context(), widgets, "shop", "plain", metav1.DeleteOptions{})
		assert.Error(t, err, name)
	}
}

func TestRetryAfterIsReturnedAndNeverSleptOn(t *testing.T) {
	tooMany := apierrors.NewTooManyRequests("busy", 0).ErrStatus
	withDetails := tooMany
	withDetails.Details = &metav1.StatusDetails{Name: "a"}
	for name, body := range map[string][]byte{
		"text": []byte("Too many requests"), "status": encode(t, jsonType, statusOf(tooMany)), "details": encode(t, jsonType, statusOf(withDetails)),
	} {
		var requests atomic.Int32
		client := serve(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", "600")
			answer(http.StatusTooManyRequests, jsonType, body)(w, r)
		})
		_, err := client.Get(t.Context(), widgets, "shop", "a")
		wait, overloaded := Overloaded(err)
		assert.True(t, overloaded, name)
		assert.Equal(t, 10*time.Minute, wait, name)
		assert.EqualValues(t, 1, requests.Load(), name)

		_, err = client.Discover(t.Context())
		assert.True(t, apierrors.IsTooManyRequests(err), "%s: %v", name, err)
		assert.NotErrorIs(t, err, context.DeadlineExceeded)
	}
}

func TestNoAnswerIsToldFromARefusedLogin(t *testing.T) {
	_, err := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }).Get(t.Context(), widgets, "shop", "a")
	assert.ErrorIs(t, err, ErrUnreachable)
	assert.False(t, LoginRefused(err))

	_, err = serve(t, answer(http.StatusUnauthorized, jsonType, nil)).Discover(t.Context())
	assert.True(t, LoginRefused(err), err)

	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	_, err = connect(t, untrusted.URL).Discover(t.Context())
	assert.True(t, LoginRefused(err), err)
	assert.NotErrorIs(t, err, ErrUnreachable)
}

func TestNotifyCutsALongMessageBetweenCharacters(t *testing.T) {
	client, requests := recording(t, nil)
	about := plain.Identity
	about.Namespace = ""
	require.NoError(t, client.RecordEvent(t.Context(), Event{About: about, Warning: true, Reason: "Stuck", Message: strings.Repeat("€", 1000)}))
	sent := <-requests
	assert.Equal(t, "/clusters/a/api/v1/namespaces/default/events", sent.url.Path)
	var event corev1.Event
	require.NoError(t, json.Unmarshal([]byte(sent.body), &event))
	assert.Equal(t, corev1.EventTypeWarning, event.Type)
	assert.Equal(t, plain.UID, event.InvolvedObject.UID)
	assert.Equal(t, strings.Repeat("€", 1024/utf8.RuneLen('€')), event.Message)
}
