package kube

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/rest"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

var widgets = Resource{schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}, "Widget"}

func serve(t *testing.T, handler http.HandlerFunc) Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect(t, server.URL)
}

func connect(t *testing.T, host string) Client {
	client, err := New(&rest.Config{Host: host})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func answer(code int, contentType string, body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(code)
		_, _ = w.Write(body)
	}
}

// encode uses the API server's own encoders.
func encode(t testing.TB, contentType string, o runtime.Object) []byte {
	data, err := json.Marshal(o)
	if contentType == protobufType {
		data, err = runtime.Encode(protobuf.NewSerializer(nil, nil), o)
	}
	require.NoError(t, err)
	return data
}

func inBothEncodings(t *testing.T, test func(t *testing.T, contentType string)) {
	t.Run("protobuf", func(t *testing.T) { test(t, protobufType) })
	t.Run("json", func(t *testing.T) { test(t, jsonType) })
}

func statusOf(status metav1.Status) *metav1.Status {
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return &status
}

func item(meta metav1.ObjectMeta) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"}, ObjectMeta: meta}
}

func listOf(meta metav1.ListMeta, items ...metav1.ObjectMeta) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"}, ListMeta: meta}
	for _, meta := range items {
		list.Items = append(list.Items, *item(meta))
	}
	return list
}

// Two objects as the server stores them, and as the client must read them.
var (
	deadline = time.Date(2026, 3, 1, 12, 0, 30, 0, time.UTC)

	plainMeta = metav1.ObjectMeta{Namespace: "shop", Name: "plain", UID: "u1", ResourceVersion: "7"}
	plain     = graph.Object{Identity: graph.Identity{Kind: widgets.GroupKind(), Namespace: "shop", Name: "plain", UID: "u1"}, Version: "7"}

	fullMeta = metav1.ObjectMeta{
		Namespace: "shop", Name: "full", GenerateName: "fu", UID: "u2", ResourceVersion: "8", Generation: 3,
		CreationTimestamp: metav1.NewTime(deadline.Add(-time.Hour)),
		DeletionTimestamp: ptr.To(metav1.NewTime(deadline)), DeletionGracePeriodSeconds: ptr.To(int64(30)),
		Labels:      map[string]string{annotations.Protect: "false"},
		Annotations: map[string]string{annotations.Protect: "", "example.com/note": "x"},
		Finalizers:  []string{"example.com/hold", graph.FinalizerForeground},
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", UID: "o1", BlockOwnerDeletion: ptr.To(true)},
			{APIVersion: "v1", Kind: "Secret", Name: "key", UID: "o2", Controller: ptr.To(true)},
		},
		ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "kubectl"}},
	}
	full = graph.Object{
		Identity: graph.Identity{Kind: widgets.GroupKind(), Namespace: "shop", Name: "full", UID: "u2"}, Version: "8",
		Deadline: deadline, Grace: 30, Marks: &graph.Marks{Protected: true},
		Finalizers: []string{"example.com/hold", graph.FinalizerForeground},
		Owners: []graph.Reference{
			{Kind: schema.GroupKind{Group: "apps", Kind: "Deployment"}, Name: "web", UID: "o1", Blocking: true},
			{Kind: schema.GroupKind{Kind: "Secret"}, Name: "key", UID: "o2"},
		},
	}
)
