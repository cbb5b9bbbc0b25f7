package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (c *restClient) MayList(ctx context.Context, r Resource, namespace string) (bool, error) {
	var question, answer authorizationv1.SelfSubjectAccessReview
	question.SetGroupVersionKind(accessReviews.GroupVersion().WithKind(accessReviews.Kind))
	question.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: "list", Group: r.Group, Version: r.Version, Resource: r.Resource, Namespace: namespace,
	}
	ask, err := withJSON(request{method: http.MethodPost, resource: accessReviews, accept: jsonType}, question)
	if err == nil {
		err = c.do(ctx, ask, func(body reply) error { return json.Unmarshal(body.data, &answer) })
	}
	if err != nil {
		return false, fmt.Errorf("ask whether %s may be listed: %w", r, err)
	}
	if answer.Kind != accessReviews.Kind {
		return false, fmt.Errorf("ask whether %s may be listed: the reply is not a review", r)
	}
	if status := answer.Status; !status.Allowed && !status.Denied && status.EvaluationError != "" {
		return false, fmt.Errorf("ask whether %s may be listed: %s", r, status.EvaluationError)
	}
	return answer.Status.Allowed, nil
}

// User is who the server takes the caller for. It is empty if the server does not say.
func (c *Connection) User(ctx context.Context) string {
	version, review := authenticationv1.SchemeGroupVersion, &unstructured.Unstructured{}
	review.SetGroupVersionKind(version.WithKind("SelfSubjectReview"))
	review, err := c.Dynamic.Resource(version.WithResource("selfsubjectreviews")).Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	name, _, _ := unstructured.NestedString(review.Object, "status", "userInfo", "username")
	return name
}
