package gitops

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/helm"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

var (
	helmChart    = schema.GroupKind{Group: "source.toolkit.fluxcd.io", Kind: "HelmChart"}
	helmReleases = inventory.NewDetail[helmRelease](inventory.DetailSpec{
		Name: "helmrelease", Kinds: []schema.GroupKind{HelmRelease},
	})
)

type helmRelease struct {
	Spec struct {
		Suspend          bool        `json:"suspend"`
		ReleaseName      string      `json:"releaseName"`
		TargetNamespace  string      `json:"targetNamespace"`
		StorageNamespace string      `json:"storageNamespace"`
		KubeConfig       *kubeConfig `json:"kubeConfig"`
		DriftDetection   struct {
			Mode string `json:"mode"`
		} `json:"driftDetection"`
		Uninstall struct {
			KeepHistory bool   `json:"keepHistory"`
			Propagation string `json:"deletionPropagation"`
		} `json:"uninstall"`
	} `json:"spec"`
	Status struct {
		HelmChart string `json:"helmChart"`
		History   []struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"history"`
	} `json:"status"`
}

// releaseOf names the Helm release. The history knows best, since Flux shortens a long name.
func releaseOf(r inventory.Item[helmRelease]) types.NamespacedName {
	if history := r.Value.Status.History; len(history) > 0 && history[0].Name != "" && history[0].Namespace != "" {
		return types.NamespacedName{Namespace: history[0].Namespace, Name: history[0].Name}
	}
	spec := r.Value.Spec
	return types.NamespacedName{
		Namespace: cmp.Or(spec.TargetNamespace, r.ID.Namespace),
		Name:      cmp.Or(spec.ReleaseName, strings.TrimPrefix(spec.TargetNamespace+"-"+r.ID.Name, "-")),
	}
}

// installed is the objects of all releases.
type installed struct {
	byHelmRelease map[types.NamespacedName][]Member
	byRelease     map[types.NamespacedName][]Member // those that Flux has not labelled
	records       map[types.NamespacedName][]Member
}

func (x *Index) readInstalled(ctx context.Context) *installed {
	if x.installed != nil {
		return x.installed
	}
	all := &installed{map[types.NamespacedName][]Member{}, map[types.NamespacedName][]Member{}, map[types.NamespacedName][]Member{}}
	// A StatefulSet's PVCs and a Service's Endpoints can have Flux's labels too, but never Helm's annotations.
	copiesLabels := func(n graph.Node) bool {
		return n.Kind() == inventory.PVC || n.Kind() == schema.GroupKind{Kind: "Endpoints"}
	}
	for n, m := range helm.Marked(ctx, x.inv, func(graph.Node) bool { return true }) {
		switch member := (Member{n, m.Spared(n.Kind())}); {
		case m.Release().Name == "" && copiesLabels(n):
		case m.HelmRelease().Name != "":
			all.byHelmRelease[m.HelmRelease()] = append(all.byHelmRelease[m.HelmRelease()], member)
		default:
			all.byRelease[m.Release()] = append(all.byRelease[m.Release()], member)
		}
	}
	for n := range x.inv.Graph.Nodes() {
		if name, isRecord := helm.RecordOf(n); isRecord {
			key := types.NamespacedName{Namespace: n.Namespace(), Name: name}
			all.records[key] = append(all.records[key], Member{Node: n})
		}
	}
	x.installed = all
	return all
}

func (x *Index) readHelmRelease(ctx context.Context, app *App) {
	r, presence := helmReleases.Get(ctx, x.inv, inventory.IDOf(app.Node))
	if presence != inventory.Present {
		app.SettingsUnread = true
		return
	}
	spec := r.Value.Spec
	app.spareAll("")
	if spec.Suspend {
		app.spareAll("is suspended")
	}
	switch spec.Uninstall.Propagation {
	case "foreground":
		app.Policy = metav1.DeletePropagationForeground
	case "orphan":
		app.Policy = metav1.DeletePropagationOrphan
	}
	if namespace, name, named := strings.Cut(r.Value.Status.HelmChart, "/"); named {
		x.add(app, inventory.NameID(helmChart, namespace, name), func(graph.Node) string { return "" })
	}
	app.Cluster = spec.KubeConfig.cluster()
	if app.Cluster != "" {
		return
	}
	all, release := x.readInstalled(ctx), releaseOf(r)
	lists := [][]Member{all.byHelmRelease[types.NamespacedName{Namespace: r.ID.Namespace, Name: r.ID.Name}], all.byRelease[release]}
	if !spec.Uninstall.KeepHistory {
		storage := cmp.Or(spec.StorageNamespace, r.ID.Namespace)
		lists = append(lists, all.records[types.NamespacedName{Namespace: storage, Name: release.Name}])
	}
	for _, members := range lists {
		for _, m := range members {
			app.Members = append(app.Members, Member{m.Node, cmp.Or(app.sparesAll, m.Spared)})
		}
	}
	if x.inv.LeavesNamespacesOut() { // nothing says where else the release has objects
		app.Unread++
	}
}
