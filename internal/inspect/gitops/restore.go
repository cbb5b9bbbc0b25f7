package gitops

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/helm"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Restorer is an object for which a tool makes another again, with no change in Git.
type Restorer struct {
	inventory.ID
	// Reason is a sentence about the object that comes back.
	Reason string
}

type restorers struct {
	byMember  map[inventory.ID][]Restorer // by name
	byRelease map[types.NamespacedName][]Restorer
}

// Restorers lists those of an object, in any namespace.
func (x *Index) Restorers(ctx context.Context, n graph.Node) (found []Restorer) {
	all, id := x.readRestorers(ctx), inventory.IDOf(n)
	for _, r := range all.byMember[inventory.NameID(n.Kind(), id.Namespace, id.Name)] {
		if m, _ := x.marksOf(ctx, n); r.GroupKind() != Kustomization || m.fluxSwitch(false) == "" {
			found = append(found, r)
		}
	}
	if len(all.byRelease) > 0 {
		if m := helm.MarksOf(ctx, x.inv, n); m.Annotations.Hook == "" {
			found = append(found, all.byRelease[m.Release()]...)
		}
	}
	return found
}

// readRestorers passes over what it cannot read, which only leaves a plan with less good news.
func (x *Index) readRestorers(ctx context.Context) *restorers {
	if x.restorers != nil {
		return x.restorers
	}
	all := &restorers{map[inventory.ID][]Restorer{}, map[types.NamespacedName][]Restorer{}}
	add := func(member inventory.ID, r Restorer) {
		member = x.scoped(member)
		all.byMember[member] = append(all.byMember[member], r)
	}
	ks, _ := kustomizations.List(ctx, x.inv, inventory.Scope{Kind: Kustomization})
	for _, k := range ks {
		if k.Terminating || k.Value.Spec.Suspend || k.Value.Spec.KubeConfig != nil {
			continue
		}
		restorer := Restorer{k.ID, "Flux applies it again at the next interval of " + k.ID.String()}
		for _, member := range k.Value.members() {
			add(member, restorer)
		}
	}
	apps, _ := applications.List(ctx, x.inv, inventory.Scope{Kind: Application})
	for _, a := range apps {
		if a.Terminating || !a.Value.heals() || a.Value.cluster() != "" {
			continue
		}
		restorer := Restorer{a.ID, "Argo CD makes it again, as " + a.ID.String() + " has selfHeal"}
		for _, r := range a.Value.Status.Resources {
			if !r.Hook && !r.Obsolete {
				add(r.id(), restorer)
			}
		}
	}
	releases, _ := helmReleases.List(ctx, x.inv, inventory.Scope{Kind: HelmRelease})
	for _, r := range releases {
		if spec := r.Value.Spec; !r.Terminating && !spec.Suspend && spec.KubeConfig == nil && spec.DriftDetection.Mode == "enabled" {
			restorer := Restorer{r.ID, "Flux makes it again, as " + r.ID.String() + " corrects drift"}
			all.byRelease[releaseOf(r)] = append(all.byRelease[releaseOf(r)], restorer)
		}
	}
	x.restorers = all
	return all
}
