package fakeserver

import (
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/objectmeta"
	"github.com/cascadegc/cascadegc/propagation"
)

// Enable sets which optional annotations count, and does what follows from that.
func (s *Server) Enable(features graph.Features) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.graph.Enable(features)
	for _, k := range s.find(func(key) bool { return true }) {
		o := s.objects[k]
		s.graph.Put(objectmeta.Convert(o.GroupVersionKind().GroupKind(), o))
	}
	return s.collect()
}

// recordSightings writes cascadegc.io/owners-seen as a collector does, so that a copy is told from its source.
func (s *Server) recordSightings() {
	if !s.graph.Features().CrossNamespaceOwners {
		return
	}
	for n := range s.graph.Nodes() {
		if sighting, due := propagation.NextSighting(n); due {
			k := s.keys[n.UID()]
			o := s.objects[k].DeepCopy()
			all := o.GetAnnotations()
			all[annotations.OwnersSeenKey] = annotations.OwnersSeen{UID: sighting.For, Owners: sighting.Owners}.Encode()
			o.SetAnnotations(all)
			s.put(k, o)
		}
	}
}
