package plan

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// comeback is how soon a deleted object is made again.
type comeback int

const (
	never comeback = iota
	inTime
	atOnce
)

// addRecreated names only the top of a tree that comes back.
func (f *forecast) addRecreated(ctx context.Context) {
	// What a namespace or a CRD held can come back only if that does.
	for _, containers := range []bool{true, false} {
		for _, n := range f.deleted {
			if inventory.IsContainer(n.Kind()) != containers || n.Phase() != graph.Live || f.losesContainer(n) {
				continue
			}
			if effect, when := f.comebackOf(ctx, n); when != never {
				effect.ID = inventory.IDOf(n)
				f.p.Recreated = append(f.p.Recreated, effect)
				f.markReturning(n, when)
			}
		}
	}
}

func (f *forecast) losesContainer(n graph.Node) bool {
	if !f.s.storyOf(n.UID()).direct {
		return false
	}
	return slices.ContainsFunc(f.inv.Containers(n), func(c graph.Node) bool {
		return c.Phase() != graph.Live || f.gone[c.UID()] && f.returning[c.UID()] == never
	})
}

func (f *forecast) markReturning(top graph.Node, when comeback) {
	for pending := []graph.Node{top}; len(pending) > 0; pending = pending[1:] {
		if n := pending[0]; f.gone[n.UID()] && f.returning[n.UID()] < when {
			f.returning[n.UID()] = when
			for e := range n.Dependents() {
				pending = append(pending, e.Dependent())
			}
		}
	}
}

func (f *forecast) comebackOf(ctx context.Context, n graph.Node) (Effect, comeback) {
	if _, inDeleted := f.namespaces[n.Namespace()]; !inDeleted && inEveryNamespace(n) {
		return Effect{Reason: "Kubernetes makes it again in every namespace"}, atOnce
	}
	for i, e := range inventory.References(n) {
		owner, exists := e.Owner()
		if !exists || !f.inv.Reference(n, i).Controller || owner.Phase() != graph.Live || f.gone[owner.UID()] {
			continue
		}
		id := inventory.IDOf(owner)
		switch builtIn := !strings.Contains(id.Group, ".") || id.GroupKind() == uses.Ingress; {
		case builtIn && f.replaces(ctx, owner, n):
			return Effect{Cause: id, Reason: id.String() + " stays, and makes another"}, atOnce
		case !builtIn && !f.losesController(ctx, id):
			return Effect{Cause: id, Reason: id.String() + " stays, and its controller may make it again", Guess: true}, inTime
		}
	}
	for _, restorer := range f.gitops.Restorers(ctx, n) {
		if !f.gone[restorer.UID] && !f.losesController(ctx, restorer.ID) {
			return Effect{Cause: restorer.ID, Reason: restorer.Reason}, inTime
		}
	}
	return Effect{}, never
}

func inEveryNamespace(n graph.Node) bool {
	return n.Kind() == uses.ServiceAccount && n.Identity().Name == "default" ||
		n.Kind() == inventory.ConfigMap && n.Identity().Name == "kube-root-ca.crt"
}

// replaces reports whether one of Kubernetes' own controllers makes a dependent again.
func (f *forecast) replaces(ctx context.Context, owner, n graph.Node) bool {
	switch n.Kind() {
	case inventory.Pod:
		pod, _ := uses.Pods.Get(ctx, f.inv, inventory.IDOf(n))
		switch owner.Kind() {
		case uses.StatefulSet, uses.DaemonSet, inventory.Node:
			return true
		case uses.ReplicaSet, uses.Job, schema.GroupKind{Kind: "ReplicationController"}:
			return !pod.Value.Finished() // else it has been replaced, or has done its work
		}
	case uses.ReplicaSet: // one with no Pods is an old revision
		return owner.Kind() == uses.Deployment && n.HasDependents()
	case schema.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}:
		return true
	}
	return false
}
