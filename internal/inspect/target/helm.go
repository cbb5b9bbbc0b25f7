package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/helm"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/preview"
)

// releaseType makes "helm/NAME" a target.
const releaseType = "helm"

// Release is a Helm release among the targets.
type Release struct {
	*helm.Release
	helm.Objects
	// LooseEnds is what may be left of the objects that Helm has deleted already.
	LooseEnds []graph.Edge
}

func isRelease(t inventory.Target) bool { return t.Type == releaseType }

// FirstRelease is the first target that is a Helm release.
func (c Choice) FirstRelease() (inventory.Target, bool) {
	if i := slices.IndexFunc(c.Targets, isRelease); i >= 0 {
		return c.Targets[i], true
	}
	return inventory.Target{}, false
}

func withoutReleases(targets []inventory.Target) []inventory.Target {
	return slices.DeleteFunc(slices.Clone(targets), isRelease)
}

// loadReleases reads the records of the targets that are releases.
func (v *View) loadReleases(ctx context.Context, needs Needs) error {
	cluster, namespace := v.Cluster, v.Namespace
	for _, t := range v.Targets {
		switch {
		case !isRelease(t):
			continue
		case t.Name == "":
			return errors.New("name the release, as in helm/NAME")
		case namespace == "":
			return fmt.Errorf("%s: give the release's namespace with -n, and not -A", t)
		}
		record, err := helm.Load(ctx, cluster.Dynamic(), namespace, t.Name)
		if errors.Is(err, helm.ErrNoRecord) && needs.Remnants {
			record, err = helm.Remnants(ctx, cluster.Metadata(), cluster.Catalog, namespace, t.Name)
		}
		if err != nil {
			return fmt.Errorf("%s in namespace %s: %w", t, namespace, err)
		}
		v.Releases = append(v.Releases, &Release{Release: record})
	}
	return nil
}

// needWholeCluster reports whether a release has objects outside its namespace
// and the caller may look there. A tenant gets a partial answer instead.
func needWholeCluster(ctx context.Context, cluster *live.Cluster, releases []*Release) bool {
	beyond := slices.ContainsFunc(releases, func(r *Release) bool { return r.ReachesBeyondNamespace(cluster.Catalog) })
	return beyond && cluster.MayReadAll(ctx)
}

// addReleases makes targets of what an uninstall deletes.
func (v *View) addReleases(needs Needs) error {
	for _, r := range v.Releases {
		r.Objects = r.Find(v.Inventory)
		for _, id := range r.Unread {
			v.Inventory.Gaps = append(v.Inventory.Gaps, inventory.Gap{
				Group: id.Kind.Group, Kind: id.Kind.Kind, Cause: inventory.ReadFailed,
				Reason: "the release has objects of it that could not be read",
			})
		}
		v.Inventory.Gaps = slices.Compact(v.Inventory.Gaps)
		if r.Incomplete && needs.Remnants {
			r.LooseEnds = looseEnds(v.Inventory, inNamespace(r.Namespace))
		}
		if r.Uninstalled && !needs.IgnoreNotFound && len(r.Deleted)+len(r.LooseEnds) == 0 {
			return fmt.Errorf("helm/%s in namespace %s: %w, and nothing of it is being deleted", r.Name, r.Namespace, helm.ErrNoRecord)
		}
		v.Objects = append(v.Objects, r.Deleted...)
	}
	return nil
}

// WithLeftovers is the targets, and what their releases' uninstalls would leave.
func (v *View) WithLeftovers() []graph.Node {
	all := slices.Clone(v.Objects)
	for _, r := range v.Releases {
		for _, left := range r.Left {
			all = append(all, left.Node)
		}
	}
	return all
}

// Plan previews the deletion of the targets. What an uninstall leaves behind is among the kept.
func (v *View) Plan(ctx context.Context, policy plan.Policy) (*plan.Plan, error) {
	request := preview.Request{Policy: policy.Propagation()}
	for _, n := range v.Objects {
		request.Targets = append(request.Targets, n.Identity())
	}
	made, err := preview.Deletion(ctx, v.Inventory, request)
	p := (*plan.Plan)(made)
	if err != nil || len(v.Releases) == 0 {
		return p, err
	}
	planned := map[inventory.ID]bool{}
	for item := range p.Fates() {
		planned[item.ID] = true
	}
	for _, r := range v.Releases {
		p.AddHooks(v.Inventory, r.Release)
		for _, left := range r.Left {
			if id := inventory.IDOf(left.Node); !planned[id] {
				planned[id] = true
				p.Kept = append(p.Kept, plan.Item{ID: id, Reason: left.Reason})
			}
		}
	}
	return p, nil
}
