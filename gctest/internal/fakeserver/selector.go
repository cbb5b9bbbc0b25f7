package fakeserver

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// A selection is the objects that a list, a watch or the deletion of a collection is about.
type selection struct {
	collection key
	byLabel    labels.Selector
	byField    fields.Selector
}

func newSelection(collection key, options metav1.ListOptions) (selection, error) {
	byLabel, err := labels.Parse(options.LabelSelector)
	if err != nil {
		return selection{}, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(options.FieldSelector)
	if err != nil {
		return selection{}, apierrors.NewBadRequest(err.Error())
	}
	return selection{collection, byLabel, byField}, nil
}

// matches is false for nil.
func (s selection) matches(k key, o *object) bool {
	if o == nil || !s.collection.holds(k) || !s.byLabel.Matches(labels.Set(o.GetLabels())) {
		return false
	}
	values := fields.Set{}
	for _, r := range s.byField.Requirements() {
		values[r.Field] = fieldValue(o, r.Field)
	}
	return s.byField.Matches(values)
}

// selected gives the keys in a fixed order.
func (s *Server) selected(chosen selection) []key {
	return s.find(func(k key) bool { return chosen.matches(k, s.objects[k]) })
}

// oddFields are those that the server does not read as a string at the path of their name.
var oddFields = map[struct{ kind, field string }]struct{ path, unset string }{
	{"Event", "source"}:                          {"source.component", ""},
	{"Job", "status.successful"}:                 {"status.succeeded", "0"},
	{"Node", "spec.unschedulable"}:               {"spec.unschedulable", "false"},
	{"Pod", "spec.hostNetwork"}:                  {"spec.hostNetwork", "false"},
	{"ReplicaSet", "status.replicas"}:            {"status.replicas", "0"},
	{"ReplicationController", "status.replicas"}: {"status.replicas", "0"},
}

// fieldValue takes any path, though a server allows only a few for each kind.
func fieldValue(o *object, field string) string {
	place, odd := oddFields[struct{ kind, field string }{o.GetKind(), field}]
	if !odd {
		place.path = field
	}
	if value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(place.path, ".")...); value != nil {
		return fmt.Sprint(value)
	}
	return place.unset
}
