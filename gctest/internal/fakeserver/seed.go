package fakeserver

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// Seed stores objects, and the items of lists, as they are: also terminating,
// and owners after their dependents. One that has no UID is given one in place.
// A reference that has no UID gets that of the object that it names.
func (s *Server) Seed(seeds ...runtime.Object) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	objects, err := prepare(s.typer, seeds)
	if err != nil {
		return err
	}
	all := slices.Clone(objects)
	for _, o := range s.objects {
		all = append(all, o)
	}
	for _, o := range objects {
		completeReferences(o, all)
		if err := s.admit(keyOf(o), o); err != nil {
			return err
		}
		s.put(keyOf(o), o)
	}
	return s.collect()
}

func prepare(typer runtime.ObjectTyper, seeds []runtime.Object) (objects []*object, _ error) {
	for _, seed := range seeds {
		items := []runtime.Object{seed}
		if meta.IsListType(seed) {
			var err error
			if items, err = meta.ExtractList(seed); err != nil {
				return nil, err
			}
		}
		for _, item := range items {
			o, err := encode(typer, schema.GroupVersion{}, item)
			if err != nil {
				return nil, err
			}
			if original, ok := item.(metav1.Object); ok && o.GetUID() == "" {
				// It follows from the name, so that tests can share an object.
				o.SetUID(uidFrom(fmt.Sprint(keyOf(o))))
				original.SetUID(o.GetUID())
			}
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func completeReferences(o *object, candidates []*object) {
	refs := o.GetOwnerReferences()
	for i, ref := range refs {
		if ref.UID == "" {
			kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
			refs[i].UID = uidOf(graph.Identity{Kind: kind, Namespace: o.GetNamespace(), Name: ref.Name}, candidates)
			o.SetOwnerReferences(refs)
		}
	}
}

func uidOf(owner graph.Identity, candidates []*object) types.UID {
	for _, c := range candidates {
		if c.GetName() == owner.Name && c.GroupVersionKind().GroupKind() == owner.Kind && (c.GetNamespace() == "" || c.GetNamespace() == owner.Namespace) {
			return c.GetUID()
		}
	}
	return ""
}
