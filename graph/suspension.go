package graph

import (
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Suspension is an order to change nothing in some part of the cluster. The
// object that carries it is only its record.
type Suspension struct {
	Namespace string      // where it holds; empty is everywhere
	Roots     []types.UID // if any, it holds only for these and for what they own or owned
	Breaker   bool        // it holds only for references to owners whose deletion nobody saw
	Until     time.Time   // zero is until the record is removed
	Reason    string

	Since             time.Time // when it began; zero if that is not known
	Requester, Target string    // for people

	ID           string // tells one request from the next
	Acknowledged bool   // a collector has confirmed that it has stopped there

	// Namespaces, unless nil, narrows a breaker's hold to these. "" stands for the cluster-scoped objects.
	Namespaces []string
	// Released is those that the last change took out of Namespaces to let their objects go.
	Released []string
}

// Covers reports whether the suspension reaches into a namespace, or with "" the cluster-scoped objects.
func (s *Suspension) Covers(namespace string) bool {
	return (s.Namespace == "" || s.Namespace == namespace) && (s.Namespaces == nil || slices.Contains(s.Namespaces, namespace))
}

// ActiveAt reports whether the suspension has not expired.
func (s *Suspension) ActiveAt(now time.Time) bool { return s.Until.IsZero() || now.Before(s.Until) }

type suspension struct {
	*Suspension
	record nodeID
	roots  map[types.UID]bool
}

// Suspensions yields every suspension, expired ones too, with its record.
func (g *Graph) Suspensions() iter.Seq2[Node, *Suspension] {
	return func(yield func(Node, *Suspension) bool) {
		for _, s := range g.suspensions {
			if !yield(Node{g, s.record}, s.Suspension) {
				return
			}
		}
	}
}

// Suspensions yields those that cover the object, expired ones too, with their
// records. A namespace counts as lying in itself.
func (n Node) Suspensions() iter.Seq2[Node, *Suspension] {
	if len(n.g.suspensions) == 0 {
		return noSuspensions
	}
	return n.g.SuspensionsOver(n.Object())
}

func noSuspensions(func(Node, *Suspension) bool) {}

// SuspensionsOver is [Node.Suspensions] for an object that the graph may lack, or have with older references.
func (g *Graph) SuspensionsOver(o Object) iter.Seq2[Node, *Suspension] {
	return func(yield func(Node, *Suspension) bool) {
		var lineage []Identity
		inLineage := func(match func(Identity) bool) bool {
			if lineage == nil {
				lineage = g.lineage(o)
			}
			return slices.ContainsFunc(lineage, match)
		}
		for _, s := range g.suspensions {
			covers := s.Covers(o.Namespace) || o.Kind == namespaceKind && o.Name == s.Namespace && s.Namespaces == nil
			if !covers && !s.Breaker && g.features.CrossNamespaceOwners { // it also stops a cascade that leaves its namespace
				covers = inLineage(func(owner Identity) bool { return s.Covers(owner.Namespace) })
			}
			if !covers || len(s.roots) > 0 && !inLineage(func(owner Identity) bool { return s.roots[owner.UID] }) {
				continue
			}
			if !yield(Node{g, s.record}, s.Suspension) {
				return
			}
		}
	}
}

// lineage is the object, and each owner that it or an ancestor names.
func (g *Graph) lineage(o Object) []Identity {
	all := slices.AppendSeq([]Identity{o.Identity}, g.NamedOwners(o))
	for ancestor := range g.ancestorsOf(o) {
		for e := range ancestor.Owners() {
			all = append(all, e.Referent())
		}
	}
	return all
}

func (g *Graph) setSuspension(record nodeID, before, after *Suspension) {
	g.suspensions = slices.DeleteFunc(g.suspensions, func(s suspension) bool { return s.record == record })
	if after != nil {
		s := suspension{after, record, map[types.UID]bool{}}
		for _, uid := range after.Roots {
			s.roots[uid] = true
		}
		g.suspensions = append(g.suspensions, s)
	}
	if before != nil && before.Breaker {
		g.narrowBreaker(record, before, after)
	}
	g.TouchAll()
}
