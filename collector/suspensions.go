package collector

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// Suspension is one that is in force.
type Suspension struct {
	Record graph.Identity
	graph.Suspension
}

// suspensionsByName joins a record and its copy in kube-system, which have one name and hold in one namespace.
type suspensionsByName map[types.NamespacedName]Suspension

func nameOfSuspension(record graph.Node, s *graph.Suspension) types.NamespacedName {
	return types.NamespacedName{Namespace: s.Namespace, Name: record.Identity().Name}
}

// suspensionsInForce leaves out the breaker, and those of other collectors' namespaces.
func (c *Collector) suspensionsInForce() suspensionsByName {
	all := suspensionsByName{}
	for record, s := range c.graph.Suspensions() {
		if s.Breaker || !s.ActiveAt(c.now) || s.Namespace != "" && !c.gate.InScope(s.Namespace) {
			continue
		}
		name := nameOfSuspension(record, s)
		if twin, seen := all[name]; !seen || !twin.Until.IsZero() && s.ActiveAt(twin.Until) { // the one that holds longer
			all[name] = Suspension{record.Identity(), *s}
		}
	}
	return all
}

func (all suspensionsByName) oldestFirst() []Suspension {
	return slices.SortedFunc(maps.Values(all), func(a, b Suspension) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Record.String(), b.Record.String()))
	})
}

// noticeSuspension logs a new one at once, since it may be over before the next review.
func (c *Collector) noticeSuspension(n graph.Node) {
	if s := n.Marks().Suspension; s != nil && !s.Breaker && s.ActiveAt(c.now) {
		if _, logged := c.suspensions[nameOfSuspension(n, s)]; !logged {
			c.reviewSuspensions()
		}
	}
}

// reviewSuspensions logs what has changed. A new leader begins with all that are in force.
func (c *Collector) reviewSuspensions() {
	before := c.suspensions
	c.suspensions = c.suspensionsInForce()
	for name, s := range c.suspensions {
		if earlier, logged := before[name]; !logged {
			c.log.Warn("suspension in force", s.attributes()...)
		} else if !earlier.Until.Equal(s.Until) {
			c.log.Warn("suspension changed", s.attributes()...)
		}
	}
	for name, s := range before {
		if record, exists := c.graph.Node(s.Record.UID); exists && record.Marks().Suspension != nil {
			s.Until = record.Marks().Suspension.Until // it may have been shortened since the last review
		}
		switch _, holds := c.suspensions[name]; {
		case holds:
		case s.ActiveAt(c.now):
			c.log.Info("suspension ended", s.attributes()...)
		default:
			c.log.Info("suspension expired", s.attributes()...)
		}
	}
}

func (s Suspension) attributes() []any {
	scope, until := "the whole cluster", "it is resumed"
	if s.Namespace != "" {
		scope = "the namespace " + s.Namespace
	}
	if len(s.Roots) > 0 {
		scope = cmp.Or(s.Target, "a tree in "+scope)
	}
	if !s.Until.IsZero() {
		until = s.Until.Format(time.RFC3339)
	}
	return []any{
		"scope", scope, "since", s.Since.Format(time.RFC3339), "until", until,
		"requester", s.Requester, "reason", s.Reason, "record", s.Record.String(),
	}
}
