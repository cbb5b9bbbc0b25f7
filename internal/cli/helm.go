package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/helm"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
)

// releaseType makes "helm/NAME" a target.
const releaseType = "helm"

// release is a Helm release among the targets.
type release struct {
	*helm.Release
	helm.Objects
	// looseEnds is what may be left of the objects that Helm has deleted already.
	looseEnds []graph.Edge
}

func isRelease(t inventory.Target) bool { return t.Type == releaseType }

func withoutReleases(targets []inventory.Target) []inventory.Target {
	return slices.DeleteFunc(slices.Clone(targets), isRelease)
}

// loadReleases reads the records of the targets that are releases.
func (s *source) loadReleases(ctx context.Context, cluster *live.Cluster, namespace string, targets []inventory.Target, n needs) (releases []*release, err error) {
	for _, t := range targets {
		switch {
		case !isRelease(t):
			continue
		case t.Name == "":
			return nil, errors.New("name the release, as in helm/NAME")
		case namespace == "":
			return nil, fmt.Errorf("%s: give the release's namespace with -n, and not -A", t)
		}
		record, err := helm.Load(ctx, cluster.Dynamic(), namespace, t.Name)
		if errors.Is(err, helm.ErrNoRecord) && n.remnants {
			record, err = helm.Remnants(ctx, cluster.Metadata(), cluster.Catalog, namespace, t.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s in namespace %s: %w", t, namespace, err)
		}
		releases = append(releases, &release{Release: record})
	}
	return releases, nil
}

// needWholeCluster reports whether a release has objects outside its namespace
// and the caller may look there. A tenant gets a partial answer instead.
func needWholeCluster(ctx context.Context, cluster *live.Cluster, releases []*release) bool {
	if !slices.ContainsFunc(releases, func(r *release) bool { return r.ReachesBeyondNamespace(cluster.Catalog) }) {
		return false
	}
	_, err := cluster.Names(ctx, cluster.Catalog.ByKind(inventory.Pod), "")
	return !apierrors.IsForbidden(err)
}

// addReleases makes targets of what an uninstall deletes.
func (v *view) addReleases(n needs) error {
	for _, r := range v.releases {
		r.Objects = r.Find(v.inv)
		for _, id := range r.Unread {
			v.inv.Gaps = append(v.inv.Gaps, inventory.Gap{
				Group: id.Kind.Group, Kind: id.Kind.Kind, Cause: inventory.ReadFailed, Reason: "the release has objects of it that could not be read",
			})
		}
		v.inv.Gaps = slices.Compact(v.inv.Gaps)
		if r.Incomplete && n.remnants {
			r.looseEnds = deletion.LooseEnds(v.inv, inNamespace(r.Namespace))
		}
		if r.Uninstalled && !n.ignoreNotFound && len(r.Deleted)+len(r.looseEnds) == 0 {
			return fmt.Errorf("helm/%s in namespace %s: %w, and nothing of it is being deleted", r.Name, r.Namespace, helm.ErrNoRecord)
		}
		for _, o := range r.Deleted {
			if !slices.Contains(v.targets, o) {
				v.targets = append(v.targets, o)
			}
		}
	}
	return nil
}

func inNamespace(namespace string) func(graph.Edge) bool {
	return func(e graph.Edge) bool { return namespace == "" || e.Dependent().Namespace() == namespace }
}

// withLeftovers is the targets, and what their releases' uninstalls would leave.
func (v *view) withLeftovers() []graph.Node {
	all := slices.Clone(v.targets)
	for _, r := range v.releases {
		for _, left := range r.Left {
			all = append(all, left.Node)
		}
	}
	return all
}

// plan previews the deletion of the targets. What an uninstall leaves behind is among the kept.
func (v *view) plan(policy plan.Policy) (*plan.Plan, error) {
	preview, err := plan.Make(v.inv, v.targets, policy)
	if err != nil || len(v.releases) == 0 {
		return preview, err
	}
	planned := map[inventory.ID]bool{}
	for item := range preview.Fates() {
		planned[item.ID] = true
	}
	for _, r := range v.releases {
		for _, left := range r.Left {
			if id := inventory.IDOf(left.Node); !planned[id] {
				planned[id], preview.Kept = true, append(preview.Kept, plan.Item{ID: id, Reason: left.Reason})
			}
		}
	}
	return preview, nil
}

// explain says why the objects still exist. For those of a release that nobody
// has deleted, the cure is Helm's.
func (s *source) explain(ctx context.Context, v *view, objects []graph.Node) *why.Report {
	for _, r := range v.releases {
		objects = slices.Concat(objects, deletion.Doomed(v.inv, r.looseEnds))
	}
	report := why.Explain(ctx, v.inv, objects, s.whyOptions(v))
	for _, r := range v.releases {
		ofRelease := map[inventory.ID]bool{}
		for _, n := range r.Deleted {
			ofRelease[inventory.IDOf(n)] = true
		}
		installed := &why.Cause{
			Type: why.NotDeleted, Summary: fmt.Sprintf("Nobody has uninstalled the release %s/%s", r.Namespace, r.Name),
			Advice: "See what would go with it: " + s.speller().GC("plan", releaseType+"/"+r.Name, "-n", r.Namespace),
			Risk:   "All that its objects own is deleted too.",
		}
		report.Causes = slices.DeleteFunc(report.Causes, func(c *why.Cause) bool {
			replaced := c.Type == why.NotDeleted && ofRelease[c.Objects[0].ID]
			if replaced {
				installed.Objects = append(installed.Objects, why.Held{ID: c.Objects[0].ID, Fix: s.uninstallCommand(r.Name, r.Namespace)})
			}
			return replaced
		})
		if len(installed.Objects) > 0 {
			report.Causes = append(report.Causes, installed)
		}
	}
	return report
}

func (s *source) uninstallCommand(name, namespace string, more ...string) string {
	args := append([]string{"uninstall", name, "-n", namespace}, more...)
	for _, flag := range [][2]string{{"kubeconfig", "kubeconfig"}, {"context", "kube-context"}, {"server", "kube-apiserver"}} {
		if ours := s.cmd.Flags().Lookup(flag[0]); ours.Changed {
			args = append(args, "--"+flag[1]+"="+ours.Value.String())
		}
	}
	return kubectl.Speller{}.Helm(args...)
}
