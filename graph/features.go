package graph

import "slices"

// Features is the annotations that count only if the operator asks for them.
type Features struct {
	// CrossNamespaceOwners makes the entries of Marks.Owners references.
	CrossNamespaceOwners bool `json:"crossNamespaceOwners,omitempty"`
	// ConfigDependsOn adds Marks.ConfigNeeds to Marks.Needs.
	ConfigDependsOn bool `json:"configDependsOn,omitempty"`
}

// Enable sets the features. They apply to the objects that are Put from then on.
func (g *Graph) Enable(features Features) { g.features = features }

// Features returns what Enable set.
func (g *Graph) Features() Features { return g.features }

// Honoured returns the marks as the graph keeps them: without what is not enabled, and with one list of needs.
func (g *Graph) Honoured(marks *Marks) *Marks {
	if marks == nil || marks.ConfigNeeds == nil && (g.features.CrossNamespaceOwners || marks.Owners == nil && marks.Allows == nil) {
		return marks
	}
	m := *marks
	if !g.features.CrossNamespaceOwners {
		m.Owners, m.Allows = nil, nil
	}
	if g.features.ConfigDependsOn && m.ConfigNeeds != nil {
		own := m.Needs.value()
		m.Needs = &Needs{slices.Concat(own.Names, m.ConfigNeeds.Names), slices.Concat(own.Faults, m.ConfigNeeds.Faults)}
	}
	m.ConfigNeeds = nil
	if m == (Marks{}) {
		return nil
	}
	return &m
}
