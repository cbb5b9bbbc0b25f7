package fakeserver

import (
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

func isCRD(o *object) bool { return o.GroupVersionKind().GroupKind() == kube.CRDs.GroupKind() }

func kindDefinedBy(crd *object) (kind schema.GroupKind) {
	kind.Group, _, _ = unstructured.NestedString(crd.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return kind
}

// noteCRD keeps s.undefining up to date with a CRD that is stored.
func (s *Server) noteCRD(k key, crd *object) {
	delete(s.undefining, k)
	if crd.GetDeletionTimestamp() != nil && slices.Contains(crd.GetFinalizers(), apiserver.CRDFinalizer) {
		s.undefining[k] = kindDefinedBy(crd)
	}
}

func (s *Server) refuseIfUndefining(k key, o *object) error {
	if slices.Contains(slices.Collect(maps.Values(s.undefining)), o.GroupVersionKind().GroupKind()) {
		return apierrors.NewForbidden(k.resource.GroupResource(), k.name, errors.New("its CRD is being deleted"))
	}
	return nil
}

// emptyCRDs deletes the objects of each terminating CRD, protected or not, and lets go of one that has none left.
func (s *Server) emptyCRDs() error {
	for _, k := range slices.SortedFunc(maps.Keys(s.undefining), key.compare) {
		kind := s.undefining[k]
		members := s.find(func(member key) bool { return s.objects[member].GroupVersionKind().GroupKind() == kind })
		for _, member := range members {
			if err := s.delete(member, metav1.DeleteOptions{}); err != nil {
				return err
			}
		}
		if len(members) == 0 {
			crd := s.objects[k].DeepCopy()
			crd.SetFinalizers(nilIfEmpty(slices.DeleteFunc(crd.GetFinalizers(), func(f string) bool {
				return f == apiserver.CRDFinalizer
			})))
			s.commit(k, crd)
		}
	}
	return nil
}
