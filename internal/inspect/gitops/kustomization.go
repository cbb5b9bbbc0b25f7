package gitops

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

const fluxFinalizer = "finalizers.fluxcd.io"

var kustomizations = inventory.NewDetail[kustomization](inventory.DetailSpec{
	Name: "kustomization", Kinds: []schema.GroupKind{Kustomization},
})

type kustomization struct {
	Spec struct {
		Suspend        bool        `json:"suspend"`
		Prune          bool        `json:"prune"`
		DeletionPolicy string      `json:"deletionPolicy"`
		KubeConfig     *kubeConfig `json:"kubeConfig"`
	} `json:"spec"`
	Status struct {
		Inventory struct {
			Entries []struct {
				ID string `json:"id"`
			} `json:"entries"`
		} `json:"inventory"`
	} `json:"status"`
}

// kubeConfig sends Flux to another cluster.
type kubeConfig struct {
	Secret struct {
		Name string `json:"name"`
	} `json:"secretRef"`
}

func (k *kubeConfig) cluster() string {
	switch {
	case k == nil:
		return ""
	case k.Secret.Name == "":
		return "that of its kubeConfig"
	}
	return "that of the Secret " + k.Secret.Name
}

// fluxSwitches work as labels and as annotations.
type fluxSwitches struct {
	Prune     string `json:"kustomize.toolkit.fluxcd.io/prune"`
	Reconcile string `json:"kustomize.toolkit.fluxcd.io/reconcile"`
	SSA       string `json:"kustomize.toolkit.fluxcd.io/ssa"`
}

// fluxSwitch finds the one that keeps Flux from applying an object, or from deleting it.
func (m marks) fluxSwitch(deleting bool) string {
	for _, s := range []fluxSwitches{m.Annotations.fluxSwitches, m.Labels.fluxSwitches} {
		switch {
		case deleting && strings.EqualFold(s.Prune, "disabled"):
			return Kustomization.Group + "/prune: disabled"
		case strings.EqualFold(s.Reconcile, "disabled"):
			return Kustomization.Group + "/reconcile: disabled"
		case strings.EqualFold(s.SSA, "ignore"):
			return Kustomization.Group + "/ssa: Ignore"
		}
	}
	return ""
}

func (k kustomization) sparesAll() string {
	switch policy := k.Spec.DeletionPolicy; {
	case k.Spec.Suspend:
		return "is suspended"
	case policy == "Orphan":
		return "has the deletionPolicy Orphan"
	case !k.Spec.Prune && (policy == "" || policy == "MirrorPrune"):
		return "does not prune"
	}
	return ""
}

// members reads entries of the form NAMESPACE_NAME_GROUP_KIND, in which a name has two underscores for a colon.
func (k kustomization) members() (ids []inventory.ID) {
	for _, entry := range k.Status.Inventory.Entries {
		parts := strings.Split(entry.ID, "_")
		if last := len(parts) - 1; last >= 3 {
			name := strings.ReplaceAll(strings.Join(parts[1:last-1], "_"), "__", ":")
			ids = append(ids, inventory.NameID(schema.GroupKind{Group: parts[last-1], Kind: parts[last]}, parts[0], name))
		}
	}
	return ids
}

func (x *Index) readKustomization(ctx context.Context, app *App) {
	k, presence := kustomizations.Get(ctx, x.inv, inventory.IDOf(app.Node))
	if presence != inventory.Present {
		app.SettingsUnread = true
		return
	}
	app.spareAll(k.Value.sparesAll())
	app.Cluster = k.Value.Spec.KubeConfig.cluster()
	if app.Cluster != "" {
		return
	}
	for _, id := range k.Value.members() {
		x.add(app, id, func(n graph.Node) string {
			switch m, known := x.marksOf(ctx, n); {
			case m.fluxSwitch(true) != "":
				return "it has " + m.fluxSwitch(true)
			case known && (m.Labels.Name != k.ID.Name || m.Labels.Namespace != k.ID.Namespace):
				return "its labels do not name " + k.ID.String()
			}
			return ""
		})
	}
}
