package namespaces

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

var pod = schema.GroupKind{Kind: "Pod"}

// First is the content that must be gone before the rest is deleted: the Pods, so that they
// can shut down with their network policies, secrets and claims in place. With none, it is all.
func First(content []graph.Object) []graph.Object {
	if pods := podsOf(content); len(pods) > 0 {
		return pods
	}
	return content
}

func podsOf(content []graph.Object) []graph.Object {
	return slices.DeleteFunc(slices.Clone(content), func(o graph.Object) bool { return o.Kind != pod })
}

// Guard is what keeps an object from going with its namespace, and the record
// of the suspension or the protected owner that is the cause. The graph need not hold the object.
func Guard(g *graph.Graph, o graph.Object, namespace types.UID, now time.Time) (propagation.Hold, graph.Identity) {
	if o.Marks != nil {
		if o.Marks.Protected && o.Phase() == graph.Live {
			return propagation.Protected, graph.Identity{}
		}
		if s := o.Marks.Suspension; s != nil && !s.Breaker && s.ActiveAt(now) {
			return propagation.Suspended, o.Identity
		}
	}
	if owner, ok := g.ProtectedOwner(o); ok {
		return propagation.Protected, owner.Identity()
	}
	for record, s := range g.SuspensionsOver(o) {
		if !s.Breaker && s.ActiveAt(now) {
			return propagation.Suspended, record.Identity()
		}
	}
	if n, ok := g.Node(namespace); ok {
		if record, suspended := propagation.SuspensionOf(n, now); suspended {
			return propagation.Suspended, record.Identity()
		}
	}
	return propagation.NotHeld, graph.Identity{}
}

// Policy is that of an object's DELETE. It is nil for one whose finalizer asks for a
// policy, since the server answers 409 for ever to a versioned DELETE that takes the last finalizer away.
func Policy(o graph.Object) *metav1.DeletionPropagation {
	if slices.Contains(o.Finalizers, graph.FinalizerOrphan) || slices.Contains(o.Finalizers, graph.FinalizerForeground) {
		return nil
	}
	return new(metav1.DeletePropagationBackground)
}
