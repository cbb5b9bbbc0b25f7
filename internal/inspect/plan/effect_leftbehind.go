package plan

import (
	"context"
	"fmt"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/helm"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// released is an object that Helm installed, and would uninstall.
type released struct {
	graph.Node
	release string
}

func (f *forecast) addLeftBehind(ctx context.Context) {
	listed := map[inventory.ID]bool{}
	leave := func(id, cause inventory.ID, reason string) {
		if !listed[id] && f.s.stories[id.UID] == nil && f.stays(ctx, id) {
			listed[id] = true
			f.p.LeftBehind = append(f.p.LeftBehind, Effect{ID: id, Cause: cause, Reason: reason})
		}
	}
	for _, n := range f.deleted {
		if n.Kind() != inventory.Namespace {
			continue
		}
		for _, o := range f.releasedFrom(ctx, n) {
			const format = "it belongs to the Helm release %s/%s, which cannot be uninstalled once its namespace is gone"
			leave(inventory.IDOf(o.Node), inventory.IDOf(n), fmt.Sprintf(format, n.Identity().Name, o.release))
		}
	}
	for _, n := range f.deleted {
		switch id := inventory.IDOf(n); {
		case f.returning[id.UID] != never:
		case n.Kind() == uses.StatefulSet && f.stops(id):
			for _, use := range f.uses.Of(ctx, id, uses.StatefulSetPVC) {
				leave(use.Used, id, id.String()+" retains its PVCs, with their data")
			}
		case n.Kind() == uses.ServiceAccount:
			for _, use := range f.uses.Users(ctx, id, uses.BindingSubject) {
				if !f.gone[use.User.UID] && !f.bindsSurvivor(ctx, use.User) {
					leave(use.User, id, "it will give its rights to any new "+id.String())
				}
			}
		}
	}
	f.addLeftByDefault()
}

// releasedFrom lists the objects of a namespace's Helm releases. It reads other namespaces only if it holds a record.
func (f *forecast) releasedFrom(ctx context.Context, namespace graph.Node) (found []released) {
	scopes := []bool{false}
	for _, n := range f.inv.Contents(namespace) {
		if _, isRecord := helm.RecordOf(n); isRecord {
			scopes = append(scopes, true)
			break
		}
	}
	for _, namespaced := range scopes {
		if f.released[namespaced] == nil {
			byNamespace := map[string][]released{}
			for n, marks := range helm.Marked(ctx, f.inv, func(n graph.Node) bool { return (n.Namespace() != "") == namespaced }) {
				if release := marks.Release(); marks.Spared(n.Kind()) == "" {
					byNamespace[release.Namespace] = append(byNamespace[release.Namespace], released{n, release.Name})
				}
			}
			f.released[namespaced] = byNamespace
		}
		found = append(found, f.released[namespaced][namespace.Identity().Name]...)
	}
	return found
}

// addLeftByDefault is about targets alone, since a collector always names a policy.
func (f *forecast) addLeftByDefault() {
	for _, id := range f.p.Targets {
		n, _ := f.inv.NodeOf(id)
		if !apiserver.TraitsOf(n.Kind()).OrphansByDefault || n.Phase() != graph.Live {
			continue
		}
		reason := fmt.Sprintf("a %s's default policy is to orphan: gc and kubectl name another, but a client library may not", id.Kind)
		for e := range n.Dependents() {
			if d := e.Dependent(); f.gone[d.UID()] && !f.s.storyOf(d.UID()).direct {
				f.p.LeftByDefault = append(f.p.LeftByDefault, Effect{ID: inventory.IDOf(d), Cause: id, Reason: reason})
			}
		}
	}
}
