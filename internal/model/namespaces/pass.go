// Package namespaces decides how a terminating namespace is emptied, for the collector, the
// previews and the fake clients alike. Owners matter to it only if a guard keeps them. It does no I/O.
package namespaces

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
)

// Contents is one reading of a namespace.
type Contents struct {
	Objects []graph.Object
	Ignored []graph.Object // of the kinds that are out of scope
	// Undiscovered and Unlisted say why a resource could not be read.
	Undiscovered, Unlisted map[string]error
}

func (c Contents) complete() bool { return len(c.Undiscovered)+len(c.Unlisted) == 0 }

// ContentsOf is a complete reading that found these objects.
func ContentsOf(nodes []graph.Node) (contents Contents) {
	for _, n := range nodes {
		contents.Objects = append(contents.Objects, n.Object())
	}
	return contents
}

// Pass is what one reading of a namespace calls for.
type Pass struct {
	Empty   bool               // the reading was complete and found nothing
	Awaited map[types.UID]bool // must be gone before the other objects are deleted
	Kept    map[types.UID]Kept // must stay, whether awaited or not
	Delete  []graph.Object     // awaited, live and not kept
	Needed  map[types.UID]Need // must stay until a user is gone, and are not awaited

	contents Contents
}

// NextPass decides on a reading of the namespace with that UID. The graph need not hold what was read.
func NextPass(g *graph.Graph, namespace types.UID, contents Contents, now time.Time) Pass {
	p := Pass{
		Empty:   len(contents.Objects)+len(contents.Ignored) == 0 && contents.complete(),
		Awaited: map[types.UID]bool{}, Kept: keptObjects(g, namespace, contents, now), contents: contents,
	}
	order := orderOf(g, namespace, contents, now)
	p.Needed = order.needed
	for _, o := range first(contents, order) {
		p.Awaited[o.UID] = true
		if _, kept := p.Kept[o.UID]; !kept && o.Phase() == graph.Live {
			p.Delete = append(p.Delete, o)
		}
	}
	return p
}

// first is the order of deletion. While there are or may be Pods, only they go, so that they can shut down
// with their NetworkPolicies, Secrets and PVCs in place. While only needed Pods are left, only what needs
// them goes. So they keep their account, its rights and their mounts, which metadata does not show.
func first(contents Contents, order order) []graph.Object {
	var pods, neededPods, others []graph.Object
	for _, o := range contents.Objects {
		_, needed := order.needed[o.UID]
		switch isPod := o.Kind == (schema.GroupKind{Kind: "Pod"}); {
		case isPod && needed:
			neededPods = append(neededPods, o)
		case isPod:
			pods = append(pods, o)
		case !needed:
			others = append(others, o)
		}
	}
	if len(pods) == 0 && contents.Unlisted["pods"] == nil {
		if len(neededPods) == 0 {
			return others
		}
		return order.usersAmong(others, neededPods)
	}
	return append(pods, order.usersAmong(others, pods)...)
}

// Policy is that of an object's DELETE. It is nil for one whose finalizer asks for a
// policy, since the server answers 409 for ever to a versioned DELETE that takes the last finalizer away.
func Policy(o graph.Object) *metav1.DeletionPropagation {
	if slices.Contains(o.Finalizers, graph.FinalizerOrphan) || slices.Contains(o.Finalizers, graph.FinalizerForeground) {
		return nil
	}
	return ptr.To(metav1.DeletePropagationBackground)
}
