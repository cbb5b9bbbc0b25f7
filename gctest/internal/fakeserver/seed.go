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
// and owners after their dependents. One that has no UID is given one, and a
// reference that has none gets that of the object that it names, both in place.
func (s *Server) Seed(seeds ...runtime.Object) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	objects, originals, err := prepare(s.typer, seeds)
	if err != nil {
		return err
	}
	all := slices.Clone(objects)
	for _, o := range s.objects {
		all = append(all, o)
	}
	for i, o := range objects {
		if completeReferences(o, all) {
			originals[i].SetOwnerReferences(o.GetOwnerReferences())
		}
		if err := s.admit(keyOf(o), o); err != nil {
			return err
		}
		s.put(keyOf(o), o)
	}
	return s.collect()
}

func prepare(typer runtime.ObjectTyper, seeds []runtime.Object) (objects []*object, originals []metav1.Object, _ error) {
	for _, seed := range seeds {
		items := []runtime.Object{seed}
		if meta.IsListType(seed) {
			var err error
			items, err = meta.ExtractList(seed)
			if err != nil {
				return nil, nil, err
			}
		}
		for _, item := range items {
			o, err := encode(typer, schema.GroupVersion{}, item)
			if err != nil {
				return nil, nil, err
			}
			original, err := meta.Accessor(item)
			if err != nil {
				return nil, nil, err
			}
			if o.GetUID() == "" {
				// It follows from the name, so that tests can share an object.
				o.SetUID(uidFrom(fmt.Sprint(keyOf(o))))
				original.SetUID(o.GetUID())
			}
			objects, originals = append(objects, o), append(originals, original)
		}
	}
	return objects, originals, nil
}

func completeReferences(o *object, candidates []*object) (changed bool) {
	refs := o.GetOwnerReferences()
	for i, ref := range refs {
		if ref.UID == "" {
			kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
			refs[i].UID = uidOf(graph.Identity{Kind: kind, Namespace: o.GetNamespace(), Name: ref.Name}, candidates)
			o.SetOwnerReferences(refs)
			changed = true
		}
	}
	return changed
}

func uidOf(owner graph.Identity, candidates []*object) types.UID {
	for _, c := range candidates {
		inReach := c.GetNamespace() == "" || c.GetNamespace() == owner.Namespace
		if inReach && c.GetName() == owner.Name && c.GroupVersionKind().GroupKind() == owner.Kind {
			return c.GetUID()
		}
	}
	return ""
}
