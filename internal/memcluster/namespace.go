package memcluster

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// Namespace is a kind that a cluster may serve. Objects need no Namespace to be
// in one, but none can be made in one that is terminating.
var Namespace = Kind{Resource: kube.Namespaces}

// finished is whether the object is to be removed. A namespace also waits for its spec.finalizers.
func (s *stored) finished() bool {
	return apiserver.Finished(&s.meta) && (s.namespace == nil || len(s.namespace.Spec.Finalizers) == 0)
}

func (c *Cluster) terminating(namespace string) bool {
	_, s, err := c.find(Namespace.GroupKind(), "", namespace)
	return err == nil && s.meta.DeletionTimestamp != nil
}

func (s *stored) asNamespace() *corev1.Namespace {
	whole := s.namespace.DeepCopy()
	s.meta.DeepCopyInto(&whole.ObjectMeta)
	return whole
}

func (c client) Namespace(_ context.Context, name string) (*corev1.Namespace, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, s, err := c.find(Namespace.GroupKind(), "", name)
	if err != nil {
		return nil, err
	}
	return s.asNamespace(), nil
}

func (c client) UpdateNamespace(_ context.Context, next *corev1.Namespace, part kube.NamespacePart) (*corev1.Namespace, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, s, err := c.find(Namespace.GroupKind(), "", next.Name)
	switch {
	case err != nil:
		return nil, err
	case next.ResourceVersion != s.meta.ResourceVersion:
		return nil, apierrors.NewConflict(t.GroupResource(), next.Name, errors.New("it has changed"))
	case part == kube.NamespaceStatus:
		s.namespace.Status.Conditions = slices.Clone(next.Status.Conditions)
	default:
		s.namespace.Spec.Finalizers = slices.Clone(next.Spec.Finalizers)
	}
	if s.finished() {
		c.commit(c.actor, t, s, watch.Deleted)
	} else {
		c.commit(c.actor, t, s, watch.Modified)
	}
	return s.asNamespace(), nil
}
