package demo

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// The pace is set for the eye. In memory it would all be over in a millisecond.
const (
	writeTime   = 100 * time.Millisecond
	podStopTime = 500 * time.Millisecond
)

var (
	deployment = memcluster.NamespacedKind("apps/v1", "Deployment")
	replicaSet = memcluster.NamespacedKind("apps/v1", "ReplicaSet")
	pod        = memcluster.NamespacedKind("v1", "Pod")
)

// A sketch is an object to create, and what it owns.
type sketch struct {
	kind       memcluster.Kind
	name       string
	dependents []sketch
}

// web is a Deployment after one rollout: its old ReplicaSet has no Pods left.
func web() sketch {
	return sketch{deployment, "web", []sketch{
		{replicaSet, "web-v1", nil},
		{replicaSet, "web-v2", []sketch{{pod, "web-v2-a", nil}, {pod, "web-v2-b", nil}, {pod, "web-v2-c", nil}}},
	}}
}

// create makes the sketch's objects, and returns their lives in the order of a drawn tree.
func (s sketch) create(cluster *memcluster.Cluster, owners []metav1.OwnerReference, branch, indent string) ([]*life, error) {
	traits := apiserver.TraitsOf(s.kind.GroupKind())
	if s.kind == pod {
		traits.Running, traits.DefaultGrace = true, 30
	}
	meta := metav1.ObjectMeta{Namespace: "shop", Name: s.name, OwnerReferences: owners}
	o, err := cluster.CreateWith(s.kind.GroupKind(), meta, traits)
	if err != nil {
		return nil, err
	}
	lives := []*life{{Identity: o.Identity, branch: branch}}
	ref := metav1.NewControllerRef(&metav1.ObjectMeta{Name: o.Name, UID: o.UID}, s.kind.GroupVersion().WithKind(s.kind.Kind))
	for i, dependent := range s.dependents {
		fork, below := "├─ ", "│  "
		if i == len(s.dependents)-1 {
			fork, below = "└─ ", "   "
		}
		more, err := dependent.create(cluster, []metav1.OwnerReference{*ref}, indent+fork, indent+below)
		if err != nil {
			return nil, err
		}
		lives = append(lives, more...)
	}
	return lives, nil
}

// slowClient takes writeTime over each of the collector's writes.
type slowClient struct{ kube.Client }

func (c slowClient) Delete(ctx context.Context, r kube.Resource, namespace, name string,
	options metav1.DeleteOptions,
) (*graph.Object, error) {
	if err := pause(ctx, writeTime); err != nil {
		return nil, err
	}
	return c.Client.Delete(ctx, r, namespace, name, options)
}

func (c slowClient) Patch(ctx context.Context, r kube.Resource, namespace, name string, patch kube.Patch) (graph.Object, error) {
	if err := pause(ctx, writeTime); err != nil {
		return graph.Object{}, err
	}
	return c.Client.Patch(ctx, r, namespace, name, patch)
}

// stopPod does what a kubelet does about a deleted Pod.
func stopPod(ctx context.Context, cluster *memcluster.Cluster, id graph.Identity) error {
	if err := pause(ctx, podStopTime); err != nil {
		return err
	}
	return cluster.Delete(id, metav1.DeleteOptions{GracePeriodSeconds: ptr.To(int64(0))})
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
