package kube

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/objectmeta"
)

func TestListDecodesWhatTheServerEncodes(t *testing.T) {
	inBothEncodings(t, func(t *testing.T, contentType string) {
		swapped, wantSwapped := *fullMeta.DeepCopy(), full
		swapped.OwnerReferences, wantSwapped.Owners = fullMeta.OwnerReferences[1:], full.Owners[1:]
		list := listOf(metav1.ListMeta{ResourceVersion: "9", Continue: "more", RemainingItemCount: ptr.To(int64(5))}, fullMeta, plainMeta, swapped)
		page, err := serve(t, answer(http.StatusOK, contentType, encode(t, contentType, list))).List(t.Context(), widgets, ListOptions{})
		require.NoError(t, err)
		assert.Equal(t, Page{Objects: []graph.Object{full, plain, wantSwapped}, Version: "9", Continue: "more", Remaining: 5}, page)
	})
}

func TestAServerWithoutMetadataRepliesIsUnderstood(t *testing.T) {
	body := `{"kind":"WidgetList","metadata":{"resourceVersion":"9"},"items":[
		{"kind":"Widget","metadata":{"namespace":"shop","name":"plain","uid":"u1","resourceVersion":"7"},"spec":{"name":"other"}}]}`
	page, err := serve(t, answer(http.StatusOK, jsonType, []byte(body))).List(t.Context(), widgets, ListOptions{})
	require.NoError(t, err)
	assert.Equal(t, Page{Objects: []graph.Object{plain}, Version: "9"}, page)
}

// An empty list claims that an owner has no dependents.
func TestNothingElsePassesForAnEmptyList(t *testing.T) {
	list := encode(t, protobufType, listOf(metav1.ListMeta{ResourceVersion: "9"}, fullMeta))
	for name, handler := range map[string]http.HandlerFunc{
		"no body":        answer(http.StatusOK, jsonType, nil),
		"null":           answer(http.StatusOK, jsonType, []byte("null")),
		"empty object":   answer(http.StatusOK, jsonType, []byte("{}")),
		"a login page":   answer(http.StatusOK, "text/html", []byte("<html>")),
		"a status":       answer(http.StatusOK, jsonType, encode(t, jsonType, statusOf(metav1.Status{}))),
		"one object":     answer(http.StatusOK, protobufType, encode(t, protobufType, item(plainMeta))),
		"only the magic": answer(http.StatusOK, protobufType, list[:4]),
		"half a list":    answer(http.StatusOK, protobufType, list[:len(list)/2]),
	} {
		_, err := serve(t, handler).List(t.Context(), widgets, ListOptions{})
		assert.Error(t, err, name)
	}
}

// Whatever apimachinery can decode, the short decoder reads alike, and nothing makes it panic.
func FuzzDecode(f *testing.F) {
	for _, meta := range []metav1.ObjectMeta{{}, plainMeta, fullMeta} {
		message, err := meta.Marshal()
		require.NoError(f, err)
		f.Add(message)
		f.Add(encode(f, protobufType, listOf(metav1.ListMeta{}, meta)))
		f.Add(encode(f, jsonType, listOf(metav1.ListMeta{}, meta)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, body := range []reply{{data, true}, {data, false}} {
			body.status()
			_, _ = body.object(widgets.GroupKind())
			_, _ = body.page(widgets.GroupKind())
		}
		var meta metav1.ObjectMeta
		if meta.Unmarshal(data) != nil {
			return
		}
		var stored metav1.PartialObjectMetadata
		message, err := item(meta).Marshal()
		require.NoError(t, err)
		require.NoError(t, stored.Unmarshal(message))
		got, err := reply{encode(t, protobufType, &runtime.Unknown{Raw: message}), true}.object(widgets.GroupKind())
		require.NoError(t, err)
		require.Equal(t, objectmeta.Convert(widgets.GroupKind(), &stored.ObjectMeta), got)
	})
}
