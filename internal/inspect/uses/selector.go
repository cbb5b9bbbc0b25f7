package uses

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// byLabel finds the objects that a selector matches without trying each, as a namespace may have thousands of both.
type byLabel[T any] struct {
	all     []labelled[T]
	partial bool // there may be others
	with    map[label][]labelled[T]
}

type label struct{ key, value string }

type labelled[T any] struct {
	object *T
	labels labels.Set
}

type (
	podsByLabel      = byLabel[inventory.Item[Pod]]
	workloadsByLabel = byLabel[inventory.Item[Workload]]
)

func (b *byLabel[T]) add(object *T, set labels.Set) {
	if b.with == nil {
		b.with = map[label][]labelled[T]{}
	}
	entry := labelled[T]{object, set}
	b.all = append(b.all, entry)
	for key, value := range set {
		b.with[label{key, value}] = append(b.with[label{key, value}], entry)
	}
}

// matching gives nothing for a selector that is nil or not valid.
func (b *byLabel[T]) matching(selector *metav1.LabelSelector) (found []*T) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || selector == nil {
		return nil
	}
	candidates := b.all
	for key, value := range selector.MatchLabels {
		if with := b.with[label{key, value}]; len(with) < len(candidates) {
			candidates = with
		}
	}
	for _, candidate := range candidates {
		if parsed.Matches(candidate.labels) {
			found = append(found, candidate.object)
		}
	}
	return found
}

func (x *Index) podsIn(ctx context.Context, namespace string) *podsByLabel {
	if x.pods[namespace] == nil {
		x.pods[namespace] = &podsByLabel{}
		pods, complete := Pods.List(ctx, x.inv, inventory.Scope{Kind: inventory.Pod, Namespace: namespace})
		x.pods[namespace].partial = !complete
		for i := range pods {
			x.pods[namespace].add(&pods[i], pods[i].Value.Metadata.Labels)
		}
	}
	return x.pods[namespace]
}

// workloadsIn indexes those that can run a server, by the labels of their Pods.
func (x *Index) workloadsIn(ctx context.Context, namespace string) *workloadsByLabel {
	if x.workloads[namespace] == nil {
		x.workloads[namespace] = &workloadsByLabel{}
		for _, kind := range (kinds{Deployment, StatefulSet, DaemonSet}) {
			workloads, complete := Workloads.List(ctx, x.inv, inventory.Scope{Kind: kind, Namespace: namespace})
			x.workloads[namespace].partial = x.workloads[namespace].partial || !complete
			for i := range workloads {
				x.workloads[namespace].add(&workloads[i], workloads[i].Value.Spec.Template.Metadata.Labels)
			}
		}
	}
	return x.workloads[namespace]
}
