// Package gitops knows what Flux and Argo CD delete with one of their objects, and what
// they make again. They set no owner references, so only their own fields say that.
package gitops

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// The kinds that deploy other objects.
var (
	Kustomization = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	HelmRelease   = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	Application   = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
)

// App is a Kustomization, a HelmRelease or an Application, and what its deletion does.
type App struct {
	graph.Node
	Tool string
	// Finalizer is the one under which the tool deletes. It is empty if the object lacks it.
	Finalizer string
	// Prunes means that the tool deletes the members that are not spared.
	Prunes bool
	Policy metav1.DeletionPropagation
	// Waits means that the finalizer stays until those are gone, however long that takes.
	Waits   bool
	Members []Member
	// Cluster, unless empty, is the other cluster in which the members are.
	Cluster string
	// Unread counts the members that may exist although the inventory lacks them.
	Unread int
	// SettingsUnread means that only the object's metadata is known.
	SettingsUnread bool

	sparesAll string
}

// Member is an object that an App deployed.
type Member struct {
	graph.Node
	// Spared says why the tool does not delete it. It is empty if it does.
	Spared string
}

// Index answers questions about one inventory, and keeps its answers. It is not safe for concurrent use.
type Index struct {
	inv       *inventory.Inventory
	apps      map[graph.Node]*App
	installed *installed
	restorers *restorers
}

// New reads nothing yet.
func New(inv *inventory.Inventory) *Index { return &Index{inv: inv, apps: map[graph.Node]*App{}} }

// App is nil for an object of another kind.
func (x *Index) App(ctx context.Context, n graph.Node) *App {
	var read func(context.Context, *App)
	switch n.Kind() {
	case Kustomization:
		read = x.readKustomization
	case HelmRelease:
		read = x.readHelmRelease
	case Application:
		read = x.readApplication
	default:
		return nil
	}
	if x.apps[n] == nil {
		app := &App{Node: n, Tool: toolOf(n.Kind()), Finalizer: finalizerOf(n), Policy: metav1.DeletePropagationBackground}
		read(ctx, app)
		app.Prunes = app.Finalizer != "" && app.sparesAll == ""
		x.apps[n] = app
	}
	return x.apps[n]
}

func toolOf(kind schema.GroupKind) string {
	if kind == Application {
		return "Argo CD"
	}
	return "Flux"
}

func finalizersOf(kind schema.GroupKind) []string {
	switch kind {
	case Kustomization, HelmRelease:
		return []string{fluxFinalizer}
	case Application:
		return []string{argoFinalizer, argoFinalizer + "/foreground", argoInBackground}
	}
	return nil
}

func finalizerOf(n graph.Node) string {
	finalizers := finalizersOf(n.Kind())
	if i := slices.IndexFunc(finalizers, n.HasFinalizer); i >= 0 {
		return finalizers[i]
	}
	return ""
}

// MayPrune reports whether a tool may delete objects, in any namespace, with one of these or with what they own.
func MayPrune(nodes []graph.Node) bool {
	pending, seen := slices.Clone(nodes), map[graph.Node]bool{}
	for i := 0; i < len(pending); i++ {
		if finalizerOf(pending[i]) != "" {
			return true
		}
		for e := range pending[i].Dependents() {
			if d := e.Dependent(); !seen[d] {
				seen[d] = true
				pending = append(pending, d)
			}
		}
	}
	return false
}

// spareAll takes the tool's reason, unless the tool has no say for want of its finalizer.
func (a *App) spareAll(because string) {
	if a.Finalizer == "" {
		because = "lacks the finalizer " + finalizersOf(a.Kind())[0]
	}
	if because != "" {
		a.sparesAll = a.Identity().String() + " " + because
	}
}

// add looks a member up. Its marks are read only if they matter.
func (x *Index) add(app *App, id inventory.ID, spared func(graph.Node) string) {
	id = x.scoped(id)
	n, found := x.inv.NodeOf(id)
	switch {
	case found && app.sparesAll != "":
		app.Members = append(app.Members, Member{n, app.sparesAll})
	case found:
		app.Members = append(app.Members, Member{n, spared(n)})
	case x.inv.Catalog.ByKind(id.GroupKind()) == nil && x.inv.Catalog.Discovered:
	case !x.inv.Listed(inventory.Scope{Kind: id.GroupKind(), Namespace: id.Namespace}):
		app.Unread++
	}
}

// scoped drops the namespace that a manifest gave a cluster-scoped object.
func (x *Index) scoped(id inventory.ID) inventory.ID {
	if kind := x.inv.Catalog.ByKind(id.GroupKind()); kind != nil && !kind.Namespaced {
		id.Namespace = ""
	}
	return id
}
