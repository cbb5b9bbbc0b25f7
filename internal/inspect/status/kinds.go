package status

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Unreadable is a kind or a group that a collector cannot read.
type Unreadable struct {
	Resource string `json:"resource"`
	Error    string `json:"error,omitempty"`
}

// readKinds takes a collector's word, since it has its own rights. Without one it tries each kind.
func (r *reading) readKinds(ctx context.Context) {
	if r.serving != nil {
		for _, kind := range r.serving.Unreadable {
			r.Unreadable = append(r.Unreadable, Unreadable(kind))
		}
		if more := r.serving.MoreUnreadable; more > 0 {
			r.Unknown.Unreadable = "the collector's record has no room for " + phrase.Count(more, "further kind")
		}
		return
	}
	var forbidden []string
	for _, gap := range r.cluster.Probe(ctx, r.Namespace) {
		resource := "*." + gap.Group
		if kind := r.cluster.Catalog.ByKind(schema.GroupKind{Group: gap.Group, Kind: gap.Kind}); kind != nil {
			resource = kind.GroupResource().String()
		}
		if gap.Cause == inventory.Forbidden {
			forbidden = append(forbidden, resource)
		} else {
			r.Unreadable = append(r.Unreadable, Unreadable{resource, gap.Reason})
		}
	}
	if len(forbidden) > 0 {
		r.Unknown.Unreadable = "you may not list " + phrase.Some(forbidden, 3)
	}
}

// readAggregated is silent for a caller who may not list APIServices: the list only adds to a caveat of the manual.
func (r *reading) readAggregated(ctx context.Context) {
	type apiService struct {
		Spec struct {
			Group   string             `json:"group"`
			Service *metav1.ObjectMeta `json:"service"`
		} `json:"spec"`
	}
	services, _ := collectors.List[apiService](ctx, r.cluster, kube.APIServices.GroupVersionResource)
	for _, s := range services {
		if s.Spec.Service != nil && !kube.IgnoredByDefault(schema.GroupKind{Group: s.Spec.Group}) {
			r.Unfenceable = append(r.Unfenceable, s.Spec.Group)
		}
	}
	slices.Sort(r.Unfenceable)
	r.Unfenceable = slices.Compact(r.Unfenceable)
}
