package kube

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func servePaths(t *testing.T, bodies map[string]string) Client {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, ok := bodies[r.URL.Path]; ok {
			answer(http.StatusOK, jsonType, []byte(body))(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
}

func TestDiscoveryKeepsWhatItCanReadAndNamesTheRest(t *testing.T) {
	const widget = `"resources":[{"name":"widgets","kind":"Widget","namespaced":true,"verbs":["list","watch","delete"]},{"name":"widgets/status","kind":"Widget"}]}`
	bodies := map[string]string{
		"/api":    `{"kind":"APIVersions","versions":["v1"]}`,
		"/api/v1": `{"groupVersion":"v1","resources":[{"name":"bindings","kind":"Binding","verbs":["create"]}]}`,
		"/apis": `{"kind":"APIGroupList","groups":[
			{"name":"example.com","preferredVersion":{"groupVersion":"example.com/v2","version":"v2"},
			 "versions":[{"groupVersion":"example.com/v1","version":"v1"},{"groupVersion":"example.com/v2","version":"v2"}]},
			{"name":"down.example.com","versions":[{"groupVersion":"down.example.com/v1","version":"v1"}]}]}`,
		"/apis/example.com/v1": `{"groupVersion":"example.com/v1",` + widget,
		"/apis/example.com/v2": `{"groupVersion":"example.com/v2",` + widget,
	}
	found, err := servePaths(t, bodies).Discover(t.Context())
	require.NoError(t, err)
	var collectable []string
	for _, served := range found.Resources {
		if served.Collectable() {
			collectable = append(collectable, served.Version+"/"+served.String())
		}
	}
	assert.Equal(t, []string{"v2/widgets.example.com", "v1/widgets.example.com"}, collectable)
	assert.Len(t, found.Resources, 3)
	assert.Len(t, found.Failed, 1)
	assert.Contains(t, found.Failed, schema.GroupVersion{Group: "down.example.com", Version: "v1"})

	delete(bodies, "/api")
	_, err = servePaths(t, bodies).Discover(t.Context())
	assert.ErrorContains(t, err, "core API group")
}

func TestCRD(t *testing.T) {
	const path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"
	client := servePaths(t, map[string]string{
		path + "ready": `{"spec":{"scope":"Namespaced","versions":[{"name":"v2"},{"name":"v1","storage":true}]},
			"status":{"conditions":[{"type":"Established","status":"True"},{"type":"NamesAccepted","status":"False"}]}}`,
		path + "clashing": `{"spec":{"scope":"Cluster"},"status":{"conditions":[{"type":"NamesAccepted","status":"False"},{"type":"Other","status":"True"}]}}`,
	})
	for name, want := range map[string]CRD{"ready": {Namespaced: true, Storage: "v1", Accepted: true}, "clashing": {}} {
		got, err := client.CRD(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
}
