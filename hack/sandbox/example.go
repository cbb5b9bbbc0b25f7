package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// createExample makes the tree that a cluster's controllers would make of a Deployment.
func createExample(ctx context.Context, config *rest.Config) error {
	const namespace, replicas = metav1.NamespaceDefault, 3
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	labels := map[string]string{"app": "web"}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
	}
	ownedBy := func(owner metav1.Object, kind, suffix string) metav1.ObjectMeta {
		ref := metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))
		return metav1.ObjectMeta{Name: owner.GetName() + suffix, Labels: labels, OwnerReferences: []metav1.OwnerReference{*ref}}
	}

	deployment, err := client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: labels},
		Spec:       appsv1.DeploymentSpec{Replicas: ptr.To(int32(replicas)), Selector: selector, Template: template},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	set, err := client.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: ownedBy(deployment, "Deployment", "-v1"),
		Spec:       appsv1.ReplicaSetSpec{Replicas: deployment.Spec.Replicas, Selector: selector, Template: template},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	for i := range replicas {
		pod := &corev1.Pod{ObjectMeta: ownedBy(set, "ReplicaSet", fmt.Sprint("-", i+1)), Spec: template.Spec}
		if _, err := client.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
