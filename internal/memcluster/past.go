package memcluster

import (
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// oldestList is the stalest answer that NotOlderThan allows, made by taking back the events since.
// It knows no labels of the past.
func (c *Cluster) oldestList(t *table, options kube.ListOptions) (kube.Page, error) {
	at, err := strconv.ParseUint(options.NotOlderThan, 10, 64)
	switch {
	case err != nil || options.Labels != "":
		return kube.Page{}, apierrors.NewBadRequest("a list at a version takes a number, and no selector")
	case at > c.revision:
		return kube.Page{}, apierrors.NewTimeoutError("the resource version is too large", 1)
	}
	at = max(at, t.history.oldest)
	objects := t.list(options.Namespace)
	for _, change := range slices.Backward(t.history.events) {
		if change.revision <= at {
			break
		}
		objects = slices.DeleteFunc(objects, func(o graph.Object) bool { return o.UID == change.Object.UID })
		if change.Type != watch.Added && (options.Namespace == "" || options.Namespace == change.Object.Namespace) {
			objects = append(objects, change.before)
		}
	}
	return kube.Page{Objects: objects, Version: strconv.FormatUint(at, 10)}, nil
}
