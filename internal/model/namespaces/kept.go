package namespaces

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// Kept is why an object does not go with its namespace.
type Kept struct {
	Hold   propagation.Hold // NotHeld if it stays for an owner that cannot be read
	Cause  graph.Identity   // the protected object, or the record of the suspension
	Reason string
}

// Guard finds the guard that covers an object, or returns the zero value. The graph need not hold the object.
func Guard(g *graph.Graph, o graph.Object, namespace types.UID, now time.Time) Kept {
	kept := guardOn(g, o, namespace, now)
	if n, known := g.Node(o.UID); known && kept.Hold == propagation.NotHeld { // the watch may be ahead of the pass
		return guardOn(g, n.Object(), namespace, now)
	}
	return kept
}

func guardOn(g *graph.Graph, o graph.Object, namespace types.UID, now time.Time) Kept {
	if o.Marks != nil {
		if o.Marks.Protected && o.Phase() == graph.Live {
			return Kept{propagation.Protected, o.Identity, "it is protected"}
		}
		if s := o.Marks.Suspension; s != nil && !s.Breaker && s.ActiveAt(now) {
			return SuspendedBy(o.Identity, o)
		}
	}
	if owner, ok := g.ProtectedOwner(o); ok {
		return Kept{propagation.Protected, owner.Identity(), fmt.Sprintf("it belongs to %s, which is protected", owner.Identity())}
	}
	for record, s := range g.SuspensionsOver(o) {
		if !s.Breaker && s.ActiveAt(now) {
			return SuspendedBy(record.Identity(), o)
		}
	}
	if n, ok := g.Node(namespace); ok {
		if record, suspended := propagation.SuspensionOf(n, now); suspended {
			return SuspendedBy(record.Identity(), o)
		}
	}
	return Kept{}
}

// SuspendedBy describes the hold of a suspension's record on an object, which may be that record.
func SuspendedBy(record graph.Identity, o graph.Object) Kept {
	if record == o.Identity {
		return Kept{propagation.Suspended, record, "it records a suspension, which `gc resume` ends"}
	}
	return Kept{propagation.Suspended, record, "collection is suspended by " + record.String()}
}

// keptObjects follows the references in the reading itself, so a lagging watch cannot hide what a kept object owns.
func keptObjects(g *graph.Graph, namespace types.UID, contents Contents, now time.Time) map[types.UID]Kept {
	all := slices.Concat(contents.Objects, contents.Ignored)
	kept := map[types.UID]Kept{}
	inherited := map[types.UID]Kept{} // by the dependents of each owner
	listed := make(map[types.UID]bool, len(all))
	for _, o := range all {
		listed[o.UID] = true
		if k := Guard(g, o, namespace, now); k.Hold != propagation.NotHeld {
			kept[o.UID] = k
			inherited[o.UID] = Kept{k.Hold, k.Cause, fmt.Sprintf("it belongs to %s, which is kept", o.Identity)}
		}
	}
	unreadGroups := map[string]bool{}
	for _, unread := range []map[string]error{contents.Undiscovered, contents.Unlisted} {
		for resource := range unread {
			unreadGroups[schema.ParseGroupResource(resource).Group] = true
		}
	}
	if len(kept)+len(unreadGroups) == 0 {
		return nil
	}

	dependents := map[types.UID][]types.UID{}
	for _, o := range all {
		for ref := range g.NamedOwners(o) {
			if !listed[ref.UID] && unreadGroups[ref.Kind.Group] {
				reason := fmt.Sprintf("it belongs to %s %s, which cannot be read and may be protected", ref.Kind, ref.Name)
				inherited[ref.UID] = Kept{Reason: reason}
			}
			dependents[ref.UID] = append(dependents[ref.UID], o.UID)
		}
	}
	// Sorted, so that a reason changes only when the facts do.
	for next := slices.Sorted(maps.Keys(inherited)); len(next) > 0; next = next[1:] {
		k := inherited[next[0]]
		for _, uid := range dependents[next[0]] {
			if _, known := kept[uid]; !known {
				kept[uid], inherited[uid] = k, k
				next = append(next, uid)
			}
		}
	}
	return kept
}
