package fakeserver

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// SkipGracePeriods makes each later deletion of a Pod as if a kubelet had stopped it at once.
func (s *Server) SkipGracePeriods() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.skipsGrace = true
}

func (s *Server) traitsOf(o *object) apiserver.Traits {
	traits := apiserver.TraitsOf(o.GroupVersionKind().GroupKind())
	if !traits.Graceful || s.skipsGrace {
		return traits
	}
	node, _, _ := unstructured.NestedString(o.Object, "spec", "nodeName")
	phase, _, _ := unstructured.NestedString(o.Object, "status", "phase")
	traits.Running = node != "" && phase != string(corev1.PodSucceeded) && phase != string(corev1.PodFailed)
	traits.DefaultGrace = corev1.DefaultTerminationGracePeriodSeconds // which a real server would have filled in
	if grace, set, _ := unstructured.NestedInt64(o.Object, "spec", "terminationGracePeriodSeconds"); set {
		traits.DefaultGrace = grace
	}
	return traits
}
