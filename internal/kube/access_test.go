package kube

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestOnlyAReviewThatWasCarriedOutIsAnAnswer(t *testing.T) {
	const review = `{"kind": "SelfSubjectAccessReview", "status": `
	for body, want := range map[string]struct{ allowed, fails bool }{
		review + `{"allowed": true}}`:                      {allowed: true},
		review + `{"allowed": false}}`:                     {},
		review + `{"evaluationError": "webhook is down"}}`: {fails: true},
		`{}`: {fails: true},
	} {
		allowed, err := serve(t, answer(http.StatusCreated, jsonType, []byte(body))).MayList(t.Context(), widgets, "shop")
		assert.Equal(t, want.allowed, allowed, body)
		assert.Equal(t, want.fails, err != nil, body)
	}
}

func TestAGetMayNameTheBackingResource(t *testing.T) {
	projects := Resource{schema.GroupVersionResource{Group: "project.openshift.io", Version: "v1", Resource: "projects"}, "Project"}
	pods := Resource{schema.GroupVersionResource{Version: "v1", Resource: "pods"}, "Pod"}
	refusal := apierrors.NewNotFound(Namespaces.GroupResource(), "shop")
	client := serve(t, answer(http.StatusNotFound, jsonType, encode(t, jsonType, statusOf(refusal.ErrStatus))))
	absent := func(r Resource, namespace, name string) bool {
		_, err := client.Get(t.Context(), r, namespace, name)
		return Absent(err, r, name)
	}
	assert.True(t, absent(projects, "", "shop"))
	assert.False(t, absent(projects, "", "other"))
	assert.False(t, absent(widgets, "shop", "shop"), "that is its namespace")
	assert.False(t, absent(pods, "", "shop"), "a built-in kind names itself")
}
