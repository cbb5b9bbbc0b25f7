package fakeserver

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	var outcome apiserver.Outcome
	if isCRD(o) {
		outcome, err = apiserver.DeleteCRD(o, options, time.Now())
	} else {
		outcome, err = apiserver.Delete(o, s.traitsOf(o), options, time.Now())
	}
	if err != nil || outcome == apiserver.Unchanged || len(options.DryRun) > 0 {
		return err
	}
	if k.resource == namespaceResource {
		o.Object["status"] = map[string]any{"phase": string(corev1.NamespaceTerminating)}
	}
	if outcome == apiserver.Removed && s.traitsOf(o).Graceful && !o.GetDeletionTimestamp().Equal(stored.GetDeletionTimestamp()) {
		s.put(k, o) // watchers see a Pod terminating, even with no grace period
	}
	s.commit(k, o)
	return nil
}

func (s *Server) deleteCollection(collection key, options metav1.DeleteOptions, list metav1.ListOptions) error {
	chosen, err := newSelection(collection, list)
	if err != nil {
		return err
	}
	for _, k := range s.selected(chosen) {
		if err := s.delete(k, options); err != nil {
			return err
		}
	}
	return nil
}

// SetPaused stops or resumes what the collector would do. The server's own work goes on.
func (s *Server) SetPaused(paused bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paused = paused
	return s.collect()
}

// collect does all that follows from the writes so far.
func (s *Server) collect() error {
	for {
		before := s.revision
		if err := s.emptyCRDs(); err != nil {
			return err
		}
		if err := s.playCollector(); err != nil {
			return err
		}
		if s.revision == before {
			return nil
		}
	}
}

func (s *Server) playCollector() error {
	if s.paused {
		return nil
	}
	s.recordSightings()
	if err := fixpoint.Run(s.graph, propagation.Rules{}, time.Now(), world{s}); err != nil {
		return err
	}
	for _, namespace := range slices.Sorted(maps.Keys(s.emptying)) {
		if err := s.empty(namespace); err != nil {
			return err
		}
	}
	return nil
}

// empty makes a pass over a terminating namespace, or else removes it.
func (s *Server) empty(namespace string) error {
	k := key{resource: namespaceResource, name: namespace}
	var content []graph.Object
	for _, member := range s.find(func(k key) bool { return k.namespace == namespace }) {
		if n, _ := s.graph.Node(s.objects[member].GetUID()); apiserver.Finished(s.objects[member]) {
			s.remove(member) // it was seeded or applied as terminating, with nothing to hold it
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
