package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

var (
	configMaps   = kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("configmaps"), Kind: "ConfigMap"}
	clusterRoles = kube.Resource{GroupVersionResource: rbacv1.SchemeGroupVersion.WithResource("clusterroles"), Kind: "ClusterRole"}
)

// A forest is ConfigMaps level by level, the roots first.
type forest [][]graph.Object

// plant makes levels of the given sizes, and shares out each level among the one above.
func (l *lab) plant(ctx context.Context, namespace, prefix string, sizes []int) (forest, error) {
	f := make(forest, len(sizes))
	for depth, size := range sizes {
		f[depth] = make([]graph.Object, size)
		err := inParallel(size, func(i int) (err error) {
			var owner *graph.Object
			if depth > 0 {
				owner = &f[depth-1][i%len(f[depth-1])]
			}
			f[depth][i], err = l.create(ctx, namespace, fmt.Sprintf("%s-%d-%d", prefix, depth, i), owner)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (l *lab) create(ctx context.Context, namespace, name string, owner *graph.Object) (graph.Object, error) {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	if owner != nil {
		meta.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: owner.Kind.WithVersion("v1").GroupVersion().String(), Kind: owner.Kind.Kind,
			Name: owner.Name, UID: owner.UID, BlockOwnerDeletion: ptr.To(true),
		}}
	}
	return l.client.Create(ctx, configMaps, meta)
}

func (l *lab) delete(ctx context.Context, r kube.Resource, o graph.Object, policy metav1.DeletionPropagation) error {
	_, err := l.client.Delete(ctx, r, o.Namespace, o.Name, metav1.DeleteOptions{PropagationPolicy: &policy})
	return err
}

// inParallel has as many requests in flight as the collectors have workers.
func inParallel(n int, do func(i int) error) error {
	var all errgroup.Group
	all.SetLimit(64)
	for i := range n {
		all.Go(func() error { return do(i) })
	}
	return all.Wait()
}
