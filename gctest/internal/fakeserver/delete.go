package fakeserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
	"github.com/cascadegc/cascadegc/internal/model/fixpoint"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/internal/model/writes"
	"github.com/cascadegc/cascadegc/propagation"
)

var namespaceResource = corev1.SchemeGroupVersion.WithResource("namespaces")

func (s *Server) delete(k key, options metav1.DeleteOptions) error {
	stored, err := s.get(k)
	if err != nil {
		return err
	}
	o := stored.DeepCopy()
	outcome, err := apiserver.Delete(o, apiserver.TraitsOf(o.GroupVersionKind().GroupKind()), options, time.Now())
	if err != nil || outcome == apiserver.Unchanged || len(options.DryRun) > 0 {
		return err
	}
	if k.resource == namespaceResource {
		o.Object["status"] = map[string]any{"phase": string(corev1.NamespaceTerminating)}
	}
	s.commit(k, o)
	return nil
}

func (s *Server) deleteCollection(collection key, options metav1.DeleteOptions, list metav1.ListOptions) error {
	byLabel, err := labels.Parse(list.LabelSelector)
	if err != nil {
		return err
	}
	byField, err := fields.ParseSelector(list.FieldSelector)
	if err != nil {
		return err
	}
	for _, k := range s.find(collection.holds) {
		if o := s.objects[k]; byLabel.Matches(labels.Set(o.GetLabels())) && byField.Matches(fieldsOf(o, byField)) {
			if err := s.delete(k, options); err != nil {
				return err
			}
		}
	}
	return nil
}

func fieldsOf(o *object, selector fields.Selector) fields.Set {
	set := fields.Set{}
	for _, r := range selector.Requirements() {
		if value, found, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(r.Field, ".")...); found {
			set[r.Field] = fmt.Sprint(value)
		}
	}
	return set
}

// collect does all that the collector would.
func (s *Server) collect() error {
	for {
		if err := fixpoint.Run(s.graph, propagation.Rules{}, time.Now(), world{s}); err != nil {
			return err
		}
		before := s.revision
		for _, namespace := range slices.Sorted(maps.Keys(s.emptying)) {
			if err := s.empty(namespace); err != nil {
				return err
			}
		}
		if s.revision == before {
			return nil
		}
	}
}

// empty makes a pass over a terminating namespace, or else removes it.
func (s *Server) empty(namespace string) error {
	k := key{resource: namespaceResource, name: namespace}
	var content []graph.Object
	for _, member := range s.find(func(k key) bool { return k.namespace == namespace }) {
		if n, _ := s.graph.Node(s.objects[member].GetUID()); apiserver.Finished(s.objects[member]) {
			s.remove(member) // only a seed can be terminating with nothing to hold it
		} else {
			content = append(content, n.Object())
		}
	}
	pass := namespaces.NextPass(s.graph, s.objects[k].GetUID(), namespaces.Contents{Objects: content}, time.Now())
	for _, o := range pass.Delete {
		if err := s.delete(s.keys[o.UID], metav1.DeleteOptions{PropagationPolicy: namespaces.Policy(o)}); err != nil {
			return err
		}
	}
	if len(content) == 0 && apiserver.Finished(s.objects[k]) {
		delete(s.emptying, namespace)
		s.remove(k)
	}
	return nil
}

type world struct{ *Server }

// Absent can trust the graph, which holds every object.
func (w world) Absent(owner graph.Identity) bool {
	n, ok := w.graph.Node(owner.UID)
	return !ok || n.Identity() != owner
}

func (w world) Apply(n graph.Node, _ propagation.Step, write writes.Write) error {
	k := w.keys[n.UID()]
	if write.Delete != nil {
		return w.delete(k, *write.Delete)
	}
	o := w.objects[k].DeepCopy()
	references, finalizers := writes.Patched(write, o.GetOwnerReferences(), o.GetFinalizers())
	o.SetOwnerReferences(nilIfEmpty(references))
	o.SetFinalizers(nilIfEmpty(finalizers))
	if len(write.Disowned) > 0 {
		annotations.SetOwners(o, annotations.WithoutOwners(n.Marks().Owners.Text, write.Disowned))
	}
	w.commit(k, o)
	return nil
}

// nilIfEmpty makes an unstructured object drop the field, as the server does.
func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}
